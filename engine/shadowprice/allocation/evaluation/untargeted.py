"""The line to beat: the best plan that ignores features."""

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Frontier, Predictions


class Untargeted:
    """The frontier of one average person. Between two offers, people get one or other by lot."""

    def __init__(self, revenue: Tensor, cost: Tensor) -> None:
        self._frontier = Frontier(Predictions(revenue[None], cost[None]))

    def shares(self, spends: Tensor) -> Tensor:
        """The share of people on each offer, for each spend a head."""
        frontier = self._frontier
        corners = frontier.counts(torch.arange(len(frontier.spend))).double()
        progress = (spends[:, None] - frontier.spend[:-1]) / frontier.spend.diff()
        return corners[0] + progress.clamp(0, 1) @ corners.diff(dim=0)

    def at(self, spend: float) -> tuple[Tensor, float]:
        """The shares, and what a little more spend would return."""
        spends = torch.tensor([spend], dtype=torch.float64)
        return self.shares(spends)[0], float(
            self._frontier.shadow_prices(self._frontier.cuts(spends))
        )
