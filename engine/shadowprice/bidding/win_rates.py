"""The chance of winning at each bid, and the first-price bid with the most expected surplus.

Bids and prices are in units of a request's predicted price, so that one table serves all requests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy.special import expit, logit

_POINTS, _RAREST = 160, 1e-4
_MOST_BINS, _ROWS_IN_A_BIN = 400, 50


@dataclass(frozen=True)
class WinRates:
    """Rising `bids`, and the chance that each wins. A lower one never does.

    Where only wins and losses were seen, `tested` is the range of the log's own bids, over its
    usual one for such a request.
    """

    bids: tuple[float, ...]
    chances: tuple[float, ...]
    tested: tuple[float, float] | None = None

    @classmethod
    def of_prices(cls, prices: np.ndarray) -> "WinRates":
        """Finest in the tails, since a small budget buys only the cheapest."""
        ordered, end = np.sort(prices), -logit(max(_RAREST, 0.5 / len(prices)))
        shares = np.r_[expit(np.linspace(-end, end, _POINTS)), np.linspace(0, 1, _POINTS)[1:-1]]
        bids = np.unique(ordered[(shares * len(ordered)).astype(int)])
        return cls._of(bids, ordered.searchsorted(bids, "right") / len(ordered))

    @classmethod
    def of_results(cls, bids: np.ndarray, won: np.ndarray) -> "WinRates":
        """From wins and losses alone."""
        n_bins = min(max(len(bids) // _ROWS_IN_A_BIN, 2), _MOST_BINS)
        bins = np.array_split(bids.argsort(kind="stable"), n_bins)
        middles, rates = np.array([(np.median(bids[x]), won[x].mean()) for x in bins]).T
        return cls._of(middles, scipy.optimize.isotonic_regression(rates).x)

    @classmethod
    def _of(cls, bids: np.ndarray, chances: np.ndarray) -> "WinRates":
        return cls(tuple(bids.tolist()), tuple(chances.tolist()))

    def chance(self, bid: np.ndarray) -> np.ndarray:
        return np.interp(bid, self.bids, self.chances, left=0)

    def expected_price(self, bid: np.ndarray) -> np.ndarray:
        """What a bid pays on average in a second-price auction, its losses included."""
        bids = np.array(self.bids)
        middles = (bids + np.r_[bids[0], bids[:-1]]) / 2
        return np.interp(bid, bids, (middles * np.diff(self.chances, prepend=0)).cumsum(), left=0)

    def bid(self, worth: np.ndarray, price: np.ndarray, usual_bid: np.ndarray) -> np.ndarray:
        """The shaded bid, in money. Nothing is known of a bid that the log never tried."""
        bid = price * self.shaded(worth / price)
        if self.tested is None:
            return bid
        tested = bid.clip(*np.multiply.outer(self.tested, usual_bid))
        return tested * ((bid > 0) & (tested <= worth))

    def shaded(self, worth: np.ndarray) -> np.ndarray:
        """The bid with the most (worth − bid) × chance; 0 where none has any."""
        bids, costs = self._steps
        return bids[costs.searchsorted(worth, "left")]

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """A step up to the next bid pays if the worth is above its cost for each win gained.

        Pooling the steps until their costs rise passes over the bids that are never the best.
        """
        gains = np.diff(self.chances, prepend=0)
        bids, chances = (np.array(x)[gains > 0] for x in (self.bids, self.chances))
        costs = np.diff(bids * chances, prepend=0) / gains[gains > 0]
        return np.r_[0, bids], scipy.optimize.isotonic_regression(costs, weights=gains[gains > 0]).x
