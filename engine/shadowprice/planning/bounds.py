"""What a plan's totals cannot exceed, whatever the noise says.

The truth lies within these bounds, so clipping to them costs an interval none of its coverage.
"""

import math
from dataclasses import dataclass, replace
from typing import TypeVar

import torch
from torch import Tensor

from shadowprice.allocation.constraints.prices import Repricing
from shadowprice.allocation.evaluation.curve import Band, Curve
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.data.outcome import kind_of
from shadowprice.planning.figures import AllocationFigures, PlanFigures
from shadowprice.runs.uplift_run import UpliftRun

Figures = TypeVar("Figures", bound=PlanFigures)


@dataclass(frozen=True, kw_only=True)
class ClippedBand(Band):
    """Its edges need not be a `margin` from the estimate."""

    low: Tensor
    high: Tensor

    @classmethod
    def of(cls, band: Band, least: Tensor, most: Tensor) -> "ClippedBand":
        low, middle, high = (x.clamp(least, most) for x in band.edges)
        return cls(middle, band.margin, low=low, high=high)

    @property
    def edges(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.low, self.estimate, self.high


@dataclass(frozen=True)
class Bounds:
    """`counts` are numbers of people, with the offers on the last axis."""

    run: UpliftRun
    repricing: Repricing | None = None

    def spend(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """The least and the most that these people can cost."""
        ends = torch.tensor([self._cost_range(arm) for arm in range(len(self.run.offers))]).double()
        if new := self.repricing:
            ends = torch.where(new.factor[:, None] == 0, 0, ends * new.factor[:, None])
            ends = ends.sort().values + new.added[:, None]
            if new.personal:
                ends += torch.stack([*new.personal.audience.aminmax(dim=0)], 1)
        each = counts[..., None]
        least, most = torch.where(each > 0, each * ends, 0).sum(-2).unbind(-1)
        return least, most

    def gain(self, counts: Tensor) -> tuple[Tensor, Tensor]:
        """A yes or no can change only for someone who gets an offer."""
        reach = counts[..., 1:].sum(-1).double()
        if self.run.outcome.kind != "yes-no":
            reach = torch.where(reach > 0, math.inf, reach)
        return 0 - reach, reach

    def change(self, arm: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        """The same between two plans, for someone whose offer differs."""
        return self.gain((arm != other).long().bincount(minlength=2))

    def figures(self, figures: Figures, per_customer: bool = False) -> Figures:
        counts = torch.tensor([*figures.mix.values()]).double()
        counts = counts / counts.sum() if per_customer else counts
        everyone = counts.sum() if self.run.outcome.kind == "yes-no" else math.inf
        # Rounding in the bounds must not take a known spend past the budget.
        is_exact = math.isclose(figures.spend.high or 0, figures.spend.estimate, rel_tol=1e-6)
        from_log = figures.gain_from_log
        return replace(
            figures,
            spend=figures.spend if is_exact else clipped(figures.spend, *self.spend(counts)),
            extra_revenue=clipped(figures.extra_revenue, *self.gain(counts)),
            gain_over_untargeted=clipped(figures.gain_over_untargeted, -everyone, everyone),
            gain_from_log=from_log and clipped(from_log, -everyone, everyone),
        )

    def allocation(self, figures: AllocationFigures, margin: Margin | None) -> AllocationFigures:
        counts = torch.tensor([*figures.mix.values()])
        profit = figures.profit
        if profit and margin:
            expected = profit.estimate

            def profit_at(gain: Tensor, spend: Tensor) -> Tensor:
                earned = margin.worth * (gain - figures.extra_revenue.estimate)
                spent = margin.cost_weight * (spend - figures.spend.estimate)
                return expected + earned - (spent if margin.cost_weight else 0)

            (worst, best), (least, most) = self.gain(counts), self.spend(counts)
            profit = clipped(profit, profit_at(worst, most), profit_at(best, least))
        outcomes = dict(figures.outcomes)
        offered = int(counts[1:].sum())
        for place, name in enumerate(outcomes):
            others = self.run.evidence.others
            if others is not None and kind_of(name, others[:, place].numpy()) == "yes-no":
                outcomes[name] = clipped(outcomes[name], -offered, offered)
        return replace(self.figures(figures), profit=profit, outcomes=outcomes)

    def curve(self, curve: Curve) -> Curve:
        """As it is shown, which also makes the EOM a level of the outcome itself."""
        counts = curve.counts
        shown = replace(
            curve,
            spend=ClippedBand.of(curve.spend, *self.spend(counts)),
            extra_revenue=ClippedBand.of(curve.extra_revenue, *self.gain(counts)),
        )
        if curve.eom is None or curve.untargeted_eom is None:
            return shown
        outcome, size = self.run.outcome, float(counts[0].sum())
        seen = outcome.from_gain(self.run.evidence.revenue.numpy())
        least = torch.tensor(0 if seen.min() >= 0 else -math.inf)
        most = torch.tensor(size if outcome.kind == "yes-no" else math.inf)

        def level(gain: Tensor) -> Tensor:
            return size * torch.from_numpy(outcome.from_gain(gain.numpy() / size))

        return replace(
            shown,
            eom=ClippedBand.of(Band(level(curve.eom.estimate), curve.eom.margin), least, most),
            untargeted_eom=level(curve.untargeted_eom).clamp(least, most),
        )

    def _cost_range(self, arm: int) -> tuple[float, float]:
        offer = self.run.offers[arm]
        if offer.price is not None:
            return offer.price, offer.price
        if (price := offer.price_if_redeemed) is not None:
            return min(price, 0), max(price, 0)
        is_paid = self.run.has_rows and self.run.evidence.cost.min() >= 0
        return 0 if is_paid else -math.inf, math.inf


def clipped(interval: Interval, least: Tensor | float, most: Tensor | float) -> Interval:
    def clip(value: float) -> float:
        return min(max(value, float(least)), float(most))

    if interval.low is None or interval.high is None:
        return interval
    return Interval(clip(interval.estimate), clip(interval.low), clip(interval.high))
