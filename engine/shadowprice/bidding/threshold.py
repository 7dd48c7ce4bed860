"""From a budget to the threshold, for second-price auctions whose prices are known."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.curve import CURVE_POINTS, Band, Curve
from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.bidding.log_model import Estimates


class Auctions:
    """Each request is a knapsack item, which costs its price and the later cost that it brings."""

    def __init__(self, estimates: Estimates, price: Tensor) -> None:
        self._estimates = estimates
        self._paid = price * estimates.charge
        worth = estimates.worth
        value, later = worth.value.double(), worth.later_cost.double()
        # Each item's ratio is the threshold at which its bid meets its price.
        is_capped = (later < 0) & (value >= worth.most_return * (self._paid + later))
        gain = torch.where(is_capped, value - worth.most_return * later, value)
        cost = torch.where(value > 0, self._paid + later * ~is_capped, math.inf)
        self._frontier = Frontier(Predictions(_or_nothing(gain), _or_nothing(cost)))
        self._cuts = torch.arange(len(self._frontier.spend))
        self._spend = self._frontier.moments(_or_nothing(self._paid), self._cuts)[0]

    def bids(self, budget: float, most: float) -> tuple[float, Tensor]:
        """The lowest threshold whose wins fit `budget`, and its bids; infinite for no bids."""
        frontier = self._frontier
        worth, charge = self._estimates.worth, self._estimates.charge
        ratios = frontier.ratio
        cut = int(torch.searchsorted(self._spend, budget, right=True)) - 1
        if cut < 0 or budget == 0 or not len(ratios):
            return math.inf, torch.zeros_like(charge)
        threshold = float(ratios[cut]) if cut < len(ratios) else float(ratios[-1])
        # Of requests that tie at the threshold, only those that fit bid just above it.
        high, low = (worth.bid(threshold * (1 + nudge), charge) for nudge in (-1e-5, 1e-5))
        bids = torch.where(frontier.arms(cut) == 1, high, low) * (worth.value > 0)
        return threshold, bids.clamp(max=most).minimum(budget / charge)

    def curve(self, user: np.ndarray, n_points: int = 200) -> pd.DataFrame:
        """Predicted totals as the threshold falls, beside a bidder of immediate value."""
        frontier = self._frontier
        value = self._estimates.worth.value.double()
        cuts = self._cuts[:: max(1, len(self._cuts) // n_points)]
        joins = torch.where(frontier.start == 1, 0, len(self._cuts)).index_put(
            (frontier.row,), self._cuts[1:]
        )
        first = pd.Series(joins.numpy()).groupby(user).min().sort_values().to_numpy()
        order = (self._estimates.now / self._paid).argsort(descending=True)
        myopic = (np.r_[0, x[order].cumsum(0).numpy()] for x in (self._paid, value))
        return pd.DataFrame(
            {
                "threshold": frontier.shadow_prices(cuts).numpy(),
                "value": frontier.moments(_or_nothing(value), cuts)[0].numpy(),
                "spend": self._spend[cuts].numpy(),
                "reached": first.searchsorted(cuts.numpy(), "right"),
                "myopic": np.interp(self._spend[cuts].numpy(), *myopic),
            }
        )


def as_curve(budgets: pd.DataFrame, n_users: int) -> Curve:
    """A table such as `Auctions.curve` gives, at evenly spaced budgets."""
    if budgets["spend"].iloc[0] > 0:  # No budget buys nothing.
        nothing = budgets[:1].assign(value=0, spend=0, reached=0, myopic=0)
        budgets = pd.concat([nothing, budgets])
    spends = budgets["spend"].cummax()
    grid = torch.linspace(spends.iloc[0], spends.iloc[-1], CURVE_POINTS, dtype=torch.float64)
    threshold, value, reached, myopic = (
        torch.tensor(np.interp(grid, spends, budgets[name]))
        for name in ("threshold", "value", "reached", "myopic")
    )
    counts = torch.stack([reached.round(), n_users - reached.round()], 1)
    return Curve(grid, threshold, counts, Band(grid, None), Band(value, None), myopic, None, None)


def _or_nothing(values: Tensor) -> Tensor:
    return torch.stack([torch.zeros_like(values), values], 1)
