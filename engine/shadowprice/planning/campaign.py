"""A run, an audience and the user's terms, solved for any budget or goal."""

from bisect import bisect_left
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.constrained_planner import ConstrainedPlanner, RulePrice
from shadowprice.allocation.constraints.constraint_set import SLICE, ConstraintSet
from shadowprice.allocation.constraints.prices import Repricing
from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.power import detectable_difference, people_per_arm
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.goals import Goal, achieved, advise
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.plan import Plan
from shadowprice.allocation.solver.workers import single_threaded
from shadowprice.data.checks.shift import Shift, measure_shift
from shadowprice.data.imputation import impute_labels
from shadowprice.data.io.spilling import require_memory
from shadowprice.data.notices import Notice
from shadowprice.data.sampling import generator
from shadowprice.errors import InputError
from shadowprice.options.planning import AllocateOptions, PlanTerms
from shadowprice.planning.allocation import Allocation, Exploration, PlanFigures, describe_plan
from shadowprice.planning.audience import Audience
from shadowprice.planning.wording import NEW_PRICES, advice_sentence
from shadowprice.runs.uplift_run import UpliftRun

_STEPS_TO_A_GOAL = (2, 8, 32, 128)
_BYTES_A_RULED_CHOICE = 100


class Campaign:
    def __init__(self, run: UpliftRun, audience: Audience, terms: PlanTerms | None = None) -> None:
        self.run, self.audience, self.terms = run, audience, terms or PlanTerms()
        self.repricing = Repricing.of(self.terms, run.record.blueprint.offers)
        knapsack, self.notices, trial = audience.knapsack, [*audience.notices], None
        if run.has_rows:
            evidence, typical = run.evidence, run.experiment_predictions
            shift = measure_shift(evidence.features.numpy(), audience.sample)
            if self.repricing:
                evidence = self.repricing.evidence(evidence)
                typical = self.repricing.predictions(typical)
            trial = ReweightedExperiment(evidence, typical, shift)
            self.notices += _describe_shift(shift, trial.is_covering)
        if self.repricing:
            knapsack = knapsack.changed(self.repricing.predictions)
            self.notices.append(Notice("info", NEW_PRICES))
        self.book, self.planner = self._book(), Planner(knapsack, trial)
        if self.book:
            twins = self.on_experiment(self.book.group.numpy()) if trial else torch.zeros(0)
            self.planner = ConstrainedPlanner(knapsack, trial, self.book, twins)
        self._baseline = len(knapsack) * float(knapsack.mean_cost[0])

    def __len__(self) -> int:
        return len(self.audience)

    @cached_property
    def curve(self) -> Curve:
        return self.planner.curve()

    def on_experiment(self, labels: np.ndarray) -> Tensor:
        """From a label for each of the audience to one for each experiment row."""
        others = self.run.evidence.features.numpy()
        return torch.tensor(
            impute_labels(self.audience.sample, labels[self.audience.sampled], others)
        )

    def allocate(self, budget: float, margin: Margin | None = None) -> Allocation:
        # Without rules every step is small, and threads would only get in each other's way.
        with nullcontext() if self.book else single_threaded():
            return self._allocate(budget, margin)

    def _allocate(self, budget: float, margin: Margin | None) -> Allocation:
        planner, plan = self.planner, self.planner.plan(budget)
        finding = describe_plan(self.run, planner, plan, self.notices)
        rules = planner.rule_prices(plan) if isinstance(planner, ConstrainedPlanner) else []
        if not self.run.record.predicts_revenue:
            rules = []
        return Allocation(
            **vars(finding),
            rows=len(self),
            profit=self._profit(plan, finding, margin) if margin else None,
            rules=[rule for rule in rules if rule.rule != SLICE],
            outcomes=self._other_outcomes(plan),
            exploration=self._exploration(rules),
            advice=None,
            campaign=self,
            plan=plan,
            margin=margin,
        )

    def pursue(self, goal: Goal, margin: Margin | None = None) -> Allocation:
        """The plan at the budget that the experiment's measurements give for this goal."""
        if goal.aim == "profit":
            if margin is None:
                raise InputError("The most profitable budget needs a margin (--margin).")
            needed, spend = self.break_even_line(margin), self.curve.spend.estimate
            slope = ((needed[-1] - needed[0]) / (spend[-1] - spend[0])).nan_to_num(0)
            goal = Goal("profit", max(0, float(slope)))
        is_marginal = goal.aim in ("marginal-return", "profit")
        advice, budgets = advise(
            goal, self.curve, self._slopes if is_marginal else None, self._baseline
        )

        @cache
        def plan_at(place: int) -> Allocation:
            budget = budgets[place] if len(budgets) else advice.budget
            return self.allocate(max(float(f"{budget:.4g}"), float(self.curve.budget[0])), margin)

        def meets(place: int) -> bool:
            plan = plan_at(place)
            totals = np.array(
                [[plan.extra_revenue.estimate], [plan.spend.estimate - self._baseline]]
            )
            return bool(achieved(goal, totals[0], totals[1], 0) >= goal.target)

        # The exact plan differs a little from the curve, and must itself meet the goal.
        place, last = 0, len(budgets) - 1
        if not is_marginal and last > 0 and not meets(0):
            far = next((x for x in _STEPS_TO_A_GOAL if x < last and meets(x)), last)
            place = bisect_left(range(far), True, key=meets)
        found = plan_at(place)
        high = advice.high and max(advice.high, found.budget)
        advice = replace(advice, budget=found.budget, low=min(advice.low, found.budget), high=high)
        text = advice_sentence(advice, self.run.record.roles.revenue)
        notice = Notice("info" if advice.is_reached else "warning", text)
        return replace(found, advice=advice, notices=[notice, *found.notices])

    def break_even_line(self, margin: Margin) -> Tensor:
        """The extra revenue at which each budget of the curve pays for itself."""
        return self._break_even(self.curve.spend.estimate, self.curve.counts.double(), margin)

    @cached_property
    def residual_variance(self) -> float:
        """Of one person's revenue, beyond what the model foresees: the noise of an experiment."""
        evidence = self.run.evidence
        return float((evidence.revenue - pick(evidence.predictions.revenue, evidence.arm)).var())

    @cached_property
    def _slopes(self) -> Band:
        return self.planner.slopes(self.curve)

    def _book(self) -> ConstraintSet | None:
        terms, record = self.terms, self.run.record
        if not (terms.rules or terms.explore):
            return None
        require_memory(
            _BYTES_A_RULED_CHOICE * len(self) * len(record.labels),
            f"A plan with rules or a slice for {len(self):,} people",
            "Go without them, split the audience, or use a larger machine.",
        )
        # Each cycle learns from another experiment, and so draws other lots.
        rng = generator(f"slice {record.experiment.sha256}", record.settings.seed)
        return ConstraintSet.of(
            terms.parsed_rules, record.labels, self.audience.table, len(self), terms.explore, rng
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
        return margin.break_even(spend - self._baseline, added)

    def _profit(self, plan: Plan, finding: PlanFigures, margin: Margin) -> Interval:
        spend, counts = (
            torch.tensor(x, dtype=torch.float64)
            for x in (finding.spend.estimate, [*finding.mix.values()])
        )
        needed = float(self._break_even(spend, counts, margin))
        planner, correlation = self.planner, 0.0
        if planner.is_covered:
            correlation = planner.valuer.error_correlation(planner.replay(plan.spend / len(self)))
        return margin.profit(finding.extra_revenue, finding.spend, needed, correlation)

    def _other_outcomes(self, plan: Plan) -> dict[str, Interval]:
        planner = self.planner
        if not planner.is_covered or (others := self.run.evidence.others) is None:
            return {}
        replayed, size = planner.replay(plan.spend / len(self)), len(self)
        found = (planner.valuer.other_outcome(observed, replayed) for observed in others.T)
        return {
            name: Interval.around(size * float(x.mean), size**2 * float(x.variance))
            for name, x in zip(self.run.record.roles.outcomes, found, strict=True)
        }

    def _exploration(self, rules: list[RulePrice]) -> Exploration | None:
        if (
            not (drawn := self.book and self.book.slice)
            or (drawn.arm < 0).all()
            or not self.run.has_rows
        ):
            return None
        people, n_offers = int((drawn.arm >= 0).sum()), int(drawn.n_eligible.max())
        found = detectable_difference(self.residual_variance, people / n_offers, n_offers - 1)
        return Exploration(
            people, found, next((x.revenue_lost for x in rules if x.rule == SLICE), None)
        )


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


def plan_for(run: UpliftRun, audience: Audience, options: AllocateOptions) -> Allocation:
    campaign, margin = Campaign(run, audience, PlanTerms.among(options)), Margin.of(options)
    if options.detect is not None:
        terms = campaign.terms.replace(explore=slice_share(campaign, options.detect))
        campaign = Campaign(run, audience, terms)
    if options.budget is None:
        return campaign.pursue(Goal.of(options), margin)
    return campaign.allocate(options.budget, margin)


def slice_share(campaign: Campaign, difference: float) -> float:
    """The slice that finds this effect a head, of any offer, four times in five."""
    everyone = Campaign(campaign.run, campaign.audience, campaign.terms.replace(explore=1)).book
    assert everyone and everyone.slice
    able, n_offers = (everyone.slice.arm >= 0).sum(), int(everyone.slice.n_eligible.max())
    needed = n_offers * people_per_arm(campaign.residual_variance, difference, n_offers - 1)
    if needed > able:
        raise InputError(
            f"Finding an effect of {difference:g} takes {needed:,} people, and only {able:,} can "
            "be randomised. Look for a larger effect, or use a larger audience."
        )
    return float(needed / able)
