"""Write bids for new requests, and replay them on logged ones."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from shadowprice.bidding.auctions import (
    AuctionUnits,
    Sequences,
    known_prices,
    read_amounts,
    read_times,
)
from shadowprice.bidding.log_model import Estimates, ValueNetwork, inputs_of
from shadowprice.bidding.replay import LoggedAuctions, ReplaySettings, hindsight, replay
from shadowprice.bidding.threshold import Auctions, likely_prices
from shadowprice.bidding.values import Worth
from shadowprice.data.encoding import Encoder
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles, BidReplayOptions


@dataclass(frozen=True)
class Bids(Summarised):
    """`threshold` is None where nothing is bid. `table` has a row for each of the file's."""

    rows: int
    budget: float
    threshold: float | None
    wins: int
    spend: float
    value: float
    notices: list[Notice]
    table: pd.DataFrame = field(repr=False)


@dataclass(frozen=True)
class Replay(Bids):
    """`budget` is over all periods, and `outcome` is the sum of that column over the wins."""

    hindsight: float
    outcome: float | None


@dataclass(frozen=True)
class Bidder:
    """All that bidding needs of a run."""

    roles: AuctionRoles
    encoder: Encoder
    units: AuctionUnits
    model: ValueNetwork

    def estimate(self, table: Table) -> tuple[Estimates, list[Notice]]:
        with ThreadPoolExecutor(1) as beside:
            encoding = beside.submit(self.encoder.encode, table)
            sequences = Sequences.of(table, self.roles, is_log=False)
            features, notices = encoding.result()
        return self.model.estimate(inputs_of(features, sequences, self.units)), notices


def score_bids(bidder: Bidder, table: Table, budget: float, max_bid: float | None) -> Bids:
    roles = bidder.roles
    estimates, notices = bidder.estimate(table)
    is_new = np.isnan(table.numbers(roles.won)) if table.has(roles.won) else np.array(False)
    is_open = torch.from_numpy(np.broadcast_to(is_new | ~is_new.any(), table.n_rows).copy())
    worth = estimates.worth._replace(value=estimates.worth.value * is_open)
    estimates = replace(estimates, worth=worth)
    known = known_prices(table, roles.price, roles.won)
    prices = likely_prices(estimates, bidder.model.misses, known)
    if np.isnan(known[is_open.numpy()]).any():
        text = (
            "Prices are predicted, so the spend is a forecast, and a rough one at small budgets. "
            "Whatever serves these bids must stop at the budget."
        )
        notices.append(Notice("warning", text))
    threshold, bids = Auctions(estimates, prices).bids(
        budget, max_bid or 2 * bidder.units.top_price
    )
    wins = (bids >= prices) & (bids > 0)
    columns = {
        "bid": bids.where(is_open, math.nan),
        "myopic_bid": estimates.now / threshold / estimates.charge,
        "long_term_value": worth.value,
        "later_cost": worth.later_cost,
    }
    keys = {table.find(column): table.raw(column) for column in (roles.user, roles.time)}
    frame = pa.table(keys).to_pandas(types_mapper=pd.ArrowDtype)
    frame = frame.assign(**{name: x.numpy() for name, x in columns.items()})
    spend = float((prices * estimates.charge)[wins].sum())
    notices += _check_use(spend, budget)
    level = threshold if threshold < math.inf else None
    value = float(worth.value[wins].sum())
    return Bids(table.n_rows, budget, level, int(wins.sum()), spend, value, notices, frame)


def replay_bids(bidder: Bidder | None, table: Table, options: BidReplayOptions) -> Replay:
    """Each auction's worth is its long-term value by the `bidder`, or else the column `value`."""
    price, time, budget = options.price, options.time, options.budget
    won_column, notices = "won", list[Notice]()
    if bidder is None:
        worth = Worth(read_amounts(table, str(options.value)), np.zeros(table.n_rows))
        charge = np.ones(table.n_rows)
    else:
        won_column = bidder.roles.won
        price, time = price or bidder.roles.price, time or bidder.roles.time
        estimates, notices = bidder.estimate(table)
        *arrays, most_return = estimates.worth
        gain, later, charge = (x.double().numpy() for x in (*arrays, estimates.charge))
        worth = Worth(gain, later, most_return)
        text = (
            "A log cannot show how users would have responded to other wins, so their histories "
            "stay as logged and the value is the model's prediction."
        )
        notices.append(Notice("warning", text))
    price = table.find(price or "price")
    prices = known_prices(table, price, won_column, is_zero_unknown=table.has(won_column))
    remedy = "A replay needs the price of every auction, lost ones too."
    table.refuse_rows(price, np.isnan(prices), "is blank, or 0 for a loss,", remedy)
    order = np.argsort(read_times(table, time), kind="stable") if time else np.arange(len(prices))
    lots = LoggedAuctions(prices[order], worth.of(order), charge[order])
    rules = ReplaySettings(
        budget, options.period or table.n_rows, options.max_bid or math.inf, options.whole_bids
    )
    frame = replay(lots, rules, options.threshold).set_index(order).sort_index()
    won = frame["won"].to_numpy()
    budget *= math.ceil(table.n_rows / rules.period)
    notices += _check_use(frame["cost"].sum(), budget)
    return Replay(
        rows=table.n_rows,
        budget=budget,
        threshold=float(frame["threshold"].median()) if budget else None,
        wins=int(won.sum()),
        spend=float(frame["cost"].sum()),
        value=float(worth.value @ won),
        notices=notices,
        table=frame,
        hindsight=hindsight(lots, rules),
        outcome=float(np.nansum(table.numbers(options.outcome)[won])) if options.outcome else None,
    )


def _check_use(spend: float, budget: float) -> list[Notice]:
    text = "The budget is not all used: no further auction was worth winning, or fitted into it."
    return [Notice("info", text)] if spend < 0.9 * budget else []
