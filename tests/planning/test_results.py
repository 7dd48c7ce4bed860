from dataclasses import replace

import numpy as np
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.data.notices import Notice
from shadowprice.data.outcome import PrimaryOutcome
from tests.helpers import TOY, is_near, said, toy
from tests.planning.audiences import audience, gain


def test_two_full_cycles(run, tmp_path):
    for cycle in (1, 2):
        people = audience(9_000, cycle).drop(columns=["good", "bad"])
        rules = ["no offers where z > 1.5", "no big where z < -1.5", "count of big <= 1100"]
        plan = shadowprice.allocate(
            run, people, 9_000, rules=rules, detect=0.3, out=tmp_path / "sent.csv"
        )
        sent = plan.table
        drawn = sent[sent["randomised"]]
        assert plan.exploration.detects == pytest.approx(0.3, rel=0.01)
        assert plan.exploration.revenue_lost > 0
        assert sent["expected_cost"].sum() <= 9_000
        assert plan.mix["big"] <= 1_100
        assert set(sent["treatment"][people["z"] > 1.5]) == {"none"}
        assert (
            drawn["propensity"] == np.where(people["z"][drawn.index] < -1.5, 1 / 2, 1 / 3)
        ).all()
        assert (1 / drawn["propensity"])[drawn["treatment"] == "none"].sum() == pytest.approx(
            len(drawn), rel=0.12
        )

        earned = gain(sent["treatment"], people)
        sales = 11 + people["z"] + earned + np.random.default_rng(cycle + 50).normal(0, 2, 9_000)
        outcomes = (
            people[["customer_id"]]
            .assign(sales=sales, gone=people["z"] > 2)
            .sample(frac=1, random_state=0)
        )
        found = shadowprice.results(run, people, tmp_path / "sent.csv", outcomes)
        assert found.realised["revenue"].estimate == pytest.approx(sales.sum())
        assert found.promised["extra_revenue"] == pytest.approx(plan.extra_revenue.estimate)
        assert is_near(found.realised["extra_revenue"], earned.sum())
        assert found.realised["extra_revenue"].low > earned.sum() / 2
        run = shadowprice.train(found.table, **found.roles.keywords())
        assert run.record.experiment.rows == (drawn["eligible_offers"] == 3).sum()
        assert run.record.log.rows == 9_000 - run.record.experiment.rows
        assert [x.name for x in run.encoder.features] == ["city", "x", "z"]
        assert shadowprice.evaluate(run, 1).verdict == "targeting-helps"
    with pytest.raises(InputError, match="lacks 1 of the audience"):
        shadowprice.results(run, people, sent, outcomes[1:])


def test_realised_spend_is_at_the_prices_that_were_planned(run):
    people = audience(1_500, 1)
    sent = shadowprice.allocate(run, people, 1_000, arm_cost={"big": 1, "small": 0.5}, explore=0.3)
    found = shadowprice.results(run, people, sent.table, people.assign(sales=people["z"], gone=0))
    assert found.realised["spend"].estimate == pytest.approx(sent.spend.estimate)
    assert found.roles.arm_cost == run.roles.arm_cost
    assert "keeps the run's own prices" in said(found.notices)
    with pytest.raises(InputError, match="--source row_source"):
        shadowprice.train(found.table, **TOY)


def test_an_uncertain_cost_is_realised_on_the_terms_of_the_plan():
    table = toy(2_000)
    table["paid"] = (table["offer"] != "none") * np.exp(table["z"] / 2)
    run = shadowprice.train(table, **TOY, cost="paid", method="lgbm-t")
    people = audience(1_500, 1)
    terms = {"cost_share": {"big": 0.5}, "extra_cost": {"big": 0.2, "small": 0.1}}
    sent = shadowprice.allocate(run, people, 700, explore=0.2, **terms).table
    is_big, is_small = (sent["treatment"] == offer for offer in ("big", "small"))
    paid = (is_big | is_small) * np.random.default_rng(2).exponential(size=len(sent))
    found = shadowprice.results(run, people, sent, people.assign(sales=people["z"], paid=paid))
    ours = (paid / 2 + 0.2)[is_big].sum() + (paid + 0.1)[is_small].sum()
    assert found.realised["spend"].estimate == pytest.approx(ours, rel=1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        {},
        {"arm_cost": {"big": 2.5}},
        {"explore": 0.2, "rules": "count of big <= 150", "extra_cost": {"small": 1}},
    ],
)
def test_promised_is_what_the_plan_said(run, tmp_path, terms):
    people = audience(1_500, 1)
    plan = shadowprice.allocate(run, people, 2_001, **terms, out=tmp_path / "sent.csv")
    seen = people.assign(sales=people["z"], gone=0)
    promised = shadowprice.results(run, people, tmp_path / "sent.csv", seen).promised
    assert promised["extra_revenue"] == pytest.approx(plan.extra_revenue.estimate)
    assert promised["spend"] == pytest.approx(plan.spend.estimate)


def test_a_list_with_rules_and_no_slice_needs_its_scenario(run, tmp_path):
    people, saved = audience(1_500, 1), tmp_path / "plan.json"
    plan = shadowprice.allocate(run, people, 2_000, rules="no offers where z > 0")
    shadowprice.save_scenario(plan, saved)
    seen = people.assign(sales=people["z"], gone=0)
    assert "--scenario" in said(shadowprice.results(run, people, plan.table, seen).notices)
    found = shadowprice.results(run, people, plan.table, seen, scenario=saved)
    assert found.promised["extra_revenue"] == plan.extra_revenue.estimate
    with pytest.raises(InputError, match="other offers than the list"):
        shadowprice.results(run, people, plan.table.assign(treatment="none"), seen, scenario=saved)


def test_levels_are_the_outcomes_own_and_alarms_follow(run):
    alarm = Notice("alarm", "Rows were lost.")
    changes = {"outcome": PrimaryOutcome("sales", "amount", True, 1e9), "notices": [alarm]}
    mirrored = replace(run, record=run.record.model_copy(update=changes))
    people = audience(1_500, 1)
    usual, sent = (shadowprice.allocate(x, people, 2_000, explore=0.3) for x in (run, mirrored))
    levels = 1e9 - sent.table["expected_revenue"]
    gains = run.outcome.to_gain(usual.table["expected_revenue"].to_numpy())
    assert levels.to_numpy() == pytest.approx(gains, abs=1e-4)
    earned = gain(sent.table["treatment"], people)
    seen = people.assign(sales=1e9 - (10 + people["z"] + earned), gone=0)
    found = shadowprice.results(mirrored, people, sent.table, seen)
    assert found.realised["extra_revenue"].estimate == pytest.approx(earned.sum(), rel=0.2)
    assert found.promised["revenue"] == pytest.approx(sent.table["expected_revenue"].sum())
    assert alarm in found.notices
