"""The question the other way round: what budget does a goal call for?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.evaluation.interval import CriticalValues
from shadowprice.options.planning import BudgetOrGoal

Aim = Literal["revenue", "average-return", "marginal-return", "profit"]
Doubt = Literal["alarm", "no-interval", "no-effect", "unproven"]
# By the option that asks for each.
AIMS: dict[str, Aim] = {
    "average_return": "average-return",
    "marginal_return": "marginal-return",
    "revenue_goal": "revenue",
    "most_profit": "profit",
}
# Where along the curve an effect is looked for. No goal and no result may move these.
_TESTED_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)


@dataclass(frozen=True)
class Goal:
    """Returns are extra revenue for each unit spent. For profit, `target` is the break-even one."""

    aim: Aim
    target: float

    @classmethod
    def of(cls, options: BudgetOrGoal) -> "Goal":
        for name, aim in AIMS.items():
            if (target := getattr(options, name)) is not None and aim != "profit":
                return cls(aim, target)
        return cls("profit", 0)


@dataclass(frozen=True)
class Advice:
    """The budget by the estimates, and from `low` to `high` by the ends of their intervals.

    `best` is the most that any budget achieves, by the goal's own measure. A revenue goal that the
    low end never reaches has no `high`. With a `doubt`, no spending is advised.
    """

    goal: Goal
    budget: float
    low: float
    high: float | None
    is_reached: bool
    best: float
    doubt: Doubt | None = None


def shows_an_effect(extra_revenue: Band, critical: CriticalValues) -> bool:
    """With no effect, this holds in at most 2.5% of experiments, however a budget is picked."""
    low, estimate, _ = extra_revenue.edges
    places = [round(share * (len(estimate) - 1)) for share in _TESTED_SHARES]
    widening = critical.at(comparisons=len(places)) / critical.at()
    return bool((estimate > widening * (estimate - low))[places].any())


def achieved(goal: Goal, revenue: np.ndarray, spend: np.ndarray, least_spend: float) -> np.ndarray:
    """Revenue or average return. A return needs some spend to mean anything."""
    if goal.aim == "revenue":
        return revenue
    return np.where(spend > least_spend, revenue / np.maximum(spend, 1e-300), -np.inf)


def advise(
    goal: Goal, curve: Curve, slopes: Band | None, baseline: float
) -> tuple[Advice, np.ndarray]:
    """The advice, and every budget that meets the goal, the advised one first.

    `baseline` is the spend with everyone on the control. `slopes` is needed for marginal goals.
    """
    budgets = curve.budget.numpy()
    if slopes:
        # Returns can only fall as the budget grows; the rest is noise.
        levels = [
            scipy.optimize.isotonic_regression(x.numpy(), increasing=False).x for x in slopes.edges
        ]
    else:
        spend = curve.spend.estimate.numpy() - baseline
        # Over the first few people, noise alone meets any target.
        least = 0.02 * max(spend[-1], 0)
        levels = [achieved(goal, x.numpy(), spend, least) for x in curve.extra_revenue.edges]
    cautious, usual, hopeful = (budgets[level >= goal.target] for level in levels)
    best = float(np.nan_to_num(levels[1].max(), neginf=0))
    is_reached = len(usual) > 0
    if goal.aim == "revenue":
        budget = usual.min() if is_reached else budgets[levels[1].argmax()]
        least_needed = float(hopeful.min(initial=budget))
        most_needed = float(cautious.min()) if len(cautious) else None
        return Advice(goal, float(budget), least_needed, most_needed, is_reached, best), usual
    low, budget, high = (float(x.max(initial=budgets[0])) for x in (cautious, usual, hopeful))
    return Advice(goal, budget, low, high, is_reached, best), usual[::-1]
