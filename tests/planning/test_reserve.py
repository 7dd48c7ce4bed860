"""The budget holds in truth, on simulated shops whose costs are uncertain."""

import json

import numpy as np
import pytest

import shadowprice
from benchmarks.spend import SHOPS, Shop, true_spend
from shadowprice import InputError
from shadowprice.runs.scenarios import Scenario
from tests.helpers import contains, said, toy

# A large effect, so that every draw has offers to fund.
RARE = Shop(3_000, 0.01, 1.0, lift=1.2)
RULES = [(), ("count <= 9000",)]


@pytest.fixture(scope="module")
def rare():
    return RARE.train(100)


@pytest.fixture(scope="module")
def people():
    return RARE.audience(100).table


def test_true_spend_seldom_passes_the_budget():
    over, covered = [], []
    for seed in range(100, 106):
        audience = RARE.audience(seed)
        plan = shadowprice.allocate(RARE.train(seed), audience.table, 1_000)
        spent = true_spend(plan, audience)
        over.append(spent > 1_100)
        covered.append(contains(plan.spend, spent))
        assert plan.spend.low >= 0
        assert plan.curve.spend.edges[0].min() >= 0
    assert sum(over) <= 2
    assert sum(covered) >= 4


def test_common_purchases_use_nearly_all_of_the_budget():
    shop = SHOPS["common"]
    audience = shop.audience(100)
    plan = shadowprice.allocate(shop.train(100), audience.table, 30_000)
    assert true_spend(plan, audience) == pytest.approx(30_000, rel=0.1)
    assert plan.held_back < 0.06 * 30_000


def test_fixed_prices_hold_nothing_back(run):
    people = toy(500, seed=1)
    terms = {"budget": 600, "cost_share": {"big": 0.7}}
    usual, without = (shadowprice.allocate(run, people, reserve=x, **terms) for x in (None, 0))
    assert usual.held_back == 0
    assert usual.summary() == without.summary()


@pytest.mark.parametrize("rules", RULES)
def test_the_plan_and_the_curve_hold_back_the_same(rare, people, rules):
    plan = shadowprice.allocate(rare, people, 2_000, rules=rules)
    assert plan.budget == 2_000
    assert plan.summary()["held_back"] > 100
    assert plan.table["expected_cost"].sum() == pytest.approx(2_000 - plan.held_back, rel=0.01)
    assert "held back" in said(plan.notices)
    assert "is left" not in said(plan.notices)
    on_curve = np.interp(2_000, plan.curve.budget, plan.curve.counts[:, 1])
    assert on_curve == pytest.approx(plan.mix["offer"], rel=0.1)


def test_the_user_sets_the_reserve(rare, people):
    plan = shadowprice.allocate(rare, people, 1_000, reserve=0.2)
    assert plan.held_back == pytest.approx(200)
    assert plan.mix == shadowprice.allocate(rare, people, 800, reserve=0).mix
    with pytest.raises(InputError, match="Hold back less"):
        shadowprice.allocate(rare, people, 1_000, reserve=1)
    assert shadowprice.evaluate(rare, 0.1).budget == 0.1


@pytest.mark.parametrize("reserve", [None, 0.5])
def test_the_reserve_never_bars_the_cheapest_plan(rare, people, reserve):
    terms = {"rules": ["count >= 100"], "reserve": reserve}
    people = people[:500]
    cheapest = shadowprice.predict(rare, people)["cost_offer"].nsmallest(100).sum()
    plan = shadowprice.allocate(rare, people, 1.001 * cheapest, **terms)
    assert plan.mix["offer"] == 100
    assert ("even the cheapest plan may pass" in said(plan.notices)) == (reserve is None)


def test_a_scenario_without_a_reserve_keeps_its_list(rare, people, tmp_path):
    path = tmp_path / "saved.json"
    shadowprice.save_scenario(shadowprice.allocate(rare, people, 1_000), path)
    assert Scenario.read_file(path).terms.reserve is None
    stored = json.loads(path.read_text())
    del stored["terms"]["reserve"]
    path.write_text(json.dumps(stored))
    plan = shadowprice.allocate(rare, people, 1_000, **Scenario.read_file(path).terms.keywords())
    assert plan.held_back == 0
    assert plan.table["expected_cost"].sum() == pytest.approx(1_000, rel=0.01)
