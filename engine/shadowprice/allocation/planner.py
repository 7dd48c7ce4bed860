"""An audience's plans, with the experiment's word on each."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Frontier, Plan, Predictions, pick
from shadowprice.allocation.interval import CRITICAL_VALUE, Interval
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

    Totals come from the experiment, reweighted to the audience. Where the experiment does not
    cover the audience they are the model's predictions, with no interval.
    """

    def __init__(self, predictions: Predictions, evidence: Evidence, shift: Shift) -> None:
        self.frontier = Frontier(predictions)
        self.is_covered = shift.uncovered <= MAX_UNCOVERED
        weights = None if shift.weights is None else torch.tensor(shift.weights)
        self.valuer, alone = Valuer(evidence, weights), evidence.without_log
        self._without_log = Valuer(replace(evidence, predictions=alone), weights) if alone else None
        self._size = len(predictions)
        self._extra = predictions.revenue - predictions.revenue[:, :1]

    def budgets(self) -> Tensor:
        frontier = self.frontier
        return torch.linspace(
            frontier.cheapest, frontier.dearest, CURVE_POINTS, dtype=torch.float64
        )

    def appraise(self, plan: Plan, a_head: bool = False) -> Appraisal:
        """Totals for these people or, with `a_head`, means in the population behind them."""
        extra, size = pick(self._extra, plan.arm).double(), 1 if a_head else self._size
        spend = plan.spend * (size / self._size)
        if not self.is_covered:
            total = size * float(extra.mean())
            rival = size * float(self._predicted_untargeted(torch.tensor([plan.spend]).double()))
            return Appraisal(Interval(spend), Interval(total), Interval(total - rival), None, None)

        value = self.valuer.at(plan.spend / self._size)
        from_log = self._gain_from_log(plan)
        chance = 0 if a_head else float(self._audience_variance(extra.sum(), extra.square().sum()))

        def scaled(measure: Measure, variance: float = 0, offset: float = 0) -> Interval:
            variance += size**2 * float(measure.variance)
            return Interval.around(offset + size * float(measure.mean), variance)

        return Appraisal(
            spend=scaled(value.overspend, offset=spend),
            extra_revenue=scaled(value.extra_revenue, chance),
            gain_over_untargeted=scaled(value.gain_over_untargeted, chance),
            marginal_return=self._marginal_return(plan.spend),
            gain_from_log=from_log and scaled(from_log),
        )

    def curve(self) -> Curve:
        frontier, valuer, size = self.frontier, self.valuer, self._size
        budgets = self.budgets()
        cuts = frontier.cuts(budgets)
        spends, (predicted, squares) = frontier.spend[cuts], frontier.moments(self._extra, cuts)
        solved = budgets, frontier.shadow_prices(cuts), frontier.counts(cuts)
        if not self.is_covered:
            rival = size * self._predicted_untargeted(spends)
            return Curve(*solved, Band(spends, None), Band(predicted, None), rival, None, None)

        def band(measure: Measure, own_variance: Tensor | float = 0) -> Band:
            variance = size**2 * measure.variance + own_variance
            return Band(size * measure.mean, CRITICAL_VALUE * variance.sqrt())

        each = spends / size
        overspend = band(valuer.trace(valuer.overspend, each))
        spend = Band(spends + overspend.estimate, overspend.margin)
        shares = valuer.untargeted.shares(spend.estimate / size)
        observed = valuer.evidence.inverse_weighted().revenue
        return Curve(
            *solved,
            spend=spend,
            extra_revenue=band(
                valuer.trace_extra_revenue(each), self._audience_variance(predicted, squares)
            ),
            untargeted=size * shares @ valuer.mean(valuer.extra),
            eom=band(valuer.trace(observed, each)),
            untargeted_eom=size * shares @ valuer.mean(observed),
        )

    def _audience_variance(self, total: Tensor, squares: Tensor) -> Tensor:
        """These particular people differ by chance from the experiment's; few do so by a lot."""
        return (squares - total**2 / self._size).clamp(min=0)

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

    def _predicted_untargeted(self, spends: Tensor) -> Tensor:
        """Extra revenue a head, in the model's opinion, of the best untargeted plan."""
        extra, cost = (x.double().mean(0) for x in (self._extra, self.frontier.predictions.cost))
        return Untargeted(extra, cost).shares(spends / self._size) @ extra
