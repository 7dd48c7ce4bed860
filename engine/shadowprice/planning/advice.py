"""Advice on the budget in plain words: what a goal calls for, and what is held back."""

from shadowprice.allocation.goals import Advice
from shadowprice.allocation.reserve import RISK, TOLERANCE, Reserve
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.notices import Notice
from shadowprice.planning.wording import Units, amount

_CHEAPEST = "The cheapest plan is chosen."


def reserve_notices(plan: Plan, reserve: Reserve | None, is_automatic: bool) -> list[Notice]:
    if reserve and is_automatic and plan.budget < (least := reserve.budgets[0]):
        text = (
            "Costs are uncertain, and even the cheapest plan may pass this budget. It is safe "
            f"from a budget of {amount(least)}."
        )
        return [Notice("warning", text)]
    if not plan.held_back:
        return []
    text = f"{amount(plan.held_back)} of the budget is held back"
    if not is_automatic:
        return [Notice("info", f"{text}, as the reserve asks.")]
    text += (
        ", because these offers may cost more than the model predicts. True spend should then "
        f"pass the budget by over {TOLERANCE:.0%} with a probability of at most {RISK:.0%}. "
        "To change that, give a reserve (--reserve), which the Budget page has under Prices."
    )
    return [Notice("info", text)]


def advice_sentence(advice: Advice, units: Units, is_measured: bool) -> str:
    if advice.doubt:
        doubt = _doubt(advice, units)
        return f"No spending is advised: {doubt}. A test is needed to advise any. {_CHEAPEST}"
    if not advice.is_reached:
        return _out_of_reach(advice, units)
    lead = f"A budget of {amount(advice.budget)} {_achievement(advice, units)}."
    if not is_measured:
        return f"{lead} That is by the scores alone, which no experiment has checked."
    if advice.high is None:
        lead += f" It may take only {amount(advice.low)}, or be out of reach."
    elif amount(advice.low) != amount(advice.high):
        span = f"{amount(advice.low)} to {amount(advice.high)}"
        lead += f" Within the experiment's noise, that could be {span}."
    if advice.goal.aim == "profit":
        lead += (
            " Another budget may show more profit: the advice follows the smoothed curve, since a "
            "peak in the measured one is mostly noise, and needs profit's interval to be above 0."
        )
    return lead


def _achievement(advice: Advice, units: Units) -> str:
    moves = f"{units.verb(1)} by {amount(advice.goal.target)}"
    return {
        "revenue": moves,
        "average-return": f"is the largest that {moves} for each unit spent",
        "marginal-return": f"is the largest whose last unit {moves}",
        "profit": "is the most profitable",
    }[advice.goal.aim]


def _doubt(advice: Advice, units: Units) -> str:
    assert advice.doubt
    return {
        "alarm": "an alarm puts the experiment in doubt",
        "no-interval": "the totals are only the model's predictions",
        "no-effect": f"the experiment does not show that any budget {units.verb(1)}",
        "unproven": "the budget that seems to meet the goal may do so by noise alone",
    }[advice.doubt]


def _out_of_reach(advice: Advice, units: Units) -> str:
    target, best = amount(advice.goal.target), amount(advice.best)
    if advice.goal.aim == "revenue":
        return (
            f"The goal of {target} is out of reach: the best budget for these people, "
            f"{amount(advice.budget)}, {units.verb(1)} by {best}."
        )
    if advice.goal.aim == "profit":
        lead = f"No budget is profitable: breaking even takes a return of {target}"
    else:
        lead = f"A return of {target} is out of reach"
    return f"{lead}. At best, a unit of spend {units.verb(1)} by {best}. {_CHEAPEST}"
