"""A policy decides as `allocate` does. All the data is simulated."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.allocation.constraints.conditions import frozen, people_where
from shadowprice.data.cells import day_of
from shadowprice.data.encoding import Encoder
from shadowprice.data.io.reading import read_table
from shadowprice.data.people import People
from shadowprice.options.rules import Rule
from tests.helpers import TOY, TOY_PRICES, toy
from tests.live.conftest import visitors
from tests.planning.scored import PRICES, scored


def decided(policy, people):
    return pd.DataFrame(map(policy.decide, people.to_dict("records")))


def assert_as_listed(run, people, budget, **terms):
    policy = shadowprice.policy(run, people, budget, **terms)
    listed, given = (
        shadowprice.allocate(run, people, budget, **terms).table,
        decided(policy, people),
    )
    is_same = listed["treatment"] == given["treatment"]
    assert is_same.mean() >= 0.998
    assert listed["treatment"].nunique() > 1
    costs = (x["expected_cost"][is_same] for x in (listed, given))
    np.testing.assert_allclose(*costs, rtol=1e-4)
    return policy


def test_with_a_log_uncertain_costs_and_new_prices(shop_run, shop_audience):
    assert_as_listed(shop_run, shop_audience.table, 6_000, extra_cost={"Free shipping": 0.2})


def test_dates_codes_blanks_and_unseen_values_are_read_as_in_training():
    def customers(n, seed):
        rows, rng = toy(n, seed), np.random.default_rng([seed, 1])
        store, age = rng.integers(100, size=n), rng.integers(400, size=n)
        rows["sales"] += (rows["offer"] != "none") * (3 * np.sin(store**2) + age / 100)
        sent = pd.Timestamp("2026-05-01") + pd.to_timedelta(rng.integers(9, size=n), "D")
        joined = (sent - pd.to_timedelta(age, "D")).strftime("%d %b %Y")
        rows = rows.assign(shop=[f"S{x}" for x in store], code=store, joined=joined, sent=sent)
        return rows.assign(x=rows["x"].mask(rows.index % 9 == 0), id=rows.index)

    run = shadowprice.train(customers(6_000, 0), **TOY, arm_cost=TOY_PRICES, time="sent")
    assert len(run.model.splines.coded)
    people = customers(3_000, 1)
    people.loc[::7, ["z", "city", "joined"]] = None
    people.loc[::11, ["city", "shop"]] = "Nowhere"
    policy = assert_as_listed(run, people, 4_000)
    spelt = policy.decide({" X": "1.5", "CITY": " köln", "joined": "2026-01-02T23:00-05:00"}, 1)
    assert spelt == policy.decide({"x": 1.5, "city": "Köln", "joined": "2026-01-03"}, 1)
    assert day_of(1_761_091_200_000) == day_of("2025-10-22")
    with pytest.raises(InputError, match="'x' is 'tall'"):
        policy.decide({"x": "tall"})


def test_rising_doses_by_another_method():
    rows = toy(2_000).assign(offer=np.arange(2_000) % 5 * 5)
    rows["sales"] += np.sqrt(rows["offer"]) * (1 + rows["x"])
    roles = TOY | {"control": "0", "arm_cost": {"0": 0, "20": 4}, "dose": True, "rising": True}
    run = shadowprice.train(rows, **roles, method="tsm-sl", epochs=20)
    assert_as_listed(run, visitors(), 4_000)


def test_own_scores_with_ties_rules_personal_prices_and_suppression():
    people = scored(6_000).assign(price=lambda x: 2 + (x["w"] > 0), opted_out=lambda x: x["z"] > 1)
    run = shadowprice.adopt(people.filter(regex="id|uplift"), control="none", arm_cost=PRICES)
    rules = ["no offers where opted_out = yes", "share of big <= 10% where w > 0"]
    terms = {"rules": rules, "cost_column": {"big": "price"}, "suppress": people[["id"]][:500]}
    policy = assert_as_listed(run, people, 5_000, **terms)
    keen = {"uplift_big": 9, "uplift_small": 9, "w": 1, "price": 2, "opted_out": "No"}
    assert policy.decide(keen, 600).treatment == "small"
    assert {policy.decide(keen, id).treatment for id in ("007", "7.0", 7.0)} == {"none"}
    for change in ({"opted_out": None}, {"opted_out": "maybe"}, {"w": "?"}, {"price": None}):
        assert policy.decide(keen | change, 600).treatment == "none"
    alike = people.assign(uplift_big=0.0, uplift_small=1.0)
    tied = shadowprice.policy(run, alike, 1_800)
    given = decided(tied, alike)
    assert given["expected_cost"].sum() == pytest.approx(1_800, rel=0.1)
    assert decided(tied, alike[::-1])["treatment"][::-1].tolist() == given["treatment"].tolist()


@pytest.mark.parametrize(
    "where",
    [
        *("n > 1.5", "n = 2 | 3", "n != 2", "n is blank", "flag = yes", "flag != 0"),
        *("text = b | C", "text != b", "text is not blank", "day < 2026-01-03", "id = 03"),
    ],
)
def test_a_condition_that_can_be_checked_holds_as_in_a_file(where):
    rows = pd.DataFrame(
        {
            "id": ["01", "02", "03", "04"],
            "n": [1, 2, 3, None],
            "flag": ["Y", "no", None, "true"],
            "text": ["a", " B", "c", None],
            "day": ["2026-01-01", "2026-01-02", "2026-01-03", None],
        }
    )
    table, rule = read_table(rows), Rule.parse(f"no offers where {where}")
    members, _ = people_where(rule, People.by_id(table, "id", Encoder((), None), None))
    condition = frozen(rule.where[0], table, "id")
    found = [
        *map(condition.holds, rows.astype(object).where(rows.notna(), None).to_dict("records"))
    ]
    assert found.count(None) <= 1
    assert [x for x, y in zip(found, members, strict=True) if x not in (None, y)] == []
    assert condition.holds({}) is None


def test_the_slice_has_its_stated_chances(sliced):
    given = decided(sliced, pd.DataFrame({"x": 2.0, "id": range(6_000)}))
    for _, own in given.groupby("treatment"):
        assert len(own) / 6_000 == pytest.approx(own["propensity"].iloc[0], abs=0.015)


def test_it_needs_no_torch_and_names_no_file_of_ours(folder, sliced):
    program = f"""import shadowprice, sys
shadowprice.load_policy({str(folder / "sliced.policy")!r}).decide({{}})
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert b".py" not in sliced.graph


def test_what_cannot_be_frozen_is_refused(folder):
    for options, cause in (
        ({"until": "2020-01-01"}, "has passed"),
        ({"cluster": "city"}, "groups"),
    ):
        with pytest.raises(InputError, match=cause):
            shadowprice.policy(folder / "run", visitors(), 100, **options)
    with pytest.raises(InputError, match="is no policy"):
        shadowprice.load_policy(__file__)
