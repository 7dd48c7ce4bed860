"""The exact plan for a goal."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import Goal, achieved, advise
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.notices import Notice
from shadowprice.errors import InputError
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import AllocationFigures
from shadowprice.planning.wording import advice_sentence

_STEPS_TO_A_GOAL = (2, 8, 32, 128)


def plan_for_goal(
    campaign: Campaign, goal: Goal, margin: Margin | None
) -> tuple[Plan, AllocationFigures]:
    """At the budget that the experiment's measurements give for this goal."""
    if goal.aim == "profit":
        goal = Goal("profit", _break_even_return(campaign, margin))
    curve = campaign.curve
    is_marginal = goal.aim in ("marginal-return", "profit")
    slopes = campaign.slopes if is_marginal else None
    advice, budgets = advise(goal, curve, slopes, campaign.control_spend)

    @cache
    def solve_at(place: int) -> tuple[Plan, AllocationFigures]:
        budget = budgets[place] if len(budgets) else advice.budget
        return campaign.solve(max(float(f"{budget:.4g}"), float(curve.budget[0])), margin)

    def meets(place: int) -> bool:
        _, figures = solve_at(place)
        revenue = np.array(figures.extra_revenue.estimate)
        spend = np.array(figures.spend.estimate - campaign.control_spend)
        return bool(achieved(goal, revenue, spend, 0) >= goal.target)

    # The exact plan differs a little from the curve, and must itself meet the goal.
    place, last = 0, len(budgets) - 1
    if not is_marginal and last > 0 and not meets(0):
        far = next((x for x in _STEPS_TO_A_GOAL if x < last and meets(x)), last)
        place = bisect_left(range(far), True, key=meets)
    plan, figures = solve_at(place)
    high = max(advice.high, figures.budget) if advice.high else advice.high
    advice = replace(advice, budget=figures.budget, low=min(advice.low, figures.budget), high=high)
    text = advice_sentence(advice, figures.units)
    notice = Notice("info" if advice.is_reached else "warning", text)
    return plan, replace(figures, advice=advice, notices=[notice, *figures.notices])


def _break_even_return(campaign: Campaign, margin: Margin | None) -> float:
    if margin is None:
        raise InputError("The most profitable budget needs a margin (--margin).")
    needed = campaign.break_even_line(margin)
    spend = campaign.curve.spend.estimate
    slope = ((needed[-1] - needed[0]) / (spend[-1] - spend[0])).nan_to_num(0)
    return max(0, float(slope))
