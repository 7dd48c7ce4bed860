"""The line to beat: the best plan that ignores features."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Frontier, Predictions


@dataclass(frozen=True)
class OfferMeans:
    """Each offer's mean extra revenue and cost, which are all that an untargeted plan knows."""

    extra: Tensor
    cost: Tensor

    @cached_property
    def untargeted(self) -> "Untargeted":
        return Untargeted(self.extra, self.cost)


class Untargeted:
    """The frontier of one average person. Between two offers, people are split at random."""

    def __init__(self, revenue: Tensor, cost: Tensor) -> None:
        self._frontier = Frontier(Predictions(revenue[None], cost[None]))

    def shares(self, spends: Tensor) -> Tensor:
        """The share of people on each offer, for each spend per customer."""
        frontier = self._frontier
        corners = frontier.counts(torch.arange(len(frontier.spend))).double()
        progress = (spends[:, None] - frontier.spend[:-1]) / frontier.spend.diff()
        return corners[0] + progress.clamp(0, 1) @ corners.diff(dim=0)

    def at(self, spend: float) -> tuple[Tensor, float]:
        """The shares, and what a little more spend would return."""
        spends = torch.tensor([spend], dtype=torch.float64)
        slope = self._frontier.shadow_prices(self._frontier.cuts(spends))
        return self.shares(spends)[0], float(slope)
