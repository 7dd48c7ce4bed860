"""Turn a budget into a list of who gets which offer."""

import os
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shadowprice.allocation.frontier import Plan, pick
from shadowprice.allocation.interval import Interval, Verdict, verdict_of
from shadowprice.allocation.planner import Curve, Planner
from shadowprice.api.loading import RunSource, load_as
from shadowprice.api.predicting import Audience
from shadowprice.data.notices import Notice
from shadowprice.data.reading import Source, read_table
from shadowprice.data.shift import Shift, measure_shift
from shadowprice.data.writing import check_output, write_table
from shadowprice.reports.wording import amount, verdict_sentence
from shadowprice.runs.uplift_run import Run


@dataclass(frozen=True)
class Finding:
    """What the experiment says about a plan.

    `shadow_price` is the model's opinion of what one more unit of budget earns, and
    `marginal_return` the experiment's measurement of it. `gain_from_log` compares the plan with
    one learnt from the experiment alone.
    """

    budget: float
    shadow_price: float
    mix: dict[str, int]
    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    marginal_return: Interval | None
    gain_from_log: Interval | None
    verdict: Verdict
    explanation: str
    notices: list[Notice]

    def summary(self) -> dict[str, Any]:
        """The figures as plain data, as `--json` prints them."""
        return asdict(self)


@dataclass(frozen=True)
class Allocation(Finding):
    """Totals over the audience, and in `table` the list itself."""

    rows: int
    table: pd.DataFrame = field(repr=False)

    def summary(self) -> dict[str, Any]:
        figures = Finding(**{field.name: getattr(self, field.name) for field in fields(Finding)})
        return {"rows": self.rows, **figures.summary()}


class Campaign:
    """A run and an audience, solved once for every budget."""

    def __init__(self, run: Run, audience: Audience) -> None:
        self.run, self.audience = run, audience
        shift = measure_shift(run.evidence.features.numpy(), audience.features)
        self.planner = Planner(
            audience.predictions, run.experiment_predictions, run.evidence, shift
        )
        self.notices = audience.notices + _describe_shift(shift, self.planner.is_covered)

    @cached_property
    def curve(self) -> Curve:
        return self.planner.curve()

    def allocate(self, budget: float) -> Allocation:
        plan = self.planner.frontier.plan(budget)
        predictions, offers = self.audience.predictions, self.run.record.blueprint.offers
        labels = [offer.label if offer.stored_as is None else offer.stored_as for offer in offers]
        table = pd.DataFrame(
            {
                self.audience.ids.name: self.audience.ids,
                "treatment": pd.Index(labels).take(plan.arm.numpy()),
                "expected_revenue": pick(predictions.revenue, plan.arm).numpy(),
                "expected_cost": pick(predictions.cost, plan.arm).numpy(),
            }
        )
        if not self.run.record.predicts_revenue:
            table["expected_revenue"] = float("nan")
        finding = describe_plan(self.run, self.planner, plan, self.notices)
        return Allocation(**vars(finding), rows=len(table), table=table)


def allocate(
    run: RunSource,
    people: Source,
    budget: float,
    *,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> Allocation:
    """The best plan whose whole spend on `people` fits `budget`. The list is saved to `out`."""
    if out:
        check_output(Path(out), people)
    run = load_as(Run, run)
    allocation = Campaign(run, Audience.of_table(run, read_table(people, encoding))).allocate(
        budget
    )
    if out:
        write_table(allocation.table, Path(out))
    return allocation


def describe_plan(
    run: Run, planner: Planner, plan: Plan, notices: list[Notice], a_head: bool = False
) -> Finding:
    """Totals over the planner's people or, with `a_head`, means in the population behind them."""
    record, appraisal = run.record, planner.appraise(plan, a_head)
    alarms = [notice for notice in record.notices if notice.level == "alarm"]
    gain = appraisal.gain_over_untargeted
    verdict = "no-evidence" if alarms else verdict_of(gain)
    counts = plan.arm.bincount(minlength=len(record.labels)).tolist()
    per = len(plan.arm) if a_head else 1
    return Finding(
        budget=plan.budget / per,
        shadow_price=plan.shadow_price,
        mix=dict(zip(record.labels, counts, strict=True)),
        **vars(appraisal),
        verdict=verdict,
        explanation=verdict_sentence(verdict, gain, record.roles.revenue, bool(alarms)),
        notices=[*alarms, *notices, *_explain_leftover(plan, per)],
    )


def _explain_leftover(plan: Plan, per: int) -> list[Notice]:
    left = plan.budget - plan.spend
    if left <= 0.01 * abs(plan.budget):
        return []
    reason = (
        "no further useful offer fits into it"
        if plan.shadow_price
        else "every offer that is predicted to add revenue is already funded"
    )
    return [Notice("info", f"{amount(left / per)} of the budget is left, because {reason}.")]


def _describe_shift(shift: Shift, is_covered: bool) -> list[Notice]:
    if not is_covered:
        text = (
            f"The experiment held almost nobody like {shift.uncovered:.0%} of this audience, so "
            "the totals are the model's predictions and no interval is claimed."
        )
        return [Notice("warning", text)]
    if shift.weights is None:
        return []
    text = (
        "This audience differs from the experiment's people, so the totals are reweighted to it. "
        f"That is like having {shift.effective_share:.0%} of the experiment's rows."
    )
    return [Notice("info", text)]
