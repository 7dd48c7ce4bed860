"""Bids for new requests, which are expected to spend a budget."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from shadowprice.bidding.auctions import (
    known_prices,
)
from shadowprice.bidding.bidder import Bidder
from shadowprice.bidding.threshold import Auctions, likely_prices
from shadowprice.data.notices import Notice
from shadowprice.data.people import under_index_of
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table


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


def score_bids(bidder: Bidder, table: Table, budget: float, max_bid: float | None) -> Bids:
    roles = bidder.roles
    estimates, notices = bidder.estimate(table)
    is_open = torch.from_numpy(_open_requests(table, roles.won))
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
    most = max_bid or 2 * bidder.units.top_price
    threshold, bids = Auctions(estimates, prices).bids(budget, most)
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
    frame = under_index_of(table, frame)
    spend = float((prices * estimates.charge)[wins].sum())
    notices += check_budget_use(spend, budget)
    level = threshold if threshold < math.inf else None
    value = float(worth.value[wins].sum())
    return Bids(table.n_rows, budget, level, int(wins.sum()), spend, value, notices, frame)


def check_budget_use(spend: float, budget: float) -> list[Notice]:
    text = "The budget is not all used: no further auction was worth winning, or fitted into it."
    return [Notice("info", text)] if spend < 0.9 * budget else []


def _open_requests(table: Table, won: str) -> np.ndarray:
    """If only some rows say whether they were won, those are history and get no bid."""
    if table.has(won):
        is_new = np.isnan(table.numbers(won))
        if is_new.any():
            return is_new
    return np.ones(table.n_rows, bool)
