"""What is reported about a plan."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from shadowprice.allocation.constrained_planner import ConstrainedPlanner, RulePrice
from shadowprice.allocation.evaluation.interval import Interval, Verdict, verdict_of
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.goals import Advice
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.io.spilling import kept
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.planning.audience import as_frame
from shadowprice.planning.offer_list import list_pieces
from shadowprice.planning.wording import NO_ROWS, amount, verdict_sentence
from shadowprice.runs.uplift_run import UpliftRun

if TYPE_CHECKING:
    from shadowprice.planning.campaign import Campaign


@dataclass(frozen=True)
class PlanFigures(Summarised):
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


@dataclass(frozen=True)
class Exploration:
    """The randomised slice: the effect a head that it finds four times in five, and its price."""

    people: int
    detects: float
    revenue_lost: float | None


@dataclass(frozen=True)
class Allocation(PlanFigures):
    """Totals over the audience, and in `table` the list itself.

    `profit` and `outcomes` are what the plan adds, against giving everyone the control.
    """

    rows: int
    profit: Interval | None
    rules: list[RulePrice]
    outcomes: dict[str, Interval]
    exploration: Exploration | None
    advice: Advice | None
    campaign: "Campaign" = field(repr=False)
    plan: Plan = field(repr=False)
    margin: Margin | None = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        return as_frame(self.cells())

    def cells(self) -> pa.Table:
        """The list as an Arrow table, which need not fit in memory."""
        parts = kept(list_pieces(self.campaign, self.plan))
        return pa.concat_tables(parts, promote_options="permissive")

    def head(self, n_rows: int) -> pd.DataFrame:
        return as_frame(next(list_pieces(self.campaign, self.plan)).slice(0, n_rows))


def describe_plan(
    run: UpliftRun, planner: Planner, plan: Plan, notices: list[Notice], a_head: bool = False
) -> PlanFigures:
    """Totals over the planner's people or, with `a_head`, means in the population behind them."""
    record, appraisal = run.record, planner.appraise(plan, a_head)
    alarms = [notice for notice in record.notices if notice.level == "alarm"]
    gain = appraisal.gain_over_untargeted
    verdict = "no-evidence" if alarms else verdict_of(gain)
    counts = plan.tally.counts.tolist()
    per = sum(counts) if a_head else 1
    explanation = verdict_sentence(verdict, gain, record.roles.revenue, bool(alarms))
    return PlanFigures(
        budget=plan.budget / per,
        shadow_price=plan.shadow_price,
        mix=dict(zip(record.labels, counts, strict=True)),
        **vars(appraisal),
        verdict=verdict,
        explanation=explanation if run.has_rows or alarms else NO_ROWS,
        notices=[
            *alarms,
            *notices,
            *_explain_leftover(plan, per, isinstance(planner, ConstrainedPlanner)),
        ],
    )


def _explain_leftover(plan: Plan, per: int, has_rules: bool) -> list[Notice]:
    left = plan.budget - plan.spend
    if left <= 0.01 * abs(plan.budget):
        return []
    reason = (
        "no further useful offer fits into it"
        if plan.shadow_price
        else "every offer that is predicted to add revenue is already funded"
    )
    reason += ", as far as the rules allow" * has_rules
    return [Notice("info", f"{amount(left / per)} of the budget is left, because {reason}.")]
