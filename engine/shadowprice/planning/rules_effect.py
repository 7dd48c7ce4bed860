"""What a plan's rules do to its result. Two headlines would differ by their noise as well."""

from dataclasses import dataclass

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.solver.plan import Plan
from shadowprice.errors import InputError
from shadowprice.planning.bounds import Bounds, clipped
from shadowprice.planning.campaign import Campaign


@dataclass(frozen=True)
class RulesEffect:
    """`change` is in extra revenue, paired with the same budget without the rules."""

    change: Interval
    predicted_loss: float | None


def rules_effect(campaign: Campaign, plan: Plan, budget: float) -> RulesEffect | None:
    if not campaign.terms.rules:
        return None
    free, run = campaign.without_rules, campaign.run
    try:
        other, _ = free.solve(budget)
    except InputError:  # With nobody barred, the slice alone may cost more than the budget.
        return None
    predicted = float(plan.totals.extra - other.totals.extra)
    change = Interval(predicted)
    if campaign.is_covered:
        planner, extra = campaign.planner, campaign.estimator.extra
        gaps = under(extra, campaign.replay(plan)) - under(extra, free.replay(other))
        shift = planner.shift_of(plan) - free.planner.shift_of(other)
        change = planner.difference(campaign.estimator.measure(gaps), shift, plan.arm, other.arm)
        change = clipped(change, *Bounds(run).change(plan.arm, other.arm))
    return RulesEffect(change, max(0.0, -predicted) if run.predicts_revenue else None)
