"""Shifted, reversed and extreme outcomes, waves and stores, in simulated experiments."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shadowprice import predict, train
from shadowprice.data.design import Unanswered
from shadowprice.data.extremes import name_extremes, without_extremes
from shadowprice.data.outcome import read_outcome
from shadowprice.data.tails import capped
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.uplift.core.outcomes import choose_links
from shadowprice.uplift.fitting import fit_method
from tests.helpers import TOY, TOY_PRICES, said, study_of, toy

N = 1_500
DRAWS = {
    "yes-no": (lambda rng: 1.0 * (rng.random(N) < 0.97), "logit"),
    "count": (lambda rng: 1.0 * rng.poisson(4, N), "log"),
    "baskets": (lambda rng: (rng.random(N) < 0.2) * rng.lognormal(3, 0.5, N), "log"),
    "losses": (lambda rng: (rng.random(N) < 0.2) * rng.normal(5, 20, N), "identity"),
    "skewed": (lambda rng: rng.lognormal(3, 0.5, N), "log"),
    "normal": (lambda rng: rng.normal(50, 8, N), "identity"),
}


def fitted(study, method="bi-dfcl"):
    return fit_method(study, TrainingSettings(method=method, device="cpu"), ignore)


def lift_of(study, method="bi-dfcl"):
    revenue = fitted(study, method).model.predict(study.experiment.features).revenue.numpy()
    return revenue[:, 1] - revenue[:, 0]


def outcome_named(name, **roles):
    return read_outcome(ColumnRoles(**TOY | {"revenue": name} | roles), np.arange(2.0))


@pytest.mark.parametrize("kind", DRAWS)
def test_a_shift_changes_neither_the_gains_nor_the_link(kind):
    draw, link = DRAWS[kind]
    values = draw(np.random.default_rng(0))
    origin = study_of(toy(N).assign(sales=values)).outcome.origin
    if kind in ("skewed", "normal"):
        assert 0 < values.min() - origin < values.std() / 8
    else:
        assert origin == 0
    for shift in (0, -50, 1e6):
        study = study_of(toy(N).assign(sales=values + shift))
        assert study.experiment.revenue == pytest.approx(values - origin, abs=1e-6)
        assert choose_links(study)[0] == link


@pytest.mark.parametrize("change", [lambda x: x + 1e6, lambda x: -x])
def test_predictions_are_in_the_outcomes_own_levels(change):
    table = toy()
    table["sales"] = change(table["sales"])
    run = train(rct=table, **TOY, arm_cost=TOY_PRICES, lower_is_better=change(1) < 0)
    levels = predict(run, table)
    assert levels["revenue_none"].mean() == pytest.approx(change(10), abs=0.6)
    lift = (levels["revenue_small"] - levels["revenue_none"]) * (change(1) - change(0))
    assert np.corrcoef(lift, table["x"])[0, 1] > 0.8


def test_with_churn_the_gain_is_staying():
    table = toy(3_000)
    helped = (table["offer"] != "none") * np.sign(table["x"])
    table["churned"] = 1 * (np.random.default_rng(1).random(3_000) < 0.4 - 0.3 * helped)
    study = study_of(table.drop(columns="sales"), revenue="churned", lower_is_better=True)
    assert (study.outcome.origin, choose_links(study)[0]) == (1, "logit")
    assert ((lift_of(study) > 0) == (table["x"] > 0)).mean() > 0.8


@pytest.mark.parametrize(
    "name",
    [
        "churned",
        "isChurned",
        "Has Cancelled",
        "UNSUBSCRIBED",
        "attrition_flag",
        "lapsed90d",
        "defaulted",
        "n_complaints",
        "refund-amount",
        "no_of_returns",
        "fraud",
        "net_loss",
        "bad debt",
        "opted_out",
        "no_show",
    ],
)
def test_a_doubtful_name_is_asked_about(name):
    with pytest.raises(Unanswered, match=r"(?s)--lower-is-better.*--higher-is-better"):
        outcome_named(name)
    assert outcome_named(name, lower_is_better=True).lower_is_better
    assert not outcome_named(name, higher_is_better=True).lower_is_better


@pytest.mark.parametrize(
    "name",
    [
        "retained",
        "not_churned",
        "notchurned",
        "net_of_refunds",
        "sales_after_returns",
        "net_revenue",
        "returning",
        "gloss_sales",
        "elapsed",
        "churn_prevented",
    ],
)
def test_a_plain_name_is_not(name):
    assert not outcome_named(name).lower_is_better


@pytest.mark.parametrize(("method", "huge"), [("bi-dfcl", 5e4), ("bi-dfcl", -5e4), ("tsm-sl", 5e4)])
def test_one_huge_customer_is_named_and_spoils_nothing(method, huge):
    table = toy()
    table.loc[7, "sales"] = huge
    study = study_of(table)
    fit = fitted(study, method)
    revenue = fit.evidence.predictions.revenue
    assert np.corrcoef(revenue[:, 1] - revenue[:, 0], table["x"])[0, 1] > 0.8
    assert fit.evidence.revenue[7] == study.outcome.to_gain(huge)
    warning, note = name_extremes(study, "sales.csv")
    assert "data row 8." in warning.text and f"are {huge:,.0f};" in note.text


def test_an_ordinary_heavy_tail_is_not_capped():
    draws = np.random.default_rng(0).lognormal(3, 1, (100, 1_000))
    assert sum(capped(values) is not values for values in draws) <= 2


@pytest.mark.parametrize("n_huge", [1, 4])
def test_huge_costs_stay_in_the_total_only_if_they_recur(n_huge):
    table = toy().assign(paid=np.random.default_rng(1).uniform(1, 3, N))
    table.loc[table.index[table["offer"] == "big"][:n_huge], "paid"] = 5e3
    study = without_extremes(study_of(table, table, cost="paid"))
    total = table["paid"].sum() - (5e3 - 3 if n_huge == 1 else 0)
    for rows in (study.experiment, study.log):
        assert rows.cost.max() < 100
        assert rows.cost.sum() == pytest.approx(total, abs=0.5)


@pytest.mark.parametrize("method", ["bi-dfcl", "tsm-sl", "dfcl-ppl", "lgbm-s", "lgbm-x"])
def test_a_wave_that_sold_more_is_not_taken_for_uplift(method):
    rng = np.random.default_rng(0)
    wave = rng.integers(2, size=3_000)
    share = 0.2 + 0.6 * wave
    is_given = rng.random(3_000) < share
    table = toy(3_000).assign(
        offer=np.where(is_given, "small", "none"),
        sales=rng.normal(20 + 10 * wave, 3),
        p=np.where(is_given, share, 1 - share),
    )
    # Unweighted, it would be 6.
    assert abs(lift_of(study_of(table, propensity="p", arm_cost={"small": 1}), method).mean()) < 1.5


def test_constant_probabilities_need_no_weights():
    assert study_of(toy(shares=(0.7, 0.2, 0.1))).weight is None


def test_a_few_stores_luck_is_not_learnt_as_their_traits():
    rng = np.random.default_rng(0)
    store = np.arange(12).repeat(70)
    x, is_given = rng.normal(size=len(store)), store % 2 == 1
    table = pd.DataFrame({"x": x, "offer": np.where(is_given, "small", "none")})
    table["size"] = rng.normal(size=6)[store // 2]
    table["sales"] = rng.normal(rng.normal(30, 4, 12)[store] + is_given * (2 + 4 * x), 4)
    study = study_of(table, arm_cost={"small": 1})
    study = replace(study, experiment=replace(study.experiment, person=store))
    assert np.corrcoef(lift_of(study), x)[0, 1] > 0.7


@pytest.mark.parametrize("by_rule", [True, False])
def test_a_small_log_is_warned_of_only_if_a_rule_made_it(by_rule):
    log = toy(500, seed=1, shares=(0.7, 0.2, 0.1))
    if by_rule:
        log["offer"] = np.where(log["x"] > 0.5, "big", "none")
    assert ("little overlap" in said(fitted(study_of(toy(600), log)).notices)) == by_rule
