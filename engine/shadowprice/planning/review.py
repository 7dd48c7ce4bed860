"""Should a plan ship? It is compared with today's policy, or else with no targeting."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.power import people_per_arm
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.recommendation import Recommendation, call_of
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.checks.assignment import read_arms
from shadowprice.data.imputation import impute_labels
from shadowprice.errors import InputError, quoted
from shadowprice.planning.audience import Audience
from shadowprice.planning.bounds import clipped
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.figures import AllocationFigures
from shadowprice.runs.uplift_run import UpliftRun

_LEAST_PROPENSITY = 0.05
_LEAST_AGREEMENT = 0.9


@dataclass(frozen=True)
class CurrentPolicy:
    """The offers that people get today, on the audience and on the experiment's rows."""

    column: str
    arm: Tensor
    replayed: Tensor
    caveats: list[str]

    @classmethod
    def of(cls, campaign: Campaign, column: str) -> "CurrentPolicy":
        audience = campaign.audience
        table = audience.table
        if table is None:
            raise InputError("Today's policy needs an audience from a file.")
        labels = campaign.run.labels
        arm = read_arms(table, column, labels)
        table.refuse_rows(column, arm < 0, "is not an offer", f"Write one of {quoted(labels)}.")
        caveats: list[str] = []
        if not campaign.run.has_rows:
            return cls(column, torch.tensor(arm), torch.tensor(arm[:0]), caveats)
        if (agreement := _agreement(audience.sample, arm[audience.sampled])) < _LEAST_AGREEMENT:
            caveats.append(
                f"The features explain only {agreement:.0%} of the choices in '{column}'. If the "
                "rest follow something that matters, today's policy is better than it looks here."
            )
        others = audience.experiment_features
        replayed = impute_labels(audience.sample, arm[audience.sampled], others)
        return cls(column, torch.tensor(arm), torch.tensor(replayed), caveats)


def recommend(
    campaign: Campaign,
    plan: Plan,
    figures: AllocationFigures,
    margin: Margin | None,
    policy: CurrentPolicy | None = None,
) -> Recommendation:
    run, units, profit = campaign.run, figures.units, figures.profit
    gain = figures.gain_over_untargeted
    if policy:
        gain = _gain_over_current(campaign.planner, plan, policy)
        if run.outcome.kind == "yes-no":
            gain = clipped(gain, -figures.rows, figures.rows)
    call, cause = call_of(gain, profit, any(x.level == "alarm" for x in figures.notices))
    if units.counts_people:
        cause = "no-prices"
    elif cause == "uncovered" and run.record.basis != "experiment":
        cause = "provisional" if run.record.is_provisional else "no-experiment"
    elif cause == "uncovered" and not run.has_rows:
        cause = "without-rows"
    people_to_test = None
    if call == "test-first" and run.is_measured and profit and margin:
        if cause == "unsure-to-pay":
            revenue_to_find = _effect_to_find(profit) / margin.worth
        else:
            revenue_to_find = _effect_to_find(gain)
        if revenue_to_find > 0:
            per_customer = revenue_to_find / figures.rows
            people_to_test = people_per_arm(float(run.evidence.residuals.var()), per_customer)
    carried = run.record.carried_notices
    return Recommendation(
        call=call,
        cause=cause,
        revenue=units.outcome,
        people=figures.rows,
        current=policy.column if policy else None,
        spend=figures.spend,
        extra_revenue=figures.extra_revenue,
        profit=profit,
        gain=gain,
        people_to_test=people_to_test,
        log_overlap=None,
        caveats=policy.caveats if policy else [],
        lower_is_better=units.lower_is_better,
        counts_people=units.counts_people,
        notices=[x for x in figures.notices if x.level != "info" or x in carried],
    )


def _agreement(features: np.ndarray, arm: np.ndarray) -> float:
    """The share of half the people's offers that is imputed rightly from the other half."""
    if len(arm) < 2:
        return 1.0
    return float(np.mean(impute_labels(features[::2], arm[::2], features[1::2]) == arm[1::2]))


def _effect_to_find(in_doubt: Interval) -> float:
    """A test should find the estimate or, if that is tiny, half of what is still possible."""
    return max(abs(in_doubt.estimate), (in_doubt.high or 0) / 2)


def log_overlap(run: UpliftRun, audience: Audience, plan: Plan) -> float | None:
    propensities = run.model.log_propensities(torch.tensor(audience.sample))
    if propensities is None:
        return None
    of_choices = pick(propensities.T, plan.arm[audience.sampled])
    return float((of_choices >= _LEAST_PROPENSITY).double().mean())


def _gain_over_current(planner: Planner, plan: Plan, policy: CurrentPolicy) -> Interval:
    """At equal spend: a random share of people move to the cheapest or the dearest offer."""
    cost = planner.predictions.cost
    spend = plan.spend / len(cost)
    current_spend = float(under(cost, policy.arm).mean())
    prices = cost.mean(0)
    target = prices.argmin() if spend < current_spend else prices.argmax()
    reach = float(prices[target]) - current_spend
    share = round(min(max((spend - current_spend) / reach, 0), 1), 9) if reach else 0

    def at_equal_spend(arm: Tensor) -> Tensor:
        return one_hot(arm, len(prices)).double().lerp(one_hot(target, len(prices)).double(), share)

    own, replayed = at_equal_spend(policy.arm), at_equal_spend(policy.replayed)
    if not planner.is_covered:
        return Interval(float(planner.predicted_gaps(plan.arm, own).sum()))
    measured = planner.estimator.advantage(planner.replay(spend), replayed, plan.shadow_price)
    shift = planner.shift_of(plan) - planner.shift_of_fixed(own, replayed, plan.shadow_price)
    return planner.difference(measured, shift, plan.arm, own)
