"""An audience's plans, and what the experiment says that each is worth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.curve import CURVE_POINTS, Band, Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.measure import Measure
from shadowprice.allocation.evaluation.policy_value import PolicyValue, PolicyValueEstimator, under
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.evaluation.untargeted import OfferMeans
from shadowprice.allocation.reserve import Reserve
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.plan import Plan, PredictedTotals, require_finite
from shadowprice.errors import withheld

COARSE_POINTS = 21
SLOPE_WINDOW = 0.15
# Shares of the way to the last useful upgrade. The reserve bends most at the start.
_RESERVE_POINTS = (0, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1)

# At each spend: what the experiment measures, and the extra revenue that the model expects there.
Measured = tuple[PolicyValue, Tensor]


@dataclass(frozen=True)
class PlanValue:
    """A plan's totals. The last two are None where the experiment cannot measure them."""

    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    marginal_return: Interval | None
    gain_from_log: Interval | None


class Planner:
    """Solve once, then ask about any budget. A budget is a total, and a spend is per customer.

    Totals come from the experiment, reweighted to the audience. Reweighting misses small audiences
    and small differences, so they are then shifted by as much as the model expects these people to
    differ from the experiment's. With no experiment, or one that does not cover the audience,
    totals are the model's predictions alone, with no interval.

    `reserve` is the share of each budget to hold back; with None, the experiment sets the amount.
    """

    def __init__(
        self, knapsack: Knapsack, experiment: ReweightedExperiment | None, reserve: float | None = 0
    ) -> None:
        self.knapsack = knapsack
        self.is_covered = experiment is not None and experiment.is_covering
        self._experiment = experiment
        self._size = len(knapsack)
        self._reserve_share = reserve
        self._means = OfferMeans(knapsack.mean_extra, knapsack.mean_cost)

    @property
    def experiment(self) -> ReweightedExperiment:
        if self._experiment is None:
            raise withheld()
        return self._experiment

    @property
    def estimator(self) -> PolicyValueEstimator:
        return self.experiment.estimator

    @property
    def predictions(self) -> Predictions:
        return self.knapsack.predictions

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The total spend of the cheapest plan, and after the last useful upgrade."""
        return self.knapsack.cheapest, self.knapsack.dearest

    def budgets(self) -> Tensor:
        """Those at which the curve is solved, with nothing held back."""
        return torch.linspace(*self.ends, CURVE_POINTS, dtype=torch.float64)

    @cached_property
    def reserve(self) -> Reserve | None:
        share = self._reserve_share
        if share is None and self.is_covered and self.estimator.cost_errors.are_possible:
            spends = self._reserve_spends()
            plans = (self.replay(x) for x in (spends / self._size).tolist())
            overspend = Measure.stacked(
                self.estimator.measure_overspend(x, always_widen=True) for x in plans
            )
            return Reserve.measured(spends, overspend, self._size)
        return Reserve.of_share(self._reserve_spends(), share) if share else None

    def plan(self, budget: float) -> Plan:
        require_finite(budget)
        if self.reserve is None:
            return self._solve(budget)
        allowance = self.reserve.allowance(budget)
        return replace(self._solve(allowance), budget=float(budget), held_back=budget - allowance)

    def replay(self, spend: float) -> Tensor:
        """The plan of this spend, on the experiment's rows."""
        return self.estimator.arms(spend)

    def evaluate(self, plan: Plan, per_customer: bool = False) -> PlanValue:
        """Totals for these people or, with `per_customer`, means in the experiment's population."""
        spends = torch.tensor([plan.spend / self._size], dtype=torch.float64)
        if per_customer:
            size, predicted_spend = 1, float(spends)
            value, _ = self._measure_each(spends)
        else:
            size, predicted_spend = self._size, plan.spend
            value = self._audience_value(plan.totals, spends, self._measure_each)

        def total(measure: Measure, known: float = 0, is_paired: bool = False) -> Interval:
            interval = measure.interval(size, known, is_paired)
            return interval if self.is_covered else Interval(interval.estimate)

        assert value.gain_over_untargeted is not None
        from_log = self._gain_from_log(plan) if self.is_covered else None
        return PlanValue(
            spend=total(value.overspend, predicted_spend),
            extra_revenue=total(value.extra_revenue),
            gain_over_untargeted=total(value.gain_over_untargeted, is_paired=True),
            marginal_return=self._marginal_return(plan.spend),
            gain_from_log=total(from_log, is_paired=True) if from_log else None,
        )

    def curve(self) -> Curve:
        budgets = self.budgets()
        shadow_prices, totals = self._solve_along(budgets)
        spends = totals.spend / self._size
        value = self._audience_value(totals, spends, self._measure_along)

        def total(measure: Measure, known: Tensor | float = 0) -> Band:
            band = measure.band(self._size, known)
            return band if self.is_covered else Band(band.estimate, None)

        spend = total(value.overspend, spends)
        eom, untargeted_eom = self._eom_along(spends, spend.estimate / self._size)
        curve = Curve(
            budget=budgets,
            shadow_price=shadow_prices,
            counts=totals.counts,
            spend=spend,
            extra_revenue=total(value.extra_revenue),
            untargeted=self._size * value.untargeted,
            eom=eom,
            untargeted_eom=untargeted_eom,
        )
        is_finished = self.reserve is None and len(budgets) == CURVE_POINTS
        return curve if is_finished else curve.interpolated(self._needed(budgets))

    def slopes(self, curve: Curve) -> Band:
        """The measured marginal return along a curve, or the model's where none can be measured."""
        found = [(x, self._marginal_return(x)) for x in np.linspace(*self.ends, COARSE_POINTS)]
        known = [(spend, slope.estimate, slope.high) for spend, slope in found if slope]
        if not known:
            return Band(curve.shadow_price, None)
        spends, *lines = np.array(known).T
        budgets = self._needed(torch.tensor(spends))
        estimate, high = (torch.tensor(np.interp(curve.budget, budgets, line)) for line in lines)
        return Band(estimate, high - estimate)

    def shift_of(self, plan: Plan) -> float:
        """How much more the model expects from a plan here than in the experiment, per customer."""
        predicted = float(plan.totals.extra) / self._size
        return predicted - float(self._predict_on_experiment(plan.spend / self._size))

    def shift_of_fixed(self, own: Tensor, replayed: Tensor, slope: float = 0) -> float:
        """The same for a policy that is given for both populations; `slope` prices its cost."""
        here = self.predictions.extra_revenue - slope * self.predictions.cost
        there = self.experiment.served_extra - slope * self.experiment.served.cost
        return float(under(here, own).mean() - self.estimator.mean(under(there, replayed)))

    def difference(self, measured: Measure, shift: float, plan: Tensor, other: Tensor) -> Interval:
        """In total, between two plans for these people, from the experiment's measure of it."""
        gaps = self.predicted_gaps(plan, other)
        if not self.is_covered:
            return Interval(float(gaps.sum()))
        is_same = plan.equal(other) if other.dim() == 1 else (pick(other, plan) == 1).all()
        if is_same:
            return Interval(float(gaps.sum()), 0.0, 0.0)
        shifted = self._shifted(measured, torch.tensor(shift), gaps @ gaps / len(gaps))
        return shifted.interval(self._size, is_paired=True)

    def predicted_gaps(self, plan: Tensor, other: Tensor) -> Tensor:
        """Each person's extra revenue under one plan, less that under another."""
        if other.dim() == 1:
            theirs = self.knapsack.extra_under(other)
        else:
            theirs = under(self.predictions.extra_revenue, other)
        return self.knapsack.extra_under(plan).double().sub_(theirs)

    def _reserve_spends(self) -> Tensor:
        budgets = self.budgets()
        return budgets[0].lerp(budgets[-1], torch.tensor(_RESERVE_POINTS, dtype=torch.float64))

    def _needed(self, spends: Tensor) -> Tensor:
        """The budget for each total of predicted spend."""
        return self.reserve.needed(spends) if self.reserve else spends

    def _audience_value(
        self, totals: PredictedTotals, spends: Tensor, measure: Callable[[Tensor], Measured]
    ) -> PolicyValue:
        """From predicted and measured totals to these people's value, for plans and curves."""
        predicted, means = totals.extra / self._size, self._means
        if not self.is_covered:
            untargeted = self._untargeted_here(means, spends)
            zero = torch.zeros_like(spends)
            return PolicyValue(
                overspend=Measure(zero, zero),
                extra_revenue=Measure(predicted, zero),
                untargeted=untargeted,
                gain_over_untargeted=Measure(predicted - untargeted, zero),
            )
        measured, predicted_there = measure(spends)
        shift = predicted - predicted_there
        untargeted_there = self._predict_untargeted(self.experiment.served_means, spends)
        untargeted_shift = self._predict_untargeted(means, spends) - untargeted_there
        spread = totals.extra_squares / self._size - predicted**2
        gain = measured.gain_over_untargeted
        if gain is not None:
            gain = self._shifted(gain, shift - untargeted_shift, spread)
        return PolicyValue(
            overspend=measured.overspend,
            extra_revenue=self._shifted(measured.extra_revenue, shift, spread),
            untargeted=measured.untargeted + self.experiment.scale * untargeted_shift,
            gain_over_untargeted=gain,
        )

    def _shifted(self, measure: Measure, shift: Tensor, spread: Tensor) -> Measure:
        """The shift is only a prediction, and a few people also differ in unseen ways."""
        scale = self.experiment.scale
        shift, spread = scale * shift, scale**2 * spread
        added_variance = (shift / 2).square() + spread.clamp(min=0) / self._size
        return Measure(measure.mean + shift, measure.variance + added_variance, measure.critical)

    def _measure_each(self, spends: Tensor) -> Measured:
        each = spends.tolist()
        values = [self.estimator.value(self.replay(x), self._replay_untargeted) for x in each]
        predicted = torch.stack([self._predict_on_experiment(x) for x in each])
        return PolicyValue.stacked(values), predicted

    def _marginal_return(self, budget: float) -> Interval | None:
        if not self.is_covered:
            return None
        cheapest, dearest = self.ends
        reach = SLOPE_WINDOW * (dearest - cheapest)
        low = self.replay(max(budget - reach, cheapest) / self._size)
        high = self.replay(min(budget + reach, dearest) / self._size)
        slope = self.estimator.marginal_return(low, high)
        return slope.interval() if slope else None

    # The rest depends on how plans are solved, so a planner with rules has its own.

    def _solve(self, budget: float) -> Plan:
        return self.knapsack.plan(budget)

    def _solve_along(self, budgets: Tensor) -> tuple[Tensor, PredictedTotals]:
        """The shadow price and the totals at each budget."""
        return self.knapsack.trace(budgets)

    def _measure_along(self, spends: Tensor) -> Measured:
        """As `_measure_each`, but in one pass, since each plan extends the one before."""
        estimator, experiment = self.estimator, self.experiment
        overspend = estimator.trace_overspend(spends)
        true_spends = overspend.band(self._size, spends).estimate / self._size
        untargeted = estimator.untargeted.shares(true_spends) @ estimator.mean(estimator.extra)
        value = PolicyValue(overspend, estimator.trace_extra_revenue(spends), untargeted, None)
        return value, experiment.served_plans.trace(experiment.served_extra, spends).mean

    def _eom_along(self, spends: Tensor, true_spends: Tensor) -> tuple[Band | None, Tensor | None]:
        """Of these plans, and of the untargeted ones."""
        if not self.is_covered:
            return None, None
        estimator = self.estimator
        observed = estimator.evidence.inverse_weighted().revenue
        untargeted = (
            self._size * estimator.untargeted.shares(true_spends) @ estimator.mean(observed)
        )
        return estimator.trace(observed, spends).band(self._size), untargeted

    def _replay_untargeted(self, spend: float) -> tuple[Tensor, float]:
        return self.estimator.untargeted.at(spend)

    def _predict_untargeted(self, means: OfferMeans, spends: Tensor) -> Tensor:
        return means.untargeted.shares(spends) @ means.extra

    def _untargeted_here(self, means: OfferMeans, spends: Tensor) -> Tensor:
        """By the predictions for the people whom it reaches."""
        return self._predict_untargeted(means, spends)

    def _predict_on_experiment(self, spend: float) -> Tensor:
        arm = self.experiment.served_plans.arms(spend)
        return self.estimator.mean(pick(self.experiment.served_extra, arm))

    def _gain_from_log(self, plan: Plan) -> Measure | None:
        without_log = self.experiment.without_log
        if without_log is None:
            return None
        spend = plan.spend / self._size
        return self.estimator.advantage(
            self.replay(spend), without_log.arms(spend), plan.shadow_price
        )
