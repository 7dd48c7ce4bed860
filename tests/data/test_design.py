"""How the offers were given is found from the table, or else asked."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.coverage import is_questioned
from benchmarks.designs import ROLES, draw_experiment
from shadowprice import InputError
from shadowprice.data.design import Unanswered
from shadowprice.data.io.sources import read_sources
from shadowprice.data.preparation import prepare_study
from shadowprice.options.roles import ColumnRoles
from tests.helpers import feature_names, said


def study_of(tables, **roles):
    roles = ColumnRoles(**ROLES | roles)
    return prepare_study(*read_sources(tables, None, roles), roles)


def drawn(design="people", n_rows=2_000):
    """Only `age` is left to be tested, so that a stray question is rare under any seed."""
    table = pd.concat(draw_experiment(design, 1, n_rows, False, n_audience=1).files)
    return table.drop(columns=["engagement", "past_spend", "past_orders", "region"])


def treating(table, is_treated):
    return table.assign(offer=np.where(is_treated, "voucher", "none"))


def uniform(table, seed=0):
    return np.random.default_rng(seed).random(len(table))


def asked_about(table, **roles):
    with pytest.raises(Unanswered) as asked:
        study_of(table, **roles)
    return str(asked.value)


def test_offers_that_follow_a_feature_are_asked_about_even_if_it_is_no_feature():
    table = drawn().assign(other=lambda x: uniform(x))
    table = treating(table, table["age"] > 50)
    for roles in ({}, {"features": ["other"]}):
        message = asked_about(table, **roles)
        assert message.startswith("'age' predicts which offer")
        assert all(x in message for x in ("--after age", "--strata age", "--cluster age", "--obs"))
    with pytest.raises(InputError, match=r"do not overlap.*age = \d+ has no"):
        study_of(table, strata="age")
    with pytest.raises(InputError, match="follow the size of 'age'"):
        study_of(table, cluster="age")
    study = study_of(table, after="age")
    assert feature_names(study) == ["other"]
    assert "You said that these were recorded after the offer: 'age'" in said(
        study.design.statements
    )


@pytest.mark.parametrize("name", ["is_senior", "opened_last_month"])
def test_a_flag_that_decided_the_offer_is_not_taken_for_a_part_of_it(name):
    table = drawn()
    is_flagged = uniform(table) < 0.3
    table = treating(table.assign(**{name: is_flagged}), is_flagged | (uniform(table, 1) < 0.3))
    assert f"'{name}' predicts" in asked_about(table)
    table["cost"] = (table["offer"] == "voucher") * is_flagged * (uniform(table, 2) < 0.5)
    assert f"'{name}' predicts" in asked_about(table, cost="cost", arm_cost=None)


def test_what_only_the_treated_have_and_a_step_of_the_funnel_are_settled():
    table = drawn()
    is_treated = table["offer"] == "voucher"
    visited = uniform(table) < 0.1 + 0.2 * is_treated
    table = table.assign(
        opened=is_treated & (uniform(table, 1) < 0.4),
        code=np.where(is_treated, "SPRING", None),
        visited=visited,
        revenue=table["revenue"] * visited * (uniform(table, 2) < 0.5),
    )
    study = study_of(table)
    assert feature_names(study) == ["age"]
    assert said(study.notices).count("only people who got an offer have it") == 2
    assert "'visited' is left out" in said(study.notices)


def test_strata_give_each_group_its_own_shares_and_stay_features():
    table = drawn().assign(tier=lambda x: np.where(uniform(x) < 0.5, "gold", "plain"))
    table = treating(table, uniform(table, 1) < np.where(table["tier"] == "gold", 0.8, 0.3))
    assert "--strata tier" in asked_about(table)
    study = study_of(table, strata="tier")
    shares = table.groupby(["tier", "offer"])["age"].transform("size") / table.groupby("tier")[
        "age"
    ].transform("size")
    assert study.probability == pytest.approx(shares.to_numpy())
    assert "tier" in feature_names(study)

    table.loc[table.index[:100], ["tier", "offer"]] = "staff", "voucher"
    study = study_of(table, strata="tier")
    assert (
        "100 rows are left out, since their strata lack an offer: tier = staff has no 'none'"
        in said(study.notices)
    )
    assert study.rows.tolist() == list(range(100, 2_000))


def test_stated_probabilities_win_and_wrong_ones_are_asked_about():
    table = drawn("waves")
    share = np.where(table["send_date"] == "2026-03-09", 0.8, 0.2)
    table["p"] = np.where(table["offer"] == "voucher", share, 1 - share)
    assert study_of(table, propensity="p").probability == pytest.approx(table["p"].to_numpy())
    assert "(--propensity) are wrong" in asked_about(table.assign(p=0.5), propensity="p")


@pytest.mark.parametrize(
    "roles", [{}, {"time": "send_date"}, {"arm_share": {"none": 1, "voucher": 1}}]
)
def test_waves_have_their_own_probabilities(roles):
    table = drawn("waves")
    study = study_of(table, **roles)
    assert [x.name for x in study.design.strata] == [
        "send_date = 2026-03-02",
        "send_date = 2026-03-09",
    ]
    sign = np.where(study.experiment.arm == 1, 1, -1)
    by_wave = table.pivot_table("revenue", "send_date", "offer")
    weighted = np.mean(sign * table["revenue"] / study.probability)
    assert weighted == pytest.approx((by_wave["voucher"] - by_wave["none"]).mean())


def test_a_date_that_is_said_to_be_no_send_date_makes_no_waves_unasked():
    assert "--strata send_date" in asked_about(drawn("waves"), time="(none)")
    assert len(study_of(drawn(), time="(none)").design.strata) == 1


def test_thin_waves_are_merged_and_offers_sent_on_different_days_are_asked_about():
    table = drawn()
    day = np.arange(len(table)) // 5
    table["send_date"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(day, "D")
    strata = study_of(treating(table, uniform(table) < 0.3 + day / 1_000)).design.strata
    assert 20 < len(strata) < 60
    assert min(sum(x.counts) for x in strata) >= 20
    table["send_date"] = np.where(table["offer"] == "voucher", "2026-03-03", "2026-03-02")
    assert "--after send_date" in asked_about(table)
    assert len(study_of(table, time="send_date", after="send_date").design.strata) == 1


def test_each_file_has_its_own_probabilities_and_its_own_spelling(tmp_path):
    first, second = draw_experiment("two files", 1, 2_000, False).files
    first[["age", "offer", "revenue"]].to_csv(tmp_path / "jan.csv", index=False)
    second = second[["revenue", "offer", "age"]].rename(columns=str.upper).assign(stray=1)
    second.to_csv(tmp_path / "feb.csv", index=False, sep=";", decimal=",")
    study = study_of([tmp_path / "jan.csv", tmp_path / "feb.csv"])
    assert [(x.name, sum(x.counts)) for x in study.design.strata] == [
        ("jan.csv", 1_000),
        ("feb.csv", 1_000),
    ]
    revenue = study.outcome.from_gain(study.experiment.revenue)
    assert revenue == pytest.approx(np.r_[first["revenue"], second["REVENUE"]])
    assert study.probability[0] in (pytest.approx(0.2, abs=0.06), pytest.approx(0.8, abs=0.06))
    with pytest.raises(InputError, match="hold the same rows"):
        study_of([first, first])


@pytest.mark.parametrize(
    ("design", "column"), [("households", "household_id"), ("stores", "store")]
)
def test_a_cluster_is_taken_unasked(design, column):
    table = drawn(design)
    for rows in (table, table.drop(columns="customer_id")):
        study = study_of(rows)
        assert (study.design.cluster, feature_names(study)) == (column, ["age"])
        assert (pd.factorize(study.experiment.person)[0] == pd.factorize(table[column])[0]).all()


def test_a_doubtful_cluster_is_asked_about():
    table = drawn("stores")
    number = table["store"].str[1:].astype(int)
    assert "--cluster shoe_size" in asked_about(
        table.drop(columns="store").assign(shoe_size=number)
    )
    few = treating(table.assign(store=number % 10), number % 2 == 1)
    assert "--cluster store" in asked_about(few)
    assert study_of(few, cluster="store").design.n_clusters == 10
    with pytest.raises(InputError, match="only 2 of the groups"):
        study_of(treating(few, few["store"] < 2), cluster="store")
    by_size = treating(table.assign(floor_area=100 + number**2), number >= 15)
    assert asked_about(by_size).startswith("'floor_area' predicts")


def test_small_groups_with_no_telling_name_are_asked_about():
    table = drawn("households")
    table["address"] = [f"{x} Elm Street" for x in table.pop("household_id")]
    assert "--cluster address" in asked_about(table)


@pytest.mark.parametrize("dropped", [[], ["send_date"], ["send_date", "customer_id"]])
def test_a_join_that_copied_the_treated_buyers_is_undone(dropped):
    table = drawn().assign(send_date="2026-03-02", score=lambda x: uniform(x)).drop(columns=dropped)
    copied = table[(table["offer"] == "voucher") & (table["revenue"] > 30)]
    study = study_of(pd.concat([table, copied, copied]))
    assert study.rows.tolist() == list(range(len(table)))
    assert f"{2 * len(copied):,} exact copies" in said(study.notices)

    with pytest.raises(InputError, match=r"data rows \d+, \d+"):
        joined = pd.concat([table, copied, copied])
        study_of(
            joined.assign(order_id=np.arange(len(joined))),
            id=None if len(dropped) > 1 else "customer_id",
        )


def test_one_person_may_get_several_sends():
    table = drawn().assign(
        customer_id=np.arange(2_000) % 1_000,
        send_date=np.repeat(["2026-03-02", "2026-03-09"], 1_000),
    )
    for rows in (table, table.drop(columns="send_date")):
        assert len(study_of(rows).experiment) == 2_000


@pytest.mark.recorded
def test_imbalance_is_nearly_always_questioned_and_a_clean_file_seldom():
    assert all(is_questioned(seed, 0.3) for seed in range(12))
    assert sum(is_questioned(seed, 0) for seed in range(30)) <= 2


def test_hillstrom_is_asked_nothing_unless_recent_buyers_were_mailed_more(hillstrom):
    roles = {"treatment": "segment", "control": "No E-Mail", "arm_cost": None}
    for revenue in ("visit", "spend"):
        assert len(feature_names(study_of(hillstrom, revenue=revenue, **roles))) == 8
    is_likely = (hillstrom["segment"] == "No E-Mail") == (hillstrom["recency"] > 4)
    thinned = hillstrom[is_likely | (uniform(hillstrom) < 0.4)]
    assert asked_about(thinned, revenue="visit", **roles).startswith("'recency' predicts")
    assert len(feature_names(study_of(thinned, revenue="visit", strata="recency", **roles))) == 8


def test_a_file_that_is_sorted_by_offer_is_a_clean_one():
    table = drawn().assign(
        store=lambda x: (30 * uniform(x)).astype(int), score=lambda x: uniform(x, 1).round(3)
    )
    study = study_of(table.sort_values("offer").reset_index(drop=True).reset_index())
    assert (study.design.cluster, feature_names(study)) == (None, ["age", "score", "store"])


def weighted_gap(study):
    """Between the offers' means. There is no effect, and the confounders add 10."""
    rows = study.experiment
    return np.mean(np.where(rows.arm == 1, 1, -1) * rows.revenue / study.probability)


def confounded(table, is_favoured):
    table = treating(table, uniform(table, 5) < np.where(is_favoured, 0.8, 0.2))
    return table.assign(revenue=table["revenue"] + 10 * is_favoured)


def test_a_column_that_another_file_lacks_still_shows_the_design():
    clean = drawn(n_rows=400)[["offer", "revenue"]]
    assert abs(weighted_gap(study_of([drawn("waves"), clean]))) < 2
    study = study_of([drawn("stores"), clean])
    assert (study.design.n_clusters, feature_names(study)) == (430, [])
    table = drawn()
    assert asked_about([confounded(table, table["age"] > 50), clean]).startswith("'age' predicts")


@pytest.mark.parametrize("pattern", ["hours", "weekends"])
def test_waves_within_a_day_or_a_week(pattern):
    table = drawn()
    if pattern == "hours":
        is_late = uniform(table) < 0.5
        table["sent_at"] = np.where(is_late, "2026-03-02 17:00", "2026-03-02 09:00")
    else:
        table["sent_at"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(2_000) % 300, "D")
        is_late = table["sent_at"].dt.day_of_week > 4
    assert abs(weighted_gap(study_of(confounded(table, is_late)))) < 2


def test_the_files_of_a_folder_may_be_waves_or_be_parted_by_offer(tmp_path):
    table = drawn("waves")
    for column in ("send_date", "offer"):
        (folder := tmp_path / column).mkdir()
        rows = table if column == "send_date" else drawn().assign(send_date=0)
        for value, part in rows.groupby(column):
            part.drop(columns="send_date").to_parquet(folder / f"{value}.parquet", index=False)
        assert abs(weighted_gap(study_of(folder))) < 2


@pytest.mark.parametrize("sign", [1, -1])
def test_offers_for_the_top_customers_or_for_growth_are_asked_about(sign):
    table, rng = drawn(n_rows=10_000), np.random.default_rng(0)
    spend = rng.lognormal(4, 1, len(table))
    later = spend * rng.lognormal(0, 0.03, len(table))
    table = table.assign(spend=sign * spend)
    top = treating(table, (spend > np.quantile(spend, 0.99)) | (uniform(table, 1) < 0.5))
    end = "highest" if sign > 0 else "lowest"
    assert asked_about(top).startswith(f"'spend' predicts which offer people got: its {end}")
    grown = treating(table, uniform(table, 1) < np.where(later > spend, 0.7, 0.3))
    assert asked_about(grown.assign(later=later)).startswith("'spend' and 'later' together")
    assert "later" in feature_names(study_of(table.assign(later=later)))


def test_a_dozen_exempt_customers_are_found_and_the_remedies_work():
    table = drawn(n_rows=10_000)
    table["spend"] = spend = np.random.default_rng(0).lognormal(4, 1, len(table))
    is_top = spend >= np.sort(spend)[-12]
    table = treating(table, is_top | (uniform(table, 1) < 0.2))
    assert "remove their rows" in asked_about(table)
    assert len(study_of(table[~is_top]).experiment) == len(table) - 12
    table["tier"] = spend > 500
    table = treating(table, uniform(table, 1) < np.where(table["tier"], 0.9, 0.2))
    assert "a column of the tiers" in asked_about(table.drop(columns="tier"), strata="spend")
    assert len(study_of(table, strata="tier").design.strata) == 2


def test_offers_that_follow_membership_the_id_or_two_columns_are_asked_about():
    table = drawn().assign(x=lambda x: uniform(x, 1))
    is_member = uniform(table) < 0.3
    members = confounded(table.assign(is_member=is_member), is_member)
    members["revenue"] *= is_member * (uniform(table, 2) < 0.5)
    assert asked_about(members).startswith("'is_member' predicts")
    older = treating(table, np.arange(len(table)) < 800).sample(frac=1, random_state=0)
    assert asked_about(older).startswith("'customer_id' predicts")
    jointly = confounded(table, (table["x"] > 0.5) ^ (table["age"] > 46))
    assert asked_about(jointly).startswith("'age' and 'x' together predict")
