"""Save plans under a name, and compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.allocation.evaluation.recommendation import Recommendation
from shadowprice.allocation.planner import Planner
from shadowprice.data.keys import ROW
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.audience import AudienceOptions
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.audience import Audience
from shadowprice.planning.bounds import Bounds, clipped
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.doses import at_doses
from shadowprice.planning.figures import units_of
from shadowprice.planning.review import CurrentPolicy
from shadowprice.planning.wording import Units
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.viewable import Viewable


@dataclass(frozen=True)
class ScenarioTotals:
    """One plan's totals. The changes are paired, from the first plan; so are the `moves`.

    `moves[a][b]` people get offer a in the first plan and offer b in this one.
    """

    spend: Interval
    extra_revenue: Interval
    profit: Interval | None
    spend_change: Interval
    revenue_change: Interval
    moves: dict[str, dict[str, int]]


@dataclass(frozen=True, repr=False)
class ScenarioComparison(Viewable, Summarised):
    plans: dict[str, ScenarioTotals]
    notices: list[Notice]
    units: Units


class _Policy(NamedTuple):
    """`row_cost` and `row_extra` are each experiment row's scores under it."""

    arm: Tensor
    row_cost: Tensor
    row_extra: Tensor
    shift: float
    spend: Interval
    extra_revenue: Interval
    profit: Interval | None


def scenario_of(plan: Allocation, recommendation: Recommendation) -> Scenario:
    return Scenario(
        mix=plan.mix,
        trained=plan.run_record.created,
        audience=plan.audience_file,
        id=plan.audience.people.key if plan.audience.people else None,
        repeats=plan.audience.repeats,
        suppressed=[file for file, _ in plan.audience.suppressed],
        budget=plan.budget,
        terms=plan.terms,
        margin=plan.margin,
        recommendation=recommendation,
    )


def audience_of(
    run: UpliftRun,
    table: Table,
    options: AudienceOptions,
    encoding: str | None,
    saved: Sequence[Scenario],
) -> Audience:
    """What the options leave unsaid about who is who is as it was saved."""
    for scenario in saved:
        is_held = table.has(scenario.id) or scenario.id == ROW
        options = options.replace(
            id=options.id or (scenario.id if is_held else None),
            repeats=options.repeats or scenario.repeats,
        )
    if saved:
        run = at_doses(run, saved[0].terms.doses)
    return Audience.of_table(run, table, options, encoding)


def compare_saved(
    run: UpliftRun, audience: Audience, saved: Mapping[str, Scenario], current: str | None
) -> ScenarioComparison:
    if len(saved) + bool(current) < 2:
        raise InputError("Give two scenarios, or one and the column of today's offers (--current).")
    if len({frozenset(x.terms.doses) for x in saved.values()}) > 1:
        raise InputError("These plans choose among different amounts. Compare plans of one kind.")
    units, *others = {units_of(run, scenario.terms) for scenario in saved.values()}
    if others:
        raise InputError(
            "Some of these budgets count people, and some money. Compare plans of one kind."
        )
    # Today's offers cost what they did in the experiment, if they had prices there.
    prices = next(iter(saved.values())).terms.replace(rules=(), explore=0)
    base = Campaign(run, audience, prices if run.roles.counts_people else None)
    notices = [*run.record.carried_notices, *base.notices]
    policies = {}
    if current:
        policy = CurrentPolicy.of(base, current)
        policies[f"Today ({current})"] = _measure_current(base, policy)
        notices += [Notice("warning", text) for text in policy.caveats]
    fingerprint = audience.people.rows.fingerprint if audience.people else None
    for name, scenario in saved.items():
        scenario.require_suppression(file for file, _ in audience.suppressed)
        policies[name] = _measure_saved(Campaign(run, audience, scenario.terms), scenario)
        if scenario.margin and not policies[name].profit:
            notices.append(Notice("warning", f"'{name}': {units.missing}"))
        saved_for = scenario.audience.sha256 if scenario.audience else None
        if scenario.trained != run.record.created or saved_for != fingerprint:
            text = (
                f"'{name}' was saved for another run or audience, and is planned again for these."
            )
            notices.append(Notice("info", text))
    first = next(iter(policies.values()))
    plans = {name: _compare(base, x, first) for name, x in policies.items()}
    return ScenarioComparison(plans, list(dict.fromkeys(notices)), units)


def _measure_current(campaign: Campaign, policy: CurrentPolicy) -> _Policy:
    if not campaign.is_covered:
        totals = campaign.planner.knapsack.totals(policy.arm)
        return _predicted(policy.arm, Interval(float(totals.spend)), Interval(float(totals.extra)))
    planner, estimator = campaign.planner, campaign.estimator
    row_extra = under(estimator.extra, policy.replayed)
    row_overspend = under(estimator.overspend, policy.replayed)
    predicted_spend = under(planner.predictions.cost, policy.arm).sum()
    spend = float(predicted_spend + len(policy.arm) * estimator.mean(row_overspend))
    shift = planner.shift_of_fixed(policy.arm, policy.replayed)
    control = torch.zeros_like(policy.arm)
    extra = planner.difference(estimator.measure(row_extra), shift, policy.arm, control)
    bounds = Bounds(campaign.run, campaign.repricing)
    counts = policy.arm.bincount(minlength=len(campaign.run.labels))
    return _Policy(
        arm=policy.arm,
        row_cost=under(estimator.cost, policy.replayed),
        row_extra=row_extra,
        shift=shift,
        spend=clipped(_spend_interval(planner, spend, row_overspend), *bounds.spend(counts)),
        extra_revenue=clipped(extra, *bounds.gain(counts)),
        profit=None,
    )


def _measure_saved(campaign: Campaign, scenario: Scenario) -> _Policy:
    plan, figures = campaign.solve(scenario.budget, scenario.margin)
    figures = Bounds(campaign.run, campaign.repricing).allocation(figures, scenario.margin)
    if not campaign.is_covered:
        return _predicted(plan.arm, figures.spend, figures.extra_revenue, figures.profit)
    replayed = campaign.replay(plan)
    return _Policy(
        arm=plan.arm,
        row_cost=under(campaign.estimator.cost, replayed),
        row_extra=under(campaign.estimator.extra, replayed),
        shift=campaign.planner.shift_of(plan),
        spend=figures.spend,
        extra_revenue=figures.extra_revenue,
        profit=figures.profit,
    )


def _predicted(
    arm: Tensor, spend: Interval, extra: Interval, profit: Interval | None = None
) -> _Policy:
    return _Policy(arm, torch.zeros(0), torch.zeros(0), 0, spend, extra, profit)


def _compare(base: Campaign, policy: _Policy, first: _Policy) -> ScenarioTotals:
    planner, labels = base.planner, base.run.labels
    spend_change = Interval(policy.spend.estimate - first.spend.estimate)
    revenue_change = Interval(policy.extra_revenue.estimate - first.extra_revenue.estimate)
    if policy.spend.low is not None and first.spend.low is not None:
        row_gaps = policy.row_cost - first.row_cost
        are_spends_known = all(x.spend.low == x.spend.high for x in (policy, first))
        if are_spends_known or policy.arm.equal(first.arm):
            row_gaps = torch.zeros_like(row_gaps)
        measured = planner.estimator.measure(policy.row_extra - first.row_extra)
        change = planner.difference(measured, policy.shift - first.shift, policy.arm, first.arm)
        spend_change = _spend_interval(planner, spend_change.estimate, row_gaps)
        revenue_change = clipped(change, *Bounds(base.run).change(policy.arm, first.arm))
    cells = torch.bincount(first.arm * len(labels) + policy.arm, minlength=len(labels) ** 2)
    return ScenarioTotals(
        spend=policy.spend,
        extra_revenue=policy.extra_revenue,
        profit=policy.profit,
        spend_change=spend_change,
        revenue_change=revenue_change,
        moves=pd.DataFrame(cells.view(len(labels), -1).numpy(), labels, labels).to_dict("index"),
    )


def _spend_interval(planner: Planner, total: float, row_errors: Tensor) -> Interval:
    if not planner.is_covered:
        return Interval(total)
    error = planner.estimator.measure(row_errors)._replace(mean=torch.zeros(()))
    return error.interval(len(planner.knapsack), total, is_paired=True)
