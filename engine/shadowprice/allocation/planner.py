"""An audience's plans, with the experiment's word on each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.curve import CURVE_POINTS, Band, Curve
from shadowprice.allocation.evaluation.interval import (
    CRITICAL_VALUE,
    PAIRED_CRITICAL_VALUE,
    Interval,
)
from shadowprice.allocation.evaluation.policy_value import Measure, PolicyValueEstimator, under
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.evaluation.untargeted import Untargeted
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.plan import Plan
from shadowprice.errors import withheld

COARSE_POINTS = 21
SLOPE_WINDOW = 0.15


@dataclass(frozen=True)
class PlanValue:
    """A plan's totals. The last two are None where the experiment cannot measure them."""

    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    marginal_return: Interval | None
    gain_from_log: Interval | None


class Planner:
    """Solve once, then ask about any budget.

    Totals come from the experiment, reweighted to the audience. Reweighting misses small audiences
    and small differences, so they are then moved by as much as the model expects these people to
    differ from the experiment's. With no trial, or one that does not cover the audience, totals
    are the model's predictions alone, with no interval.
    """

    def __init__(self, knapsack: Knapsack, trial: ReweightedExperiment | None) -> None:
        self.knapsack, self._trial, self._size = knapsack, trial, len(knapsack)
        self.is_covered = trial is not None and trial.is_covering
        self._own_means = knapsack.mean_extra, knapsack.mean_cost

    @property
    def trial(self) -> ReweightedExperiment:
        if self._trial is None:
            raise withheld()
        return self._trial

    @property
    def valuer(self) -> PolicyValueEstimator:
        return self.trial.valuer

    @property
    def predictions(self) -> Predictions:
        return self.knapsack.predictions

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The spend of the cheapest plan, and after the last useful upgrade."""
        return self.knapsack.cheapest, self.knapsack.dearest

    def plan(self, budget: float) -> Plan:
        return self.knapsack.plan(budget)

    def replay(self, spend: float) -> Tensor:
        """The plan of this spend a head, on the experiment's rows."""
        return self.valuer.arms(spend)

    def budgets(self) -> Tensor:
        return torch.linspace(*self.ends, CURVE_POINTS, dtype=torch.float64)

    def appraise(self, plan: Plan, a_head: bool = False) -> PlanValue:
        """Totals for these people or, with `a_head`, means in the experiment's population."""
        size, each = 1 if a_head else self._size, plan.spend / self._size
        spend, rival = each if a_head else plan.spend, self._predicted_rival(each)
        predicted = plan.tally.extra / self._size
        if not self.is_covered:
            earned, gained = (Interval(size * float(x)) for x in (predicted, predicted - rival))
            return PlanValue(Interval(spend), earned, gained, None, None)

        value = self.valuer.value(self.replay(each), self._measured_rival)
        from_log = self._gain_from_log(plan)
        revenue, gain = value.extra_revenue, value.gain_over_untargeted
        if not a_head:
            shift = torch.tensor(self.shift_of(plan), dtype=torch.float64)
            rival_shift = rival - self._predicted_rival(each, self.trial.typical_means)
            spread = plan.tally.extra_squares / self._size - predicted**2
            revenue, gain = (
                self._moved(revenue, shift, spread),
                self._moved(gain, shift - rival_shift, spread),
            )

        def total(
            measure: Measure, critical: float = CRITICAL_VALUE, offset: float = 0
        ) -> Interval:
            mean, variance = size * float(measure.mean), size**2 * float(measure.variance)
            return Interval.around(offset + mean, variance, critical)

        return PlanValue(
            spend=total(value.overspend, offset=spend),
            extra_revenue=total(revenue),
            gain_over_untargeted=total(gain, PAIRED_CRITICAL_VALUE),
            marginal_return=self._marginal_return(plan.spend),
            gain_from_log=from_log and total(from_log, PAIRED_CRITICAL_VALUE),
        )

    def curve(self) -> Curve:
        budgets, size = self.budgets(), self._size
        shadow_prices, tally = self.knapsack.trace(budgets)
        solved = budgets, shadow_prices, tally.counts
        each, predicted, squares = (x / size for x in tally[:3])
        if not self.is_covered:
            totals = Band(size * each, None), Band(size * predicted, None)
            return Curve(*solved, *totals, size * _untargeted(*self._own_means, each), None, None)

        def band(measure: Measure, offset: Tensor | float = 0) -> Band:
            return Band(
                size * (measure.mean + offset), size * CRITICAL_VALUE * measure.variance.sqrt()
            )

        valuer = self.valuer
        spend = band(valuer.trace(valuer.overspend, each), each)
        shares = valuer.untargeted.shares(spend.estimate / size)
        shift = predicted - self.trial.typical.trace(self.trial.typical_extra, each).mean
        rival_shift = _untargeted(*self._own_means, each) - _untargeted(
            *self.trial.typical_means, each
        )
        revenue = self._moved(valuer.trace_extra_revenue(each), shift, squares - predicted**2)
        observed = valuer.evidence.inverse_weighted().revenue
        return Curve(
            *solved,
            spend=spend,
            extra_revenue=band(revenue),
            untargeted=size * (shares @ valuer.mean(valuer.extra) + rival_shift),
            eom=band(valuer.trace(observed, each)),
            untargeted_eom=size * shares @ valuer.mean(observed),
        )

    def slopes(self, curve: Curve) -> Band:
        """The measured marginal return along a curve, or the model's where none can be measured."""
        spends = np.linspace(*self.ends, COARSE_POINTS)
        found = [self._marginal_return(x) for x in spends] if self.is_covered else []
        known = [(x, y.estimate, y.high) for x, y in zip(spends, found, strict=False) if y]
        if not known:
            return Band(curve.shadow_price, None)
        at, *lines = np.array(known).T
        estimate, high = (torch.tensor(np.interp(curve.budget, at, line)) for line in lines)
        return Band(estimate, high - estimate)

    def shift_of(self, plan: Plan) -> float:
        """How much more the model expects from a plan here than in the experiment, a head."""
        predicted = float(plan.tally.extra) / self._size
        return predicted - self._predicted_on_experiment(plan.spend / self._size)

    def shift_of_fixed(self, own: Tensor, replayed: Tensor, slope: float = 0) -> float:
        """The same for a policy that is given for both populations; `slope` prices its cost."""
        typical = self.trial.typical_extra - slope * self.trial.typical.evidence.predictions.cost
        predicted = under(
            self.predictions.extra_revenue - slope * self.predictions.cost, own
        ).mean()
        return float(predicted - self.valuer.mean(under(typical, replayed)))

    def difference(self, measured: Measure, shift: float, plan: Tensor, rival: Tensor) -> Interval:
        """In total, between two plans for these people, from the experiment's measure of it."""
        extra = self.predictions.extra_revenue
        gaps = under(extra, plan).double() - under(extra, rival)
        is_same = plan.equal(rival) if rival.dim() == 1 else (pick(rival, plan) == 1).all()
        if is_same or not self.is_covered:
            return Interval(float(gaps.sum()), *[0.0, 0.0] * self.is_covered)
        mean, variance = self._moved(measured, torch.tensor(shift), gaps.square().mean())
        return Interval.around(
            self._size * float(mean), self._size**2 * float(variance), PAIRED_CRITICAL_VALUE
        )

    def _measured_rival(self, spend: float) -> tuple[Tensor, float]:
        return self.valuer.untargeted.at(spend)

    def _predicted_rival(self, spend: float, means: tuple[Tensor, Tensor] | None = None) -> float:
        return float(
            _untargeted(*means or self._own_means, torch.tensor([spend], dtype=torch.float64))
        )

    def _predicted_on_experiment(self, spend: float) -> float:
        typical = self.trial.typical
        return float(typical.mean(pick(self.trial.typical_extra, typical.arms(spend))))

    def _moved(self, measure: Measure, shift: Tensor, spread: Tensor) -> Measure:
        """The shift is only the model's word, and a few people also differ in unseen ways."""
        doubt = (shift / 2).square() + spread.clamp(min=0) / self._size
        return Measure(measure.mean + shift, measure.variance + doubt)

    def _marginal_return(self, spend: float) -> Interval | None:
        cheapest, dearest = self.ends
        reach = SLOPE_WINDOW * (dearest - cheapest)
        low, high = max(spend - reach, cheapest), min(spend + reach, dearest)
        slope = self.valuer.marginal_return(*(self.replay(x / self._size) for x in (low, high)))
        return slope and Interval.around(float(slope.mean), float(slope.variance))

    def _gain_from_log(self, plan: Plan) -> Measure | None:
        if self.trial.without_log is None:
            return None
        ours, theirs = (
            x.arms(plan.spend / self._size) for x in (self.valuer, self.trial.without_log)
        )
        return self.valuer.advantage(ours, theirs, plan.shadow_price)


def _untargeted(extra: Tensor, cost: Tensor, spends: Tensor) -> Tensor:
    """Extra revenue a head of the best untargeted plan, given each offer's means."""
    return Untargeted(extra, cost).shares(spends) @ extra
