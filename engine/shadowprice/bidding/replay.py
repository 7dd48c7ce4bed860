"""Run a bidder over logged auctions, in order, seeing no price before its bid."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shadowprice.allocation.pacing import Controller, hard_stop, pace
from shadowprice.bidding.auctions import known_prices, read_money, read_times
from shadowprice.bidding.bidder import Bidder
from shadowprice.bidding.bids import Bids, check_budget_use
from shadowprice.bidding.rules import auction_of, require_prices_to_beat
from shadowprice.bidding.values import Worth
from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.notices import Notice
from shadowprice.data.people import under_index_of
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles, BidReplayOptions

_AUCTIONS_PER_TICK = 10
_TICKS_PER_UPDATE = 25
_MOST_TICKS = 4_000
_FIRST_WIN_RATE = 0.1
_LEAST_PRICES, _MOST_PRICES, _MOST_UNSEEN = 100, 20_000, 2_000
_PRICES_IN_A_GROUP, _MOST_GROUPS = 2_000, 4


@dataclass(frozen=True)
class LoggedAuctions:
    """For each auction, in order. A run gives the `predicted` prices and usual bids."""

    price: np.ndarray
    worth: Worth
    charge: np.ndarray
    predicted: np.ndarray | None = None
    win_rates: WinRates | None = None


@dataclass(frozen=True)
class ReplaySettings:
    """Each `period` of auctions has `budget`, and nothing carries over."""

    budget: float
    period: int
    max_bid: float = math.inf
    whole_bids: bool = False
    is_first_price: bool = False
    shades: bool = True


@dataclass(frozen=True)
class Replay(Bids):
    """`budget` is over all periods, and `outcome` is the sum of that column over the wins."""

    hindsight: float
    outcome: float | None


def replay_bids(bidder: Bidder | None, table: Table, options: BidReplayOptions) -> Replay:
    """Each auction's worth is its long-term value by the `bidder`, or else the column `value`."""
    price, time = options.price, options.time
    notices: list[Notice] = []
    if bidder is None:
        won_column = "won"
        auction = auction_of(table, AuctionRoles(), options.auction)
        worth = Worth(read_money(table, str(options.value)), np.zeros(table.n_rows))
        charge = np.ones(table.n_rows)
    else:
        won_column = bidder.roles.won
        price, time = price or bidder.roles.price, time or bidder.roles.time
        estimates, notices = bidder.estimate(table)
        found, auction = estimates.in_numpy(), options.auction or bidder.auction
        worth, charge, predicted = (
            found.worth,
            found.charge,
            np.c_[found.price.clip(1e-12), found.usual_bid],
        )
        text = (
            "A log cannot show how users would have responded to other wins, so their histories "
            "stay as logged and the value is the model's prediction."
        )
        notices.append(Notice("warning", text))
    price = table.find(price or "price")
    prices = known_prices(table, price, won_column, is_zero_unknown=table.has(won_column))
    remedy = "A replay needs the price of every auction, lost ones too."
    table.refuse_rows(price, np.isnan(prices), "is blank, or 0 for a loss,", remedy)
    require_prices_to_beat(table, bidder.roles if bidder else AuctionRoles(), price, prices)
    order = np.argsort(read_times(table, time), kind="stable") if time else np.arange(len(prices))
    auctions = LoggedAuctions(prices[order], worth.of(order), charge[order])
    if bidder:
        auctions = replace(auctions, predicted=predicted[order], win_rates=bidder.win_rates)
    settings = ReplaySettings(
        budget=options.budget,
        period=options.period or table.n_rows,
        max_bid=options.max_bid or math.inf,
        whole_bids=options.whole_bids,
        is_first_price=auction == "first-price",
    )
    frame = replay(auctions, settings, options.threshold).set_index(order).sort_index()
    won = frame["won"].to_numpy()
    budget = options.budget * math.ceil(table.n_rows / settings.period)
    notices += check_budget_use(frame["cost"].sum(), budget)
    return Replay(
        rows=table.n_rows,
        budget=budget,
        threshold=float(frame["threshold"].median()) if budget else None,
        wins=int(won.sum()),
        spend=float(frame["cost"].sum()),
        value=float(worth.value @ won),
        notices=notices,
        table=under_index_of(table, frame),
        hindsight=hindsight(auctions, settings),
        outcome=float(np.nansum(table.numbers(options.outcome)[won])) if options.outcome else None,
    )


def replay(
    auctions: LoggedAuctions, settings: ReplaySettings, threshold: float | None = None
) -> pd.DataFrame:
    """Each auction's threshold, bid, result and cost.

    With no first `threshold`, the first bids would spend the budget if one in ten won.
    """
    n_rows = len(auctions.price)
    thresholds, bids = np.zeros((2, n_rows))
    due = bids if settings.is_first_price else auctions.price
    shader = Shader(auctions) if settings.is_first_price and settings.shades else None
    won = np.zeros(n_rows, bool)
    first = auctions.worth.value[auctions.worth.value > 0][:_AUCTIONS_PER_TICK]
    opening = first.mean() if len(first) else 1.0
    usual_bid = settings.budget / settings.period / _FIRST_WIN_RATE or 1.0
    controller = Controller(threshold or opening / usual_bid)

    def run_period(start: int, end: int) -> None:
        n_ticks = min(max((end - start) // _AUCTIONS_PER_TICK, 4 * _TICKS_PER_UPDATE), _MOST_TICKS)
        edges = np.unique(np.linspace(start, end, n_ticks + 1).astype(int))

        def play(tick: int, threshold: float, left: float) -> float:
            rows = slice(edges[tick], edges[tick + 1])
            bid = auctions.worth.of(rows).bid(threshold, auctions.charge[rows])
            bid = shader.shaded(bid, rows) if shader else bid
            bid = bid.clip(0, settings.max_bid if settings.budget > 0 else 0)
            thresholds[rows] = threshold
            bids[rows] = np.floor(bid) if settings.whole_bids else bid
            paid = due[rows] * auctions.charge[rows]
            won[rows] = hard_stop((bids[rows] >= auctions.price[rows]) & (bid > 0), paid, left)
            return float(paid @ won[rows])

        pace(play, settings.budget, len(edges) - 1, controller, _TICKS_PER_UPDATE)

    for start in range(0, n_rows, settings.period):
        run_period(start, min(start + settings.period, n_rows))
    cost = due * auctions.charge * won
    return pd.DataFrame({"threshold": thresholds, "bid": bids, "won": won, "cost": cost})


class Shader:
    """By a run's win rates or, with none, by the latest prices of auctions of like worth."""

    def __init__(self, auctions: LoggedAuctions) -> None:
        self._auctions, self._n_seen = auctions, 0
        self._edges, self._rates = np.zeros(0), list[WinRates]()

    def shaded(self, worth: np.ndarray, rows: slice) -> np.ndarray:
        auctions = self._auctions
        if auctions.win_rates and auctions.predicted is not None:
            return auctions.win_rates.bid(worth, *auctions.predicted[rows].T)
        if rows.start >= self._n_seen + min(max(self._n_seen // 4, _LEAST_PRICES), _MOST_UNSEEN):
            self._learn(rows.start)
        bid, group = worth.copy(), self._edges.searchsorted(auctions.worth.value[rows])
        for place, rates in enumerate(self._rates):
            bid[group == place] = rates.shaded(worth[group == place])
        return bid

    def _learn(self, n_seen: int) -> None:
        seen, self._n_seen = slice(max(0, n_seen - _MOST_PRICES), n_seen), n_seen
        value, price = self._auctions.worth.value[seen], self._auctions.price[seen]
        n_groups = min(max(len(price) // _PRICES_IN_A_GROUP, 1), _MOST_GROUPS)
        self._edges = np.unique(
            np.quantile(value, np.arange(1, n_groups) / n_groups, method="lower")
        )
        self._edges = self._edges[self._edges < value.max()]
        group = self._edges.searchsorted(value)
        self._rates = [WinRates.of_prices(price[group == x]) for x in range(len(self._edges) + 1)]


def hindsight(auctions: LoggedAuctions, settings: ReplaySettings) -> float:
    """The value of taking each period's auctions by value for cost, knowing every price."""
    total = 0.0
    paid = auctions.price * auctions.charge
    for start in range(0, len(paid), settings.period):
        value, cost = (x[start : start + settings.period] for x in (auctions.worth.value, paid))
        order = np.argsort(cost / np.maximum(value, 1e-300))
        total += value[order] @ hard_stop(value[order] > 0, cost[order], settings.budget)
    return float(total)
