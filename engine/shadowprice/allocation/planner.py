"""An audience's plans, with the experiment's word on each."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Frontier, Plan, Predictions, pick
from shadowprice.allocation.interval import CRITICAL_VALUE, PAIRED_CRITICAL_VALUE, Interval
from shadowprice.allocation.untargeted import Untargeted
from shadowprice.allocation.value import Measure, Valuer
from shadowprice.data.shift import Shift

MAX_UNCOVERED = 0.1
CURVE_POINTS = 1_001
SLOPE_WINDOW = 0.15


@dataclass(frozen=True)
class Appraisal:
    """A plan's totals. The last two are None where the experiment cannot measure them."""

    spend: Interval
    extra_revenue: Interval
    gain_over_untargeted: Interval
    marginal_return: Interval | None
    gain_from_log: Interval | None


@dataclass(frozen=True)
class Band:
    """A total along the budgets. `margin` is None where no interval is claimed."""

    estimate: Tensor
    margin: Tensor | None


@dataclass(frozen=True)
class Curve:
    """Totals at evenly spaced budgets, from the cheapest plan to the last useful upgrade."""

    budget: Tensor
    shadow_price: Tensor
    counts: Tensor
    spend: Band
    extra_revenue: Band
    untargeted: Tensor
    eom: Band | None
    untargeted_eom: Tensor | None


class Planner:
    """Solve once, then ask about any budget.

    Totals come from the experiment, reweighted to the audience. Reweighting misses small audiences
    and small differences, so they are then moved by as much as the model expects these people to
    differ from the experiment's, whose predictions are `typical`. Where the experiment does not
    cover the audience, totals are the model's predictions alone, with no interval.
    """

    def __init__(
        self, predictions: Predictions, typical: Predictions, evidence: Evidence, shift: Shift
    ) -> None:
        self.frontier = Frontier(predictions)
        self.is_covered = shift.uncovered <= MAX_UNCOVERED
        weights = None if shift.weights is None else torch.tensor(shift.weights)
        self.valuer, alone = Valuer(evidence, weights), evidence.without_log
        self._without_log = Valuer(replace(evidence, predictions=alone), weights) if alone else None
        self._typical = Valuer(replace(evidence, predictions=typical), weights)
        self._typical_extra = typical.extra_revenue.double()
        self._typical_means = (
            self._typical.mean(self._typical_extra),
            self._typical.mean(typical.cost.double()),
        )
        self._size, self._extra = len(predictions), predictions.extra_revenue
        self._own_means = self._extra.mean(0).double(), predictions.cost.mean(0).double()

    def budgets(self) -> Tensor:
        ends = self.frontier.cheapest, self.frontier.dearest
        return torch.linspace(*ends, CURVE_POINTS, dtype=torch.float64)

    def appraise(self, plan: Plan, a_head: bool = False) -> Appraisal:
        """Totals for these people or, with `a_head`, means in the experiment's population."""
        size, each = 1 if a_head else self._size, plan.spend / self._size
        spend, spends = each if a_head else plan.spend, torch.tensor([each], dtype=torch.float64)
        extra = pick(self._extra, plan.arm).double()
        predicted, rival = extra.mean(), _untargeted(*self._own_means, spends)[0]
        if not self.is_covered:
            earned, gained = (Interval(size * float(x)) for x in (predicted, predicted - rival))
            return Appraisal(Interval(spend), earned, gained, None, None)

        value, from_log = self.valuer.at(each), self._gain_from_log(plan)
        revenue, gain = value.extra_revenue, value.gain_over_untargeted
        if not a_head:
            shift, rival_shift = (x[0] for x in self._shifts(predicted, spends))
            spread = extra.var(correction=0)
            revenue, gain = (
                self._moved(revenue, shift, spread),
                self._moved(gain, shift - rival_shift, spread),
            )

        def total(
            measure: Measure, critical: float = CRITICAL_VALUE, offset: float = 0
        ) -> Interval:
            mean, variance = size * float(measure.mean), size**2 * float(measure.variance)
            return Interval.around(offset + mean, variance, critical)

        return Appraisal(
            spend=total(value.overspend, offset=spend),
            extra_revenue=total(revenue),
            gain_over_untargeted=total(gain, PAIRED_CRITICAL_VALUE),
            marginal_return=self._marginal_return(plan.spend),
            gain_from_log=from_log and total(from_log, PAIRED_CRITICAL_VALUE),
        )

    def curve(self) -> Curve:
        frontier, valuer, size = self.frontier, self.valuer, self._size
        budgets = self.budgets()
        cuts = frontier.cuts(budgets)
        solved = budgets, frontier.shadow_prices(cuts), frontier.counts(cuts)
        each = frontier.spend[cuts] / size
        predicted, squares = (x / size for x in frontier.moments(self._extra, cuts))
        if not self.is_covered:
            totals = Band(size * each, None), Band(size * predicted, None)
            return Curve(*solved, *totals, size * _untargeted(*self._own_means, each), None, None)

        def band(measure: Measure, offset: Tensor | float = 0) -> Band:
            return Band(
                size * (measure.mean + offset), size * CRITICAL_VALUE * measure.variance.sqrt()
            )

        spend = band(valuer.trace(valuer.overspend, each), each)
        shares = valuer.untargeted.shares(spend.estimate / size)
        shift, rival_shift = self._shifts(predicted, each)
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

    def _shifts(self, predicted: Tensor, spends: Tensor) -> tuple[Tensor, Tensor]:
        """How much more the model expects here than in the experiment: targeted and not."""
        targeted = predicted - self._typical.trace(self._typical_extra, spends).mean
        return targeted, _untargeted(*self._own_means, spends) - _untargeted(
            *self._typical_means, spends
        )

    def _moved(self, measure: Measure, shift: Tensor, spread: Tensor) -> Measure:
        """The shift is only the model's word, and a few people also differ in unseen ways."""
        doubt = (shift / 2).square() + spread.clamp(min=0) / self._size
        return Measure(measure.mean + shift, measure.variance + doubt)

    def _marginal_return(self, spend: float) -> Interval | None:
        cheapest, dearest = self.frontier.cheapest, self.frontier.dearest
        reach = SLOPE_WINDOW * (dearest - cheapest)
        low, high = max(spend - reach, cheapest), min(spend + reach, dearest)
        slope = self.valuer.marginal_return(low / self._size, high / self._size)
        return slope and Interval.around(float(slope.mean), float(slope.variance))

    def _gain_from_log(self, plan: Plan) -> Measure | None:
        if self._without_log is None:
            return None
        ours, theirs = (x.arms(plan.spend / self._size) for x in (self.valuer, self._without_log))
        return self.valuer.advantage(ours, theirs, plan.shadow_price)


def _untargeted(extra: Tensor, cost: Tensor, spends: Tensor) -> Tensor:
    """Extra revenue a head of the best untargeted plan, given each offer's means."""
    return Untargeted(extra, cost).shares(spends) @ extra
