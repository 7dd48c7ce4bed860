"""From a budget to bids, where the prices are not known."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shadowprice.bidding.log_model import Estimates
from shadowprice.bidding.values import Worth
from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.sampling import evenly_spread

_REACH, _HALVINGS = 1e6, 22
_CURVE_POINTS, _CURVE_ROWS = 120, 50_000


class Expected(NamedTuple):
    """For each request."""

    bid: np.ndarray
    chance: np.ndarray
    spend: np.ndarray


@dataclass(frozen=True)
class Forecast:
    """`price` is predicted. A `known` one, which is not NaN, counts only at second price."""

    worth: Worth
    charge: np.ndarray
    price: np.ndarray
    usual_bid: np.ndarray
    known: np.ndarray
    rates: WinRates
    is_first_price: bool
    most: np.ndarray | float = math.inf

    @classmethod
    def of(
        cls, estimates: Estimates, known: np.ndarray, rates: WinRates, is_first_price: bool
    ) -> "Forecast":
        found = estimates.in_numpy()
        price = found.price.clip(1e-12)
        return cls(found.worth, found.charge, price, found.usual_bid, known, rates, is_first_price)

    def bid(self, threshold: float) -> np.ndarray:
        bid = self.worth.bid(threshold, self.charge) * (self.worth.value > 0)
        if self.is_first_price:
            bid = self.rates.bid(bid, self.price, self.usual_bid)
        return np.minimum(bid, self.most)

    def at(self, threshold: float) -> Expected:
        bid = self.bid(threshold)
        relative = bid / self.price * (1 + 1e-12)
        chance = self.rates.chance(relative) * (bid > 0)
        if self.is_first_price:
            return Expected(bid, chance, chance * bid * self.charge)
        is_known, is_won = ~np.isnan(self.known), (bid >= self.known) & (bid > 0)
        paid = np.where(
            is_known, is_won * self.known, self.price * self.rates.expected_price(relative)
        )
        return Expected(bid, np.where(is_known, is_won, chance), paid * self.charge)

    def within(self, budget: float) -> tuple[float, Expected]:
        """The threshold that is expected to spend the budget; infinite for no bids."""
        low, high = self._unit / _REACH, self._unit * _REACH
        if not budget:
            return math.inf, self.at(math.inf)
        # With money to spare, it is the highest threshold that buys all there is.
        budget = min(budget, self.at(low).spend.sum() * (1 - 1e-9))
        for _ in range(_HALVINGS):
            middle = math.sqrt(low * high)
            low, high = (low, middle) if self.at(middle).spend.sum() <= budget else (middle, high)
        # Requests that tie at the threshold take the higher bid while the money lasts.
        less, more, order = self.at(high), self.at(low), evenly_spread(len(self.price)).argsort()
        is_more = np.empty(len(order), bool)
        is_more[order] = (more.spend - less.spend)[order].cumsum() <= budget - less.spend.sum()
        return high, Expected(*np.where(is_more, more, less))

    def curve(self, user: np.ndarray, now: np.ndarray) -> pd.DataFrame:
        """As `Auctions.curve`, from a sample of the users."""
        every = len(user) // _CURVE_ROWS + 1
        rows = user % every == 0
        own = replace(
            self,
            worth=self.worth.of(rows),
            **{
                name: getattr(self, name)[rows]
                for name in ("charge", "price", "usual_bid", "known")
            },
        )
        myopic = replace(own, worth=Worth(now[rows], 0 * now[rows]))
        points, others = [], [(0.0, 0.0)]
        for threshold in self._unit * np.geomspace(300, 1 / 30, _CURVE_POINTS):
            found, other = own.at(threshold), myopic.at(threshold)
            missed = np.bincount(user[rows], np.log1p(-found.chance.clip(0, 1 - 1e-9)))
            totals = found.chance @ own.worth.value, found.spend.sum(), -np.expm1(missed).sum()
            points.append((threshold, *(every * x for x in totals)))
            others.append((every * other.spend.sum(), every * other.chance @ own.worth.value))
        table = pd.DataFrame(points, columns=["threshold", "value", "spend", "reached"])
        table = table[table["spend"].shift(-1) != 0].reset_index(drop=True)
        return table.assign(myopic=np.interp(table["spend"], *np.array(others).T))

    @property
    def _unit(self) -> float:
        """A usual value for cost."""
        return (
            float(self.worth.value.clip(0).mean() / (self.price @ self.charge) * len(self.price))
            or 1.0
        )
