"""The plan that `allocate` returns: its figures, its list, and what can be asked of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import pandas as pd
import pyarrow as pa
from torch import Tensor

from shadowprice.allocation.evaluation.curve import Curve
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.recommendation import Call, Recommendation
from shadowprice.allocation.goals import Goal
from shadowprice.allocation.solver.plan import Plan
from shadowprice.data.notices import Notice
from shadowprice.data.spilling import kept
from shadowprice.errors import InputError
from shadowprice.options.planning import AllocateOptions, PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.bounds import Bounds
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.explanation import Explanation, explain_plan
from shadowprice.planning.figures import AllocationFigures, units_of
from shadowprice.planning.goal_search import plan_for_goal
from shadowprice.planning.offer_list import COLUMNS, SLICE_COLUMNS
from shadowprice.planning.review import CurrentPolicy, log_overlap, recommend
from shadowprice.planning.rules_effect import RulesEffect, rules_effect
from shadowprice.planning.sensitivity import Sensitivity, sensitivity_of
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun
from shadowprice.viewable import Viewable


@dataclass(frozen=True, repr=False)
class Allocation(Viewable, AllocationFigures):
    """A plan's figures, and in `table` the list itself.

    `recommendation` is against no targeting; `recommend` gives its reasons.
    """

    recommendation: Call
    rules_effect: RulesEffect | None
    sensitivity: Sensitivity | None
    margin: Margin | None = field(repr=False)
    _campaign: Campaign = field(repr=False)
    _plan: Plan = field(repr=False)
    _review: Recommendation = field(repr=False)
    _kept: Sequence[str] = field(default=(), repr=False)

    @classmethod
    def at_budget(cls, campaign: Campaign, budget: float, margin: Margin | None = None) -> Self:
        return cls._of(campaign, *campaign.solve(budget, margin), margin)

    @classmethod
    def for_goal(cls, campaign: Campaign, goal: Goal, margin: Margin | None = None) -> Self:
        if goal.aim == "profit" and not campaign.profits.usable(margin):
            missing = units_of(campaign.run, campaign.terms).missing
            raise InputError(f"The most profitable budget cannot be found. {missing}")
        return cls._of(campaign, *plan_for_goal(campaign, goal, margin), margin)

    @classmethod
    def _of(
        cls, campaign: Campaign, plan: Plan, figures: AllocationFigures, margin: Margin | None
    ) -> Self:
        margin = campaign.profits.usable(margin)
        figures = Bounds(campaign.run, campaign.repricing).allocation(figures, margin)
        if sensitivity := sensitivity_of(campaign, plan, figures, margin):
            doubt = Notice("warning", sensitivity.explanation)
            figures = replace(figures, notices=[*figures.notices, doubt])
        review = recommend(campaign, plan, figures, margin)
        return cls(
            **vars(figures),
            recommendation=review.call,
            rules_effect=rules_effect(campaign, plan, figures.budget),
            sensitivity=sensitivity,
            margin=margin,
            _campaign=campaign,
            _plan=plan,
            _review=review,
        )

    @property
    def figures(self) -> AllocationFigures:
        """Without the run and the audience."""
        return AllocationFigures(
            **{x.name: getattr(self, x.name) for x in fields(AllocationFigures)}
        )

    @property
    def run(self) -> UpliftRun:
        return self._campaign.run

    @property
    def run_record(self) -> UpliftRecord:
        return self.run.record

    @property
    def audience(self) -> Audience:
        return self._campaign.audience

    @property
    def audience_file(self) -> DataFile | None:
        """None for the experiment's own people."""
        return DataFile.of(self.audience.people.rows) if self.audience.people else None

    @property
    def terms(self) -> PlanTerms:
        return self._campaign.terms

    @property
    def arm(self) -> Tensor:
        """Each person's offer, as its place in `mix`."""
        return self._plan.arm

    @property
    def curve(self) -> Curve:
        """The totals at every other budget, on the same terms."""
        return Bounds(self.run, self._campaign.repricing).curve(self._campaign.curve)

    def budget_curve(self) -> pd.DataFrame:
        """`curve` as a table. `low` and `high` are blank where no interval is claimed."""
        curve = self.curve
        low, estimate, high = (x.numpy() for x in curve.extra_revenue.edges)
        is_claimed = curve.extra_revenue.margin is not None
        columns = {
            "budget": curve.budget,
            "extra_revenue": estimate,
            "low": low if is_claimed else math.nan,
            "high": high if is_claimed else math.nan,
            "untargeted": curve.untargeted,
            "spend": curve.spend.estimate,
            "shadow_price": curve.shadow_price,
        }
        return pd.DataFrame(columns)

    @property
    def break_even_line(self) -> Tensor | None:
        return self._campaign.break_even_line(self.margin) if self.margin else None

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._as_frame(self.cells())

    def keeping(self, columns: Sequence[str]) -> Self:
        """With these columns of the audience on the list."""
        people = self.audience.people
        ours = (*COLUMNS, *(SLICE_COLUMNS if self.terms.explore else ()))
        return replace(self, _kept=people.own_columns(columns, ours)) if people else self

    def cells(self) -> pa.Table:
        """The list as an Arrow table, which need not fit in memory."""
        parts = kept(self._campaign.list_pieces(self._plan, self, self._kept))
        return pa.concat_tables(parts, promote_options="permissive")

    def head(self, n_rows: int) -> pd.DataFrame:
        first = next(self._campaign.list_pieces(self._plan, self, self._kept))
        return self._as_frame(first.slice(0, n_rows))

    def _as_frame(self, cells: pa.Table) -> pd.DataFrame:
        people = self.audience.people
        return people.as_frame(cells, self._kept) if people else cells.to_pandas()

    def explain(self, by: str | None = None) -> Explanation:
        return explain_plan(self._campaign, self._plan, by)

    def recommend(self, current: str | None = None) -> Recommendation:
        """Against the policy in the audience's column `current`, or else against no targeting."""
        policy = CurrentPolicy.of(self._campaign, current) if current else None
        overlap = log_overlap(self.run, self.audience, self._plan)
        return replace(self.against(policy), log_overlap=overlap)

    def against(self, policy: CurrentPolicy | None) -> Recommendation:
        """As `recommend`, less its slow parts: reading the policy, and scoring the log."""
        if policy is None:
            return self._review
        return recommend(self._campaign, self._plan, self.figures, self.margin, policy)


def plan_for(run: UpliftRun, audience: Audience, options: AllocateOptions) -> Allocation:
    terms = PlanTerms.among(options)
    margin = None if units_of(run, terms).counts_people else Margin.of(options, run.outcome)
    campaign = Campaign(run, audience, terms)
    if options.detect is not None:
        terms = campaign.terms.replace(explore=campaign.send.slice_share(options.detect))
        campaign = Campaign(run, audience, terms)
    if options.budget is None:
        return Allocation.for_goal(campaign, Goal.of(options), margin).keeping(options.keep)
    return Allocation.at_budget(campaign, options.budget, margin).keeping(options.keep)
