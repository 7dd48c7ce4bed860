"""A run, an audience and the user's terms, solved for any budget."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cached_property

import pyarrow as pa
import torch
from torch import Tensor

from shadowprice.allocation.cluster_planner import ClusterPlanner
from shadowprice.allocation.constrained_planner import ConstrainedPlanner
from shadowprice.allocation.constraints.constraint_set import SLICE, ConstraintSet
from shadowprice.allocation.constraints.slices import Slice
from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.plan import Plan
from shadowprice.allocation.solver.workers import single_threaded
from shadowprice.data.checks.scores import misjoined
from shadowprice.data.checks.shift import Shift
from shadowprice.data.imputation import impute_groups
from shadowprice.data.notices import Notice, negative_prices
from shadowprice.errors import quoted
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.advice import reserve_notices
from shadowprice.planning.audience import Audience
from shadowprice.planning.figures import AllocationFigures, PlanFigures, plan_figures
from shadowprice.planning.offer_list import list_pieces
from shadowprice.planning.prices import repricing_for
from shadowprice.planning.profits import Profits
from shadowprice.planning.send import Send
from shadowprice.planning.wording import NEW_PRICES
from shadowprice.runs.uplift_run import UpliftRun

_MISJOINED = (
    "In this audience, {} no longer follows the features as it did in the experiment, so no "
    "interval is claimed. Check that each score is on the right person's row, with the right sign."
)


class Campaign:
    """`control_spend` is the total spend with everyone on the control."""

    def __init__(self, run: UpliftRun, audience: Audience, terms: PlanTerms | None = None) -> None:
        self.run = run
        self.audience = audience
        self.terms = terms or PlanTerms()
        self.repricing = repricing_for(run, audience, self.terms)
        self.notices = [*audience.notices]
        experiment = None
        if run.has_rows:
            evidence, served = run.evidence, run.experiment_predictions
            shift = audience.shift
            if self.repricing:
                evidence = self.repricing.evidence(evidence)
                served = self.repricing.on_experiment(served)
            experiment = ReweightedExperiment(evidence, served, shift)
            if not audience.drift.is_measurable or run.record.is_provisional:
                experiment.is_covering = False
            elif strays := misjoined(run.encoder, audience.experiment_features, audience.sample):
                experiment.is_covering = False
                self.notices.append(Notice("alarm", _MISJOINED.format(quoted(strays))))
            elif not evidence.is_thin.any():
                self.notices += _describe_shift(shift, experiment.is_covering)
        knapsack = audience.knapsack
        if self.repricing:
            knapsack = self.repricing.knapsack(knapsack)
            prices = dict(zip(run.labels, knapsack.mean_cost.tolist(), strict=True))
            self.notices += [Notice("info", NEW_PRICES), *negative_prices(prices)]
        self.control_spend = len(knapsack) * float(knapsack.mean_cost[0])
        self.send = Send(run, audience, self.terms)
        self.constraints = self.send.constraints(self.terms.explore)
        self.planner = Planner(knapsack, experiment, self.terms.reserve)
        if self.constraints:
            self.notices += self.constraints.notices
            imputed = self._experiment_groups(self.constraints) if experiment else torch.zeros(0)
            parts = knapsack, experiment, self.constraints, imputed, self.terms.reserve
            if column := self.terms.cluster:
                self.planner = ClusterPlanner(*parts, torch.tensor(audience.clusters(column)))
                self.planner.is_covered &= self.send.is_measurable
                self.notices += self.send.notices
            else:
                self.planner = ConstrainedPlanner(*parts)

    def __len__(self) -> int:
        return len(self.audience)

    @property
    def predictions(self) -> Predictions:
        """For the audience, at this campaign's prices."""
        return self.planner.predictions

    @property
    def estimator(self) -> PolicyValueEstimator:
        return self.planner.estimator

    @property
    def is_covered(self) -> bool:
        """Whether the experiment held people like these, so that intervals can be given."""
        return self.planner.is_covered

    @property
    def profits(self) -> Profits:
        return Profits(self.run, self.terms, self.planner, self.control_spend)

    @cached_property
    def without_rules(self) -> "Campaign":
        return Campaign(self.run, self.audience, self.terms.replace(rules=()))

    @cached_property
    def curve(self) -> Curve:
        return self.planner.curve()

    @cached_property
    def slopes(self) -> Band:
        return self.planner.slopes(self.curve)

    def solve(self, budget: float, margin: Margin | None = None) -> tuple[Plan, AllocationFigures]:
        # Without rules every step is small, and threads would only get in each other's way.
        with nullcontext() if self.constraints else single_threaded():
            plan = self.planner.plan(budget)
            return plan, self._figures(plan, margin)

    def replay(self, plan: Plan) -> Tensor:
        """The same plan on the experiment's rows."""
        return self.planner.replay(plan.spend / len(self))

    def list_pieces(
        self, plan: Plan, figures: PlanFigures, kept: Sequence[str]
    ) -> Iterator[pa.Table]:
        knapsack = self.planner.knapsack
        return list_pieces(self.audience, knapsack, plan, self.constraints, figures, kept)

    @cached_property
    def list_costs(self) -> Tensor:
        """The predicted spend at each budget of the curve, which is less the reserve."""
        budgets, reserve = self.curve.budget, self.planner.reserve
        return torch.tensor([*map(reserve.allowance, budgets.tolist())]) if reserve else budgets

    def break_even_line(self, margin: Margin) -> Tensor:
        """The extra revenue at which each budget of the curve pays for itself."""
        return self.profits.break_even(self.curve.spend.estimate, self.curve.counts, margin)

    def _experiment_groups(self, constraints: ConstraintSet) -> Tensor:
        audience, others = self.audience, self.audience.experiment_features
        group = constraints.group.numpy()[audience.sampled]
        return torch.tensor(impute_groups(audience.sample, group, constraints.traits, others))

    @property
    def _slice(self) -> Slice | None:
        return self.constraints.slice if self.constraints else None

    def _figures(self, plan: Plan, margin: Margin | None) -> AllocationFigures:
        held = reserve_notices(plan, self.planner.reserve, is_automatic=self.terms.reserve is None)
        figures = plan_figures(
            self.run, self.planner, plan, [*self.notices, *held], terms=self.terms
        )
        rules = []
        if isinstance(self.planner, ConstrainedPlanner) and self.run.predicts_revenue:
            rules = self.planner.rule_prices(plan)
        return AllocationFigures(
            **vars(figures),
            rows=len(self),
            list_cost=plan.spend,
            held_back=plan.held_back,
            profit=self.profits.of(plan, figures, margin),
            rules=[rule for rule in rules if rule.rule != SLICE],
            outcomes=self._other_outcomes(plan),
            exploration=self.send.exploration(self._slice, rules),
            advice=None,
        )

    def _other_outcomes(self, plan: Plan) -> dict[str, Interval]:
        if not self.is_covered or (others := self.run.evidence.others) is None:
            return {}
        replayed = self.replay(plan)
        return {
            name: self.estimator.other_outcome(observed, replayed).interval(len(self))
            for name, observed in zip(self.run.roles.outcomes, others.T, strict=True)
        }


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
