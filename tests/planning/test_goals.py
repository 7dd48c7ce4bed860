import numpy as np
import pytest

import shadowprice
from shadowprice import InputError
from tests.helpers import is_near, said, toy


@pytest.fixture(scope="module")
def people():
    return toy(3_000, seed=1)[["x", "z", "city"]]


def true_gain(plan, people):
    return (
        plan.table["treatment"].map({"none": 0, "small": 1, "big": 1.5}) * (2 + 2 * people["x"])
    ).sum()


def best_budget_at(slope, people):
    """Everyone takes the offer that is truly best when a unit of spend must return `slope`."""
    worth = np.outer(2 + 2 * people["x"], [0, 1, 1.5]) - slope * np.array([0, 2, 5])
    return np.array([0, 2, 5])[worth.argmax(1)].sum()


def test_a_revenue_goal_gets_the_least_budget_that_reaches_it(run, people):
    plan = shadowprice.allocate(run, people, revenue_goal=4_000)
    assert 4_000 <= plan.extra_revenue.estimate < 4_150
    assert is_near(plan.extra_revenue, true_gain(plan, people))
    assert plan.advice.low < plan.budget < plan.advice.high


def test_an_average_return_is_kept(run, people):
    plan = shadowprice.allocate(run, people, average_return=1.5)
    assert 1.5 <= plan.extra_revenue.estimate / plan.spend.estimate < 1.56


def test_marginal_and_profit_goals_find_the_true_budget(run, people):
    advice = shadowprice.allocate(run, people, marginal_return=0.8).advice
    assert advice.low <= advice.budget <= advice.high
    assert best_budget_at(1.05, people) < advice.budget < best_budget_at(0.55, people)
    plan = shadowprice.allocate(run, people, most_profit=True, margin=0.8, revenue_is="gross")
    assert best_budget_at(1.6, people) < plan.budget < best_budget_at(0.95, people)
    assert is_near(plan.profit, 0.8 * true_gain(plan, people) - plan.spend.estimate)


@pytest.mark.parametrize("goal", [{"revenue_goal": 1e6}, {"average_return": 50}])
def test_a_goal_out_of_reach_says_why(run, people, goal):
    plan = shadowprice.allocate(run, people, **goal)
    assert not plan.advice.is_reached
    assert "out of reach" in said(plan.notices)
    assert (plan.budget == 0) == ("average_return" in goal)


def test_a_discount_is_subtracted_once(run, people):
    """Net revenue at a margin of 1 is profit itself; and goods cost the same either way."""
    net, gross = (
        shadowprice.allocate(run, people, 2_000, margin=1, revenue_is=x) for x in ("net", "gross")
    )
    assert net.profit.estimate == pytest.approx(net.extra_revenue.estimate)
    assert gross.profit.estimate == pytest.approx(gross.extra_revenue.estimate - 2_000)
    plan = shadowprice.allocate(run, people, 2_000, margin=0.4, revenue_is="net")
    goods = 0.6 * (plan.extra_revenue.estimate + 2_000)
    assert plan.profit.estimate == pytest.approx(plan.extra_revenue.estimate - goods)
    with pytest.raises(InputError, match="already have the offer's cost taken off"):
        shadowprice.allocate(run, people, 2_000, margin=0.4)


def test_other_outcomes_are_measured_and_are_never_features(run, people):
    plan = shadowprice.allocate(run, people, 10_000)
    assert is_near(plan.outcomes["gone"], 0.1 * plan.mix["big"])
    assert plan.outcomes["gone"].low > 0
    assert "gone" not in [feature.name for feature in run.encoder.features]


def test_a_new_price_replans_without_training(run, people):
    ways = {"arm_cost": {"big": 2.5}}, {"cost_share": {"big": 0.5}}, {"extra_cost": {"BIG": -2.5}}
    for way in ways:
        plan = shadowprice.allocate(run, people, 2_000, **way)
        assert plan.mix["small"] < plan.mix["big"] / 4
        assert plan.table["treatment"].map({"small": 2, "big": 2.5}).sum() == pytest.approx(
            plan.spend.estimate
        )
        assert is_near(plan.extra_revenue, true_gain(plan, people))
        assert "needs an experiment" in said(plan.notices)
    with pytest.raises(InputError, match="a new offer needs an experiment"):
        shadowprice.allocate(run, people, 2_000, arm_cost={"huge": 9})
