"""Goals advise spending only on evidence."""

from dataclasses import replace

import pytest

import shadowprice
from benchmarks.spend import SHOPS
from shadowprice.data.notices import Notice
from shadowprice.data.outcome import PrimaryOutcome
from tests.helpers import said, toy

GOALS = [
    {"most_profit": True, "margin": 1, "revenue_is": "gross"},
    {"average_return": 0.5},
    {"marginal_return": 0},
    {"revenue_goal": 100},
]


@pytest.fixture(scope="module")
def people():
    return toy(1_000, seed=1)[["x", "z", "city"]]


def with_record(run, **changes):
    return replace(run, record=run.record.model_copy(update=changes))


def test_with_no_effect_goals_ask_for_a_test():
    shop = SHOPS["no effect"]
    n_advised = 0
    for seed in range(100, 104):
        run, people = shop.train(seed), shop.audience(seed).table[:1_000]
        plans = [shadowprice.allocate(run, people, **goal) for goal in GOALS]
        n_advised += any(
            x.budget or x.advice.is_reached or "A test is needed" not in said(x.notices)
            for x in plans
        )
    assert n_advised <= 1


@pytest.mark.parametrize("goal", GOALS)
def test_a_doubted_run_advises_nothing(run, people, goal):
    assert shadowprice.allocate(run, people, **goal).advice.is_reached
    doubted = {
        "alarm": with_record(run, notices=[Notice("alarm", "The arms are unbalanced.")]),
        "no-interval": replace(run, held_evidence=None),
    }
    for doubt, other in doubted.items():
        advice = shadowprice.allocate(other, people, **goal).advice
        assert (advice.budget, advice.is_reached, advice.doubt) == (0, False, doubt)


def test_a_loss_is_never_the_most_profitable(run, people):
    """The slice loses more than the best of the other people can earn."""
    terms = {"margin": 0.5, "revenue_is": "gross", "explore": 0.8}
    plan = shadowprice.allocate(run, people, most_profit=True, **terms)
    assert plan.profit.estimate < 0
    assert not plan.advice.is_reached
    assert "most profitable" not in said(plan.notices)


def test_advice_has_the_outcomes_name_and_direction(run, people):
    churn = with_record(run, outcome=PrimaryOutcome("churned", lower_is_better=True))
    plan = shadowprice.allocate(churn, people, revenue_goal=500)
    assert "reduces churned by 500" in said(plan.notices)
