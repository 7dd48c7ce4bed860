"""Run a bidder over logged auctions, in order, seeing no price before its bid."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shadowprice.allocation.pacing import Controller, hard_stop, pace
from shadowprice.bidding.values import Worth

_AUCTIONS_A_TICK, _MOST_TICKS, _TICKS_AN_UPDATE = 10, 4_000, 25
_FIRST_WIN_RATE = 0.1


@dataclass(frozen=True)
class LoggedAuctions:
    """For each auction, in order."""

    price: np.ndarray
    worth: Worth
    charge: np.ndarray


@dataclass(frozen=True)
class ReplaySettings:
    """Each `period` of auctions has `budget`, and nothing carries over."""

    budget: float
    period: int
    max_bid: float = math.inf
    whole_bids: bool = False


def replay(
    lots: LoggedAuctions, rules: ReplaySettings, threshold: float | None = None
) -> pd.DataFrame:
    """Each auction's threshold, bid, result and cost.

    With no first `threshold`, the first bids would spend the budget if one in ten won.
    """
    n_rows, paid = len(lots.price), lots.price * lots.charge
    thresholds, bids, won = np.zeros(n_rows), np.zeros(n_rows), np.zeros(n_rows, bool)
    first = lots.worth.value[lots.worth.value > 0][:_AUCTIONS_A_TICK]
    opening = first.mean() if len(first) else 1.0
    usual_bid = rules.budget / rules.period / _FIRST_WIN_RATE or 1.0
    controller = Controller(threshold or opening / usual_bid)

    def run_period(start: int, end: int) -> None:
        n_ticks = min(max((end - start) // _AUCTIONS_A_TICK, 4 * _TICKS_AN_UPDATE), _MOST_TICKS)
        edges = np.unique(np.linspace(start, end, n_ticks + 1).astype(int))

        def play(tick: int, threshold: float, left: float) -> float:
            rows = slice(edges[tick], edges[tick + 1])
            bid = lots.worth.of(rows).bid(threshold, lots.charge[rows])
            bid = bid.clip(0, rules.max_bid) * (rules.budget > 0)
            thresholds[rows], bids[rows] = threshold, np.floor(bid) if rules.whole_bids else bid
            won[rows] = hard_stop((bids[rows] >= lots.price[rows]) & (bid > 0), paid[rows], left)
            return float(paid[rows] @ won[rows])

        pace(play, rules.budget, len(edges) - 1, controller, _TICKS_AN_UPDATE)

    for start in range(0, n_rows, rules.period):
        run_period(start, min(start + rules.period, n_rows))
    return pd.DataFrame({"threshold": thresholds, "bid": bids, "won": won, "cost": paid * won})


def hindsight(lots: LoggedAuctions, rules: ReplaySettings) -> float:
    """The value of taking each period's auctions by value for cost, knowing every price."""
    total, paid = 0.0, lots.price * lots.charge
    for start in range(0, len(paid), rules.period):
        value, cost = (x[start : start + rules.period] for x in (lots.worth.value, paid))
        order = np.argsort(cost / np.maximum(value, 1e-300))
        total += value[order] @ hard_stop(value[order] > 0, cost[order], rules.budget)
    return float(total)
