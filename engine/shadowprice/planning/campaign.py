"""A run, an audience and the user's terms, solved for any budget."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from shadowprice.allocation.constrained_planner import ConstrainedPlanner, RulePrice
from shadowprice.allocation.constraints.constraint_set import SLICE, ConstraintSet, Slice
from shadowprice.allocation.constraints.prices import Repricing
from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.evaluation.power import detectable_difference, people_per_arm
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.plan import Plan
from shadowprice.allocation.solver.workers import single_threaded
from shadowprice.data.checks.shift import Shift, measure_shift
from shadowprice.data.imputation import impute_labels
from shadowprice.data.notices import Notice
from shadowprice.data.sampling import generator
from shadowprice.data.spilling import require_memory
from shadowprice.errors import InputError
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.advice import reserve_notices
from shadowprice.planning.audience import Audience
from shadowprice.planning.figures import AllocationFigures, Exploration, PlanFigures, plan_figures
from shadowprice.planning.offer_list import list_pieces
from shadowprice.planning.wording import NEW_PRICES
from shadowprice.runs.uplift_run import UpliftRun

# For each person and offer, in a plan with rules.
_BYTES_PER_CHOICE = 100


class Campaign:
    """`control_spend` is the total spend with everyone on the control."""

    def __init__(self, run: UpliftRun, audience: Audience, terms: PlanTerms | None = None) -> None:
        self.run = run
        self.audience = audience
        self.terms = terms or PlanTerms()
        self.repricing = Repricing.of(self.terms, run.offers)
        self.notices = [*audience.notices]
        experiment = None
        if run.has_rows:
            evidence, served = run.evidence, run.experiment_predictions
            shift = measure_shift(evidence.features.numpy(), audience.sample)
            if self.repricing:
                evidence = self.repricing.evidence(evidence)
                served = self.repricing.predictions(served)
            experiment = ReweightedExperiment(evidence, served, shift)
            self.notices += _describe_shift(shift, experiment.is_covering)
        knapsack = audience.knapsack
        if self.repricing:
            knapsack = knapsack.changed(self.repricing.predictions)
            self.notices.append(Notice("info", NEW_PRICES))
        self.control_spend = len(knapsack) * float(knapsack.mean_cost[0])
        self.constraints = self._constraints(self.terms.explore)
        self.planner = Planner(knapsack, experiment, self.terms.reserve)
        if self.constraints:
            groups = self.constraints.group.numpy()
            imputed = self.impute_on_experiment(groups) if experiment else torch.zeros(0)
            self.planner = ConstrainedPlanner(
                knapsack, experiment, self.constraints, imputed, self.terms.reserve
            )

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

    @cached_property
    def curve(self) -> Curve:
        return self.planner.curve()

    @cached_property
    def slopes(self) -> Band:
        return self.planner.slopes(self.curve)

    @cached_property
    def residual_variance(self) -> float:
        """Of one person's revenue, beyond what the model foresees: the noise of an experiment."""
        evidence = self.run.evidence
        return float((evidence.revenue - pick(evidence.predictions.revenue, evidence.arm)).var())

    def solve(self, budget: float, margin: Margin | None = None) -> tuple[Plan, AllocationFigures]:
        # Without rules every step is small, and threads would only get in each other's way.
        with nullcontext() if self.constraints else single_threaded():
            plan = self.planner.plan(budget)
            return plan, self._figures(plan, margin)

    def replay(self, plan: Plan) -> Tensor:
        """The same plan on the experiment's rows."""
        return self.planner.replay(plan.spend / len(self))

    def list_pieces(self, plan: Plan) -> Iterator[pa.Table]:
        return list_pieces(self.run, self.audience, self.planner.knapsack, plan, self._slice)

    def impute_on_experiment(self, labels: np.ndarray) -> Tensor:
        """From a label for each of the audience to one for each experiment row."""
        others = self.run.evidence.features.numpy()
        return torch.tensor(
            impute_labels(self.audience.sample, labels[self.audience.sampled], others)
        )

    def break_even_line(self, margin: Margin) -> Tensor:
        """The extra revenue at which each budget of the curve pays for itself."""
        return self._break_even(self.curve.spend.estimate, self.curve.counts.double(), margin)

    def slice_share(self, difference: float) -> float:
        """The slice that finds this effect per customer, of any offer, four times in five."""
        everyone = self._constraints(explore=1)
        assert everyone and everyone.slice
        n_able = (everyone.slice.arm >= 0).sum()
        n_offers = int(everyone.slice.n_eligible.max())
        needed = n_offers * people_per_arm(self.residual_variance, difference, n_offers - 1)
        if needed > n_able:
            raise InputError(
                f"Finding an effect of {difference:g} takes {needed:,} people, and only {n_able:,} "
                "can be randomised. Look for a larger effect, or use a larger audience."
            )
        return float(needed / n_able)

    @property
    def _slice(self) -> Slice | None:
        return self.constraints.slice if self.constraints else None

    def _constraints(self, explore: float) -> ConstraintSet | None:
        if not (self.terms.rules or explore):
            return None
        record = self.run.record
        require_memory(
            _BYTES_PER_CHOICE * len(self) * len(record.labels),
            f"A plan with rules or a slice for {len(self):,} people",
            "Go without them, split the audience, or use a larger machine.",
        )
        # Each cycle learns from another experiment, and so randomises other people.
        rng = generator(f"slice {record.experiment.sha256}", record.settings.seed)
        return ConstraintSet.of(
            self.terms.parsed_rules, record.labels, self.audience.table, len(self), explore, rng
        )

    def _figures(self, plan: Plan, margin: Margin | None) -> AllocationFigures:
        held = reserve_notices(plan, self.planner.reserve, is_automatic=self.terms.reserve is None)
        figures = plan_figures(self.run, self.planner, plan, [*self.notices, *held])
        rules = []
        if isinstance(self.planner, ConstrainedPlanner) and self.run.predicts_revenue:
            rules = self.planner.rule_prices(plan)
        return AllocationFigures(
            **vars(figures),
            rows=len(self),
            held_back=plan.held_back,
            profit=self._profit(plan, figures, margin) if margin else None,
            rules=[rule for rule in rules if rule.rule != SLICE],
            outcomes=self._other_outcomes(plan),
            exploration=self._exploration(rules),
            advice=None,
        )

    def _break_even(self, spend: Tensor, counts: Tensor, margin: Margin) -> Tensor:
        added = torch.zeros_like(spend)
        if self.repricing:
            if margin.revenue_is == "net" and (self.terms.arm_cost or self.terms.cost_share):
                raise InputError(
                    "Revenue has the old cost taken off, so a new price or share leaves profit "
                    "unclear. Use --extra-cost, or train on revenue before the discount."
                )
            added = counts @ (self.repricing.added - self.repricing.added[0])
        return margin.break_even(spend - self.control_spend, added)

    def _profit(self, plan: Plan, figures: PlanFigures, margin: Margin) -> Interval:
        spend = torch.tensor(figures.spend.estimate, dtype=torch.float64)
        needed = float(self._break_even(spend, plan.totals.counts.double(), margin))
        correlation = self.estimator.error_correlation(self.replay(plan)) if self.is_covered else 0
        return margin.profit(figures.extra_revenue, figures.spend, needed, correlation)

    def _other_outcomes(self, plan: Plan) -> dict[str, Interval]:
        if not self.is_covered or (others := self.run.evidence.others) is None:
            return {}
        replayed = self.replay(plan)
        return {
            name: self.estimator.other_outcome(observed, replayed).interval(len(self))
            for name, observed in zip(self.run.roles.outcomes, others.T, strict=True)
        }

    def _exploration(self, rules: list[RulePrice]) -> Exploration | None:
        drawn = self._slice
        if drawn is None or (drawn.arm < 0).all() or not self.run.has_rows:
            return None
        people = int((drawn.arm >= 0).sum())
        n_offers = int(drawn.n_eligible.max())
        detects = detectable_difference(self.residual_variance, people / n_offers, n_offers - 1)
        lost = next((x.revenue_lost for x in rules if x.rule == SLICE), None)
        return Exploration(people, detects, lost)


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
