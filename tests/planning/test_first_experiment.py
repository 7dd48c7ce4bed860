"""`design` draws what it says, and has the power that it says."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shadowprice
from shadowprice import InputError
from shadowprice.data.randomisation.lottery import deal_offers
from tests.helpers import said, study_of

OFFERS = {"control": "none", "offer": ["small", "big"]}


def customers(n=20_000, n_areas=200, seed=0):
    rng = np.random.default_rng(seed)
    area = rng.choice(n_areas, n, p=(weights := rng.gamma(4, size=n_areas)) / weights.sum())
    return pd.DataFrame(
        {
            "customer_id": [f"C{x}" for x in range(n)],
            "area": area,
            "tier": np.array(["gold", "silver", "new"])[area % 3],
            "x": rng.normal(size=n),
            "before": rng.normal(0, 1, n_areas)[area] + rng.normal(10, 3, n),
        }
    )


def test_everyone_is_drawn_in_order_and_evenly_within_strata(result):
    people = customers(999)
    people.to_csv("people.csv", index=False)
    found = result(
        "design people.csv --control none --offer small --offer big --strata tier "
        "--arm-cost small=1 --arm-cost big=2.5 --out list.csv"
    )
    listed = pd.read_csv("list.csv")
    assert listed.columns.tolist() == ["customer_id", "treatment", "propensity", "tier"]
    assert listed["customer_id"].equals(people["customer_id"])
    assert np.ptp(pd.crosstab(listed["tier"], listed["treatment"]).to_numpy(), 1).max() <= 1
    assert (found["mix"], found["cost"]) == (
        dict.fromkeys(["none", "small", "big"], 333),
        333 * 3.5,
    )


def test_each_persons_probabilities_are_the_stated_ones():
    rng, shares = np.random.default_rng(0), np.array([0.1, 0.6, 0.3])
    arms = np.array(
        [deal_offers(np.array([0, 0, 0, 1, 2, 2, 2]), shares, rng) for _ in range(4_000)]
    )
    assert np.abs((arms[..., None] == range(3)).mean(0) - shares).max() < 0.035


@pytest.mark.parametrize(("rate", "effect", "way"), [(0.02, 0.015, 1), (0.3, 0.05, -1)])
def test_the_power_for_a_rate_is_as_simulated(rate, effect, way):
    found = shadowprice.design(
        customers(), **OFFERS, rate=rate, detect=effect, lower_is_better=way < 0
    )
    n, rng = found.mix["none"], np.random.default_rng(1)
    a, b = (rng.binomial(n, p, 20_000) / n for p in (rate, rate + way * effect))
    z = np.abs(a - b) / np.sqrt((a * (1 - a) + b * (1 - b)) / n)
    assert (z > stats.norm.isf(0.025 / 2)).mean() == pytest.approx(found.power, abs=0.03)


def test_the_power_with_clusters_is_as_simulated():
    people, rng = customers(), np.random.default_rng(1)
    options = {"control": "none", "offer": "big", "cluster": "area", "sd": 10**0.5, "icc": 0.1}
    found = shadowprice.design(people, **options, detect=1)
    listed = found.table
    assert listed.groupby("area")["treatment"].nunique().max() == 1
    assert (
        listed.groupby("area")
        .size()
        .equals(people.groupby("area").size()[listed["area"].unique()].sort_index())
    )
    hits, sizes = [], people.groupby("area").size().to_numpy()
    for _ in range(4_000):
        size = rng.choice(sizes, (2, found.clusters // 2), replace=False)
        total = size * rng.normal([[0], [1]], np.sqrt(1 + 9 / size))
        mean = total.sum(1) / size.sum(1)
        k = size.shape[1]
        variance = ((total - size * mean[:, None]) ** 2).sum(1) / size.sum(1) ** 2 * k / (k - 1)
        hits.append(abs(mean[1] - mean[0]) > stats.t.isf(0.025, 2 * k - 2) * variance.sum() ** 0.5)
    assert np.mean(hits) == pytest.approx(found.power, abs=0.05)
    by_baseline = shadowprice.design(
        people, **options | {"sd": None, "icc": None}, baseline="before", detect=1
    )
    assert by_baseline.clusters == pytest.approx(found.clusters, rel=0.35)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 3_000, "arm_share": {"none": 1, "small": 4, "big": 5}, "strata": ["tier"]},
        {"size": 1_500, "cluster": "area"},
        {"cluster": "area", "strata": ["tier"]},
    ],
)
def test_the_list_trains_with_nothing_said_about_its_design(options):
    people = customers()
    found = shadowprice.design(people, **OFFERS, **options)
    rows = found.table.merge(people[["customer_id", "x", "before"]], on="customer_id")
    rows["sales"] = rows["before"] + np.random.default_rng(2).normal(0, 3, len(rows))
    study = study_of(rows, treatment="treatment")
    assert (study.design.cluster, study.design.n_clusters) == (
        options.get("cluster"),
        found.clusters,
    )
    assert study.probability == pytest.approx(rows["propensity"])
    assert "alarm" not in said(study.notices)


def test_rows_that_were_lost_in_the_join_raise_an_alarm():
    rows = shadowprice.design(customers(6_000), **OFFERS).table
    rows = rows[(rows["treatment"] != "none") | (rows.index % 3 > 0)]
    rows = rows.assign(sales=np.random.default_rng(0).normal(size=len(rows)))
    assert "Sample ratio alarm" in said(study_of(rows, treatment="treatment").notices)


def test_people_are_drawn_once_and_the_suppressed_never():
    people = customers(400)
    barred = people[["customer_id"]][:100]
    listed = shadowprice.design(pd.concat([people, people[300:]]), **OFFERS, suppress=barred).table
    assert listed["customer_id"].tolist() == people["customer_id"][100:].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 5_000}, "takes 5,000 people, and there are 400"),
        ({"size": 30}, "at least 60 people"),
        ({"detect": 0.01, "sd": 3}, "All of them would find an effect of"),
        ({"detect": 0.05, "rate": 0.02, "lower_is_better": True}, "can move by 0.02 at most"),
        ({"detect": 2}, "standard deviations"),
        ({"cluster": "tier"}, "12 groups of 'tier'"),
        ({"offer": ["None"]}, "its own label"),
        ({"arm_cost": {"large": 1}}, "no offer 'large'"),
    ],
)
def test_what_cannot_be_drawn_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        shadowprice.design(customers(400), **OFFERS | options)


@pytest.mark.parametrize("n_areas", [60, 1_500])
def test_rows_that_were_lost_within_clusters_raise_an_alarm(n_areas):
    people = customers(9_000).assign(area=np.arange(9_000) % n_areas)
    rows = shadowprice.design(people, **OFFERS, cluster="area").table
    rows = rows.assign(sales=np.random.default_rng(0).normal(size=len(rows)))
    left = rows[(rows["treatment"] != "none") | (rows["sales"] > -0.7)]
    found = (said(study_of(x, treatment="treatment").notices) for x in (rows, left))
    assert ["Sample ratio alarm" in x for x in found] == [False, True]
