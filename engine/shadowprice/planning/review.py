"""Judge a plan for a manager: against today's policy, or else against no targeting."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.power import people_per_arm
from shadowprice.allocation.evaluation.recommendation import (
    Recommendation,
    call_of,
)
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.imputation import impute_labels
from shadowprice.errors import InputError, quoted
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.campaign import Campaign

_OFTEN_ENOUGH, _FOLLOWS_FEATURES = 0.05, 0.9


@dataclass(frozen=True)
class Today:
    """The team's current policy, on the audience and on the experiment's rows."""

    arm: Tensor
    replayed: Tensor
    caveats: list[str]

    @classmethod
    def of(cls, campaign: Campaign, column: str) -> "Today":
        table, labels = campaign.audience.table, campaign.run.record.labels
        if table is None:
            raise InputError("Today's policy needs an audience from a file.")
        arm, features = read_arms(table, column, labels), campaign.audience.sample
        table.refuse_rows(column, arm < 0, "is not an offer", f"Write one of {quoted(labels)}.")
        sampled, agrees = arm[campaign.audience.sampled], 1
        if len(arm) > 1:
            agrees = impute_labels(features[::2], sampled[::2], features[1::2]) == sampled[1::2]
        caveat = (
            f"The features explain only {np.mean(agrees):.0%} of the choices in '{column}'. If the "
            "rest follow something that matters, today's policy is better than it looks here."
        )
        is_unexplained = np.mean(agrees) < _FOLLOWS_FEATURES
        return cls(torch.tensor(arm), campaign.on_experiment(arm), [caveat] * int(is_unexplained))


def judge(plan: Allocation, current: str | None = None) -> Recommendation:
    campaign, gain, caveats = plan.campaign, plan.gain_over_untargeted, []
    planner, size = campaign.planner, len(campaign)
    if current:
        today = Today.of(campaign, current)
        gain, caveats = (
            gain_over_today(planner, plan.plan, today.arm, today.replayed),
            today.caveats,
        )
    earnings = plan.profit or plan.extra_revenue
    call, cause = call_of(gain, earnings, any(notice.level == "alarm" for notice in plan.notices))
    if cause == "uncovered" and not campaign.run.has_rows:
        cause = "without-rows"
    in_doubt, unit = gain, 1.0
    if cause == "unsure-to-pay":
        in_doubt, unit = earnings, plan.margin.share if plan.margin else 1
    # A test should find the estimated gain or, if that is tiny, half of what is still possible.
    sought = max(abs(in_doubt.estimate), (in_doubt.high or 0) / 2) / unit / size
    is_tested = call == "test-first" and sought > 0 and campaign.run.has_rows
    return Recommendation(
        call=call,
        cause=cause,
        revenue=campaign.run.record.roles.revenue,
        people=size,
        current=current,
        spend=plan.spend,
        extra_revenue=plan.extra_revenue,
        profit=plan.profit,
        gain=gain,
        people_to_test=people_per_arm(campaign.residual_variance, sought) if is_tested else None,
        log_overlap=_log_overlap(plan),
        caveats=caveats,
    )


def _log_overlap(plan: Allocation) -> float | None:
    audience = plan.campaign.audience
    chances = audience.run.model.log_propensities(torch.tensor(audience.sample))
    if chances is None:
        return None
    return float(
        (pick(chances.T, plan.plan.arm[audience.sampled]) >= _OFTEN_ENOUGH).double().mean()
    )


def gain_over_today(planner: Planner, plan: Plan, today: Tensor, replayed: Tensor) -> Interval:
    """At equal spend: by lot, some of today's people move to the cheapest or the dearest offer."""
    valuer, cost = planner.valuer, planner.predictions.cost
    spend, todays, prices = plan.spend / len(cost), float(under(cost, today).mean()), cost.mean(0)
    anchor = prices.argmin() if spend < todays else prices.argmax()
    reach = float(prices[anchor]) - todays
    share = round(min(max((spend - todays) / reach, 0), 1), 9) if reach else 0
    own, rival = (
        one_hot(arm, len(prices)).double().lerp(one_hot(anchor, len(prices)).double(), share)
        for arm in (today, replayed)
    )
    measured = valuer.advantage(planner.replay(spend), rival, plan.shadow_price)
    shift = planner.shift_of(plan) - planner.shift_of_fixed(own, rival, plan.shadow_price)
    return planner.difference(measured, shift, plan.arm, own)
