import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import shadowprice
from benchmarks import constrained
from shadowprice import InputError
from shadowprice.allocation.constraints.conditions import rows_where
from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.rounding import solve
from shadowprice.data.io.reading import read_table
from shadowprice.data.simulator import OFFERS
from shadowprice.options.rules import Rule
from tests.helpers import contains

RULES = [
    "count of 20% off <= 300",
    "count of Free shipping >= 1500",
    "spend <= 700 where region = City",
    "no offers where opted_out = yes",
    "no 10% off where age >= 60",
]


@pytest.fixture(scope="module")
def people(shop_audience):
    """Those who opted out are the keenest buyers, which the experiment has no column for."""
    table = shop_audience.table
    is_out = (table["share_bought_on_sale"] > 0.5) & (np.arange(len(table)) % 2 == 0)
    return table.assign(opted_out=np.where(is_out, "Y", "N"))


@pytest.fixture(scope="module")
def plan(shop_run, people):
    return shadowprice.allocate(shop_run, people, 5_000, rules=RULES)


@pytest.mark.parametrize("is_tied", [False, True])
def test_it_comes_within_a_thousandth_of_highs_and_keeps_every_rule(is_tied):
    case = (*constrained.draw(6_000, 5, is_tied), 7_800)
    arm, written = constrained.ours(*case), constrained.linear_programme(*case)
    rows, bounds, allowed = written
    chosen = np.eye(8)[arm].ravel()
    assert (rows @ chosen <= bounds + 1e-6).all()
    assert not chosen[~allowed].any()
    assert (
        pick(case[0].extra_revenue, arm).sum() >= -0.999 * constrained.highs(case[0], *written).fun
    )


def test_each_rules_price_is_the_linear_programmes():
    predictions, people, rules = constrained.draw(3_000, 6)
    book = ConstraintSet.of(rules, constrained.LABELS, read_table(people), 3_000, 0, None)
    _, prices = solve(book.with_budget(3_900, 8).problem(predictions, book.group))
    solved = constrained.highs(
        predictions, *constrained.linear_programme(predictions, people, rules, 3_900)
    )
    np.testing.assert_allclose(prices, -solved.ineqlin.marginals, rtol=0.01)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(0, 4), st.integers(0, 16))
def test_six_people_match_full_enumeration(seed, cap, floor, budget):
    rng = np.random.default_rng(seed)
    revenue, cost = rng.normal(size=(6, 3)).round(1), rng.integers(0, 5, (6, 3)) * 1.0
    rules = [Rule("count", "a", False, cap), Rule("count", "b", True, floor)]
    book = ConstraintSet.of(rules, ["none", "a", "b"], None, 6, 0, None).with_budget(budget, 3)
    solved = solve(book.problem(Predictions(torch.tensor(revenue), torch.tensor(cost)), book.group))
    plans = np.array([*itertools.product(range(3), repeat=6)])
    fits = (cost[range(6), plans].sum(1) <= budget) & ((plans == 1).sum(1) <= cap)
    fits &= (plans == 2).sum(1) >= floor
    assert (solved is not None) == fits.any()
    if solved:
        assert solved[0].tolist() in plans[fits].tolist()
        best = revenue[range(6), plans[fits]].sum(1).max()
        assert revenue[range(6), solved[0]].sum() == pytest.approx(best)


def test_the_list_obeys_every_rule(plan, people):
    offer, cost = plan.table["treatment"], plan.table["expected_cost"]
    assert (offer == "20% off").sum() <= 300
    assert (offer == "Free shipping").sum() >= 1_500
    assert cost[people["region"] == "City"].sum() <= 700
    assert set(offer[people["opted_out"] == "Y"]) == {"No offer"}
    assert "10% off" not in set(offer[(people["age"] >= 60).fillna(False)])
    assert 4_990 < cost.sum() <= 5_000


def test_intervals_describe_the_constrained_plan(plan, shop_run, people, shop_audience):
    chosen = range(len(people)), plan.table["treatment"].map(OFFERS.index)
    truth = shop_audience.revenue[chosen].sum() - shop_audience.revenue[:, 0].sum()
    assert contains(plan.extra_revenue, truth)
    assert contains(plan.spend, shop_audience.cost[chosen].sum())
    free = shadowprice.allocate(shop_run, people, 5_000)
    assert plan.extra_revenue.estimate < free.extra_revenue.estimate


def test_a_rules_cost_is_what_dropping_it_would_add(plan, shop_run, people):
    looser = shadowprice.allocate(shop_run, people, 5_000, rules=RULES[:2] + RULES[3:])
    gained = looser.table["expected_revenue"].sum() - plan.table["expected_revenue"].sum()
    city = next(rule for rule in plan.rules if "City" in rule.rule)
    assert city.revenue_lost == pytest.approx(gained, abs=15)
    assert city.shadow_price > 0


def test_a_rule_that_does_not_bind_changes_nothing(shop_run, people):
    free, ruled = (
        shadowprice.allocate(shop_run, people, 5_000, rules=x) for x in ([], ["count <= 8000"])
    )
    assert (free.table["treatment"] == ruled.table["treatment"]).mean() > 0.995
    for name in ("extra_revenue", "gain_over_untargeted", "spend", "marginal_return"):
        a, b = getattr(free, name), getattr(ruled, name)
        assert [b.low, b.high] == pytest.approx([a.low, a.high], abs=0.05 * (a.high - a.low))
    assert (ruled.rules[0].shadow_price, ruled.rules[0].revenue_lost) == (0, 0)


def test_the_curve_from_a_sample_follows_the_exact_plan(plan):
    curve = plan.campaign.curve
    near = np.interp(5_000, curve.budget, curve.extra_revenue.estimate)
    assert near == pytest.approx(plan.extra_revenue.estimate, rel=0.1)
    cheapest = plan.campaign.allocate(float(curve.budget[0]))
    assert cheapest.mix["Free shipping"] == 1_500


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            ["spend <= 9000", "count of 10% off >= 101", "count <= 100"],
            "conflict: 'count of 10% off >= 101', 'count <= 100'",
        ),
        (
            ["count of 20% off >= 7000", "count <= 7500"],
            "cheapest plan that keeps 'count of 20% off >= 7000'. Give",
        ),
        (["count >= 1 where opted_out = y", RULES[3]], "conflict: .*, 'no offers where opted_out"),
        (["count of 30% off <= 5"], "names no offer"),
        (["no offers where region = Mars"], "never holds 'Mars'"),
        (["no offers where planet = Mars"], "no column 'planet'"),
        (["at most five"], "cannot be read"),
    ],
)
def test_rules_that_cannot_be_kept_are_named(shop_run, people, rules, message):
    with pytest.raises(InputError, match=message):
        shadowprice.allocate(shop_run, people, 5_000, rules=rules)


def test_conditions_read_cells_as_the_reader_does():
    table = read_table(pd.DataFrame({"Out": ["Yes", " y", "no", "maybe", None, "TRUE"]}))
    rule = Rule.parse("NO offers WHERE out = yes")
    assert rows_where(rule.where, table).tolist() == [True, True, False, False, False, True]
    assert all(str(Rule.parse(text)) == text for text in RULES)
    columns = {
        "risk": np.float32([0.7, 0.1, 0]),
        "sex": ["F", "M", "N"],
        "id": 10**17 + np.arange(3),
    }
    for condition in ("risk >= 0.7", "sex = F", f"id = {10**17}"):
        where = Rule.parse(f"no offers where {condition}").where
        assert rows_where(where, read_table(pd.DataFrame(columns))).tolist() == [True, False, False]
