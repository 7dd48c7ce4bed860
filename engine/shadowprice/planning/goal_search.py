"""The exact plan for a goal. Spending is advised only on evidence."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import Advice, Doubt, Goal, achieved, advise, shows_an_effect
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.notices import Notice
from shadowprice.errors import InputError
from shadowprice.planning.advice import advice_sentence
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import AllocationFigures

Solved = tuple[Plan, AllocationFigures]

_STEPS_TO_A_GOAL = (2, 8, 32, 128)
# The last units add little profit and much noise, so a part of the best budget may prove more.
_SHARES_OF_THE_BEST = (1, 0.75, 0.5, 0.25)


def plan_for_goal(campaign: Campaign, goal: Goal, margin: Margin | None) -> Solved:
    """At the budget that the experiment's measurements give for this goal, or else the cheapest."""
    if goal.aim == "profit":
        goal = Goal("profit", _break_even_return(campaign, margin))
    slopes = campaign.slopes if goal.aim in ("marginal-return", "profit") else None
    advice, budgets = advise(goal, campaign.curve, slopes, campaign.control_spend)
    solved = None
    if not (doubt := _doubt(campaign)):
        solved = _proven_plan(campaign, advice, budgets, margin)
    if solved is None:
        cheapest = float(campaign.curve.budget[0])
        solved = campaign.solve(cheapest, margin)
        advice = replace(advice, is_reached=False, doubt=doubt or "unproven")
    plan, figures = solved
    high = max(advice.high, figures.budget) if advice.high else advice.high
    advice = replace(advice, budget=figures.budget, low=min(advice.low, figures.budget), high=high)
    text = advice_sentence(advice, figures.units, campaign.is_covered)
    notice = Notice("info" if advice.is_reached else "warning", text)
    return plan, replace(figures, advice=advice, notices=[notice, *figures.notices])


def _doubt(campaign: Campaign) -> Doubt | None:
    """Why no goal at all can call for spending."""
    if any(notice.level == "alarm" for notice in campaign.run.record.notices):
        return "alarm"
    if _is_vouched_for(campaign):
        return None
    if not campaign.is_covered:
        return "no-interval"
    if not shows_an_effect(campaign.curve.extra_revenue, campaign.estimator.critical):
        return "no-effect"
    return None


def _is_vouched_for(campaign: Campaign) -> bool:
    """A user who brings scores alone asks what those call for."""
    return campaign.run.record.basis == "scores"


def _proven_plan(
    campaign: Campaign, advice: Advice, budgets: np.ndarray, margin: Margin | None
) -> Solved | None:
    """None if the plan that meets a goal of profit or return may well earn nothing."""
    goal, cheapest = advice.goal, float(campaign.curve.budget[0])

    @cache
    def solve_at(budget: float) -> Solved:
        return campaign.solve(max(float(f"{budget:.4g}"), cheapest), margin)

    def meets(place: int) -> bool:
        _, figures = solve_at(budgets[place])
        revenue = np.array(figures.extra_revenue.estimate)
        spend = np.array(figures.spend.estimate - campaign.control_spend)
        return bool(achieved(goal, revenue, spend, 0) >= goal.target)

    if not advice.is_reached:
        return solve_at(advice.budget)
    is_vouched_for = _is_vouched_for(campaign)
    if is_vouched_for and goal.aim in ("marginal-return", "profit"):
        return solve_at(advice.budget)
    if goal.aim == "marginal-return" and campaign.slopes.margin is None:
        return None
    if goal.aim == "profit":
        parts = (solve_at(cheapest + x * (advice.budget - cheapest)) for x in _SHARES_OF_THE_BEST)
        return next((x for x in parts if _is_above_zero(x[1].profit)), None)
    # The exact plan differs a little from the curve, and must itself meet the goal.
    place, last = 0, len(budgets) - 1
    if goal.aim != "marginal-return" and last > 0 and not meets(0):
        far = next((x for x in _STEPS_TO_A_GOAL if x < last and meets(x)), last)
        place = bisect_left(range(far), True, key=meets)
    plan, figures = solve_at(budgets[place])
    is_proven = is_vouched_for or goal.aim == "revenue" or _is_above_zero(figures.extra_revenue)
    return (plan, figures) if is_proven else None


def _is_above_zero(total: Interval | None) -> bool:
    return total is not None and total.low is not None and total.low > 0


def _break_even_return(campaign: Campaign, margin: Margin | None) -> float:
    if margin is None:
        raise InputError("The most profitable budget needs a margin (--margin).")
    needed = campaign.break_even_line(margin)
    spend = campaign.curve.spend.estimate
    slope = ((needed[-1] - needed[0]) / (spend[-1] - spend[0])).nan_to_num(0)
    return max(0, float(slope))
