"""Save plans under a name, and compare them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.interval import PAIRED_CRITICAL_VALUE, Interval
from shadowprice.allocation.evaluation.policy_value import under
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.errors import InputError
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.review import Today, judge
from shadowprice.runs.records import DataFile
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.uplift_run import UpliftRun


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


@dataclass(frozen=True)
class ScenarioComparison(Summarised):
    plans: dict[str, ScenarioTotals]
    notices: list[Notice]


class _Entry(NamedTuple):
    """`terms` are each experiment row's cost and extra revenue under the plan."""

    arm: Tensor
    terms: tuple[Tensor, Tensor]
    totals: tuple[Interval, Interval]
    profit: Interval | None
    shift: float


def scenario_of(plan: Allocation, current: str | None) -> Scenario:
    campaign, table = plan.campaign, plan.campaign.audience.table
    return Scenario(
        trained=campaign.run.record.created,
        audience=DataFile.of(table) if table else None,
        budget=plan.budget,
        terms=campaign.terms,
        margin=plan.margin,
        judgement=judge(plan, current),
    )


def compare_saved(
    run: UpliftRun, audience: Audience, saved: Mapping[str, Scenario], current: str | None
) -> ScenarioComparison:
    if len(saved) + bool(current) < 2:
        raise InputError("Give two scenarios, or one and the column of today's offers (--current).")
    base, entries = Campaign(run, audience), {}
    notices, valuer, size = [*base.notices], base.planner.valuer, len(base)

    def total(terms: Tensor, estimate: float) -> Interval:
        variance = size**2 * float(valuer.measure(terms).variance)
        found = Interval.around(estimate, variance, PAIRED_CRITICAL_VALUE)
        return found if base.planner.is_covered else Interval(estimate)

    if current:
        today = Today.of(base, current)
        cost, extra = under(valuer.cost, today.replayed), under(valuer.extra, today.replayed)
        over = under(valuer.overspend, today.replayed)
        spend = float(under(audience.predictions.cost, today.arm).sum() + size * valuer.mean(over))
        shift = base.planner.shift_of_fixed(today.arm, today.replayed)
        nobody = torch.zeros_like(today.arm)
        totals = (
            total(over, spend),
            base.planner.difference(valuer.measure(extra), shift, today.arm, nobody),
        )
        entries[f"Today ({current})"] = _Entry(today.arm, (cost, extra), totals, None, shift)
        notices += [Notice("warning", text) for text in today.caveats]
    for name, scenario in saved.items():
        plan = Campaign(run, audience, scenario.terms).allocate(scenario.budget, scenario.margin)
        planner = plan.campaign.planner
        replayed = planner.replay(plan.plan.spend / size)
        terms = under(planner.valuer.cost, replayed), under(planner.valuer.extra, replayed)
        entries[name] = _Entry(
            plan.plan.arm,
            terms,
            (plan.spend, plan.extra_revenue),
            plan.profit,
            planner.shift_of(plan.plan),
        )
        same_people = (scenario.audience and scenario.audience.sha256) == (
            audience.table and audience.table.fingerprint
        )
        if scenario.trained != run.record.created or not same_people:
            text = (
                f"'{name}' was saved for another run or audience, and is planned again for these."
            )
            notices.append(Notice("info", text))

    first, labels = next(iter(entries.values())), run.record.labels

    def standing(entry: _Entry) -> ScenarioTotals:
        is_certain = all(x.totals[0].low == x.totals[0].high for x in (entry, first))
        gap = entry.totals[0].estimate - first.totals[0].estimate
        is_certain = is_certain or entry.arm.equal(first.arm)
        spend = total((entry.terms[0] - first.terms[0]) * (not is_certain), gap)
        measured = valuer.measure(entry.terms[1] - first.terms[1])
        revenue = base.planner.difference(measured, entry.shift - first.shift, entry.arm, first.arm)
        cells = torch.bincount(first.arm * len(labels) + entry.arm, minlength=len(labels) ** 2)
        moves = pd.DataFrame(cells.view(len(labels), -1).numpy(), labels, labels).to_dict("index")
        return ScenarioTotals(*entry.totals, entry.profit, spend, revenue, moves)

    return ScenarioComparison({name: standing(entry) for name, entry in entries.items()}, notices)
