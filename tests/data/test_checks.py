import numpy as np
import pandas as pd
import pytest

from shadowprice import InputError
from shadowprice.data.dataset import Offer
from shadowprice.data.io.reading import read_table
from shadowprice.data.roles import guess_columns, guess_control
from shadowprice.data.simulator import simulate
from tests.helpers import SHOP, feature_names, said, study_of, toy


def with_counts(none, small, big):
    return toy(none + small + big).assign(offer=["none"] * none + ["small"] * small + ["big"] * big)


def is_alarmed(study):
    return any(notice.level == "alarm" for notice in study.notices)


def test_clean_data_raises_no_warning():
    """The checks are significance tests at 0.001, so one draw of the ten may trip one."""
    studies = [
        study_of(toy(seed=seed, shares=(0.05, 0.9, 0.05)), toy(seed=seed + 50))
        for seed in range(10)
    ]
    assert sum(study.notices != () for study in studies) <= 1


def test_the_chosen_control_comes_first_under_the_users_label():
    table = toy().replace({"offer": {"none": 20, "small": 5, "big": 0}})
    study = study_of(table, control="20.0", arm_cost={"5": 1, "0": 2})
    assert study.offers == (Offer("20", 0), Offer("0", 2), Offer("5", 1))
    assert (study.experiment.arm == 0).tolist() == (table["offer"] == 20).tolist()


@pytest.mark.parametrize(
    ("table", "roles", "message"),
    [
        (toy(), {"control": "nil"}, "control 'nil' is not.*'small'"),
        (with_counts(500, 500, 2), {}, "'big'.* has 2 rows, and the minimum is 20"),
        (toy().assign(sales=0), {}, "'sales' is constant"),
        (
            toy().assign(sales=lambda t: t.sales.where(t.index != 9)),
            {},
            "blank in 1 row, data row 10",
        ),
        (
            toy().assign(offer=lambda t: t.offer.where(t.index > 1)),
            {},
            "'offer' is blank in 2 rows",
        ),
        (toy(), {"arm_cost": {"small": 1}}, "no price for 'big'"),
        (toy(), {"arm_cost": {"small": 1, "big": 2, "huge": 3}}, "'huge'"),
        (toy(), {"treatment": "x"}, "at most 32 offers"),
        (toy(), {"features": ("x", "y")}, "no column 'y'"),
        (toy(), {"cost": "Sales"}, "both the revenue and the cost"),
        (toy(), {"id": "city"}, "3 different people"),
        *(
            (toy().assign(p=p), {"propensity": "p"}, "not a usable probability")
            for p in (0, 1e-9, 1.2)
        ),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(table, roles, message):
    with pytest.raises(InputError, match=message):
        study_of(table, **roles)


def test_the_sample_ratio_alarm():
    thirds = dict.fromkeys(("none", "small", "big"), 1)
    assert is_alarmed(study_of(with_counts(500, 500, 0), arm_share=thirds))
    assert is_alarmed(
        study_of(with_counts(500, 500, 0).assign(p=1 / 3), propensity="p", arm_cost={"small": 1})
    )
    assert is_alarmed(study_of(with_counts(400, 500, 600).assign(p=1 / 3), propensity="p"))
    assert not is_alarmed(
        study_of(with_counts(30_000, 30_000, 30_000).assign(p=0.33), propensity="p")
    )
    planned = {"arm_share": {"none": 90, "small": 10}, "arm_cost": {"small": 1}}
    assert not is_alarmed(study_of(with_counts(900, 100, 0), **planned))


def test_costs_come_from_a_column_a_price_or_a_redemption():
    table = toy().assign(used=lambda t: np.where((t.z > 0) & (t.offer == "small"), "yes", "no"))
    study = study_of(table, redeemed="used")
    assert study.offers[1:] == (
        Offer("big", price_if_redeemed=5),
        Offer("small", price_if_redeemed=2),
    )
    assert study.experiment.cost.sum() == 2 * (table["used"] == "yes").sum()
    paid = np.select([table.offer == "big", table.offer == "small"], [table.sales / 10, 0.5], 0.1)
    prices = [offer.price for offer in study_of(table.assign(paid=paid), cost="paid").offers]
    assert prices == [0.1, None, 0.5]


def test_columns_recorded_after_the_offer_are_left_out_unless_named():
    table = toy(3_000)
    opened = (table.offer != "none") & (np.random.default_rng(1).random(3_000) < 0.2)
    table = table.assign(opened=opened, with_tax=table.sales * 1.2)
    study = study_of(table)
    assert feature_names(study) == ["city", "x", "z"]
    assert "'opened' is left out" in said(study.notices)
    assert "nearly determines the outcome" in said(study.notices)
    named = study_of(table, features=("x", "opened"))
    assert feature_names(named) == ["opened", "x"]
    assert "'opened' stays because you named it" in said(named.notices)


@pytest.mark.parametrize("revenue", ["spend", "visit", "conversion"])
def test_hillstroms_later_columns_are_found_on_5000_rows(hillstrom, revenue):
    prices = {"Mens E-Mail": 0.1, "Womens E-Mail": 0.06}
    for seed in range(5):
        sample = hillstrom.sample(5_000, random_state=seed)
        study = study_of(
            sample, treatment="segment", control="No E-Mail", revenue=revenue, arm_cost=prices
        )
        assert feature_names(study) == sorted(hillstrom.columns[:8])


def test_the_strata_of_a_stratified_experiment_stay():
    """A check that ignored the propensities would leave the stratum out of every draw."""
    studies = []
    designs = {"a": (0.8, 0.1, 0.1), "b": (0.2, 0.3, 0.5)}
    for seed in range(10):
        table = pd.concat(
            toy(2_000, [seed, ord(name)], shares).assign(
                stratum=name,
                p=lambda t, p=shares: t.offer.map({"none": p[0], "small": p[1], "big": p[2]}),
            )
            for name, shares in designs.items()
        )
        studies.append(study_of(table, propensity="p"))
    assert sum("stratum" in feature_names(study) for study in studies) >= 8
    assert sum(map(is_alarmed, studies)) <= 1


def test_ids_constants_dates_and_free_text_are_left_out_and_named():
    n = 1_500
    useless = {
        "account": [f"{i:05d}" for i in range(n)],
        "serial": range(n),
        "country": "DE",
        "empty": None,
        "joined": pd.date_range("2020-01-01", periods=n),
        "comment": [f"called about order {i}" for i in range(n)],
    }
    study = study_of(toy(n).assign(**useless))
    assert feature_names(study) == ["city", "x", "z"]
    assert all(f"'{name}' is left out" in said(study.notices) for name in useless)


def test_dates_count_back_from_the_send_date_which_is_no_feature():
    def sent_on(day):
        sent = pd.Timestamp(day) + pd.to_timedelta(np.arange(1_500) % 7, "D")
        return toy().assign(sent=sent, joined=sent - pd.to_timedelta(np.arange(1_500) % 400, "D"))

    study = study_of(sent_on("2024-01-01"), time="sent")
    assert feature_names(study) == ["city", "joined", "x", "z"]
    later, _ = study.encoder.encode(read_table(sent_on("2026-06-01")))
    np.testing.assert_array_equal(later, study.experiment.features)


def test_a_log_that_does_not_match_is_named():
    experiment, log = toy().assign(sent="2026-01-01"), toy(seed=1).assign(sent="2025-12-01")

    def about(log):
        return said(study_of(experiment, log, time="sent").notices)

    assert about(log) == ""
    assert "period does not match" in about(log.assign(sent="2023-01-01"))
    assert "people in the data frame differ" in about(log.assign(x=log.x + 1.5))
    assert "scale of sales" in about(log.assign(sales=log.sales * 100))
    assert "'z' is left out" in about(log.drop(columns="z"))
    with pytest.raises(InputError, match="same labels"):
        about(log.assign(offer="other"))


def test_an_offer_that_only_the_log_holds_is_never_taken_for_the_control():
    log = toy(seed=1)
    log.loc[:199, "offer"] = "gift"
    study = study_of(toy(), log)
    assert "'gift' (200 rows)" in said(study.notices)
    assert len(study.log) == 1_300
    assert (study.log.arm == 0).sum() == (log.offer == "none").sum()


def test_columns_are_guessed():
    table = read_table(simulate("experiment", 500).table)
    guesses = {role: column for role, column in guess_columns(table).items() if column}
    assert guesses | {"control": guess_control(table.labels("offer").names)} == SHOP


def test_ids_are_no_features_even_when_nobody_names_them():
    n = 1_500
    ids = {
        "customer_id": [f"c{i // 6}" for i in range(n)],
        "order_id": [None, *range(n - 1)],
        "account_number": np.arange(n) * 977,
    }
    assert feature_names(study_of(toy(n).assign(**ids))) == ["city", "x", "z"]


def test_rows_with_a_placeholder_id_are_different_people():
    study = study_of(toy().assign(id=["NULL"] * 500 + list(range(1_000))), id="id")
    assert len(set(study.experiment.person)) == 1_500


def test_ordinary_odd_features_are_used():
    table = toy().assign(member=lambda t: t.z > 1, sales=lambda t: t.sales * (t.z > 1) * (t.x > 0))
    odd = {
        "visits": [str(i % 30) if i % 7 else "30+" for i in range(1_500)],
        "ratio": np.where(table.index % 50, table.x % 0.1, np.inf),
        "band": pd.cut(table.x, 4),
        "month": pd.period_range("2024-01", periods=3, freq="M").repeat(500),
    }
    study = study_of(table.assign(**odd))
    assert {"member", *odd} <= set(feature_names(study))
    assert np.isfinite(study.experiment.features).all()


def test_an_offer_that_only_looks_free_is_named():
    table = toy().assign(paid=lambda t: (t.offer == "big") * (t.index % 4))
    assert "'small', so that is planned as free" in said(study_of(table, cost="paid").notices)
