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
from shadowprice.bidding.forecast import Forecast
from shadowprice.bidding.threshold import Auctions
from shadowprice.bidding.values import Worth
from shadowprice.data.notices import Notice
from shadowprice.data.people import under_index_of
from shadowprice.data.summary import Summarised
from shadowprice.data.table import Table
from shadowprice.options.bidding import Auction

_PREDICTED = (
    "Prices are predicted, so the spend is what to expect on average. Whatever serves these bids "
    "must stop at the budget."
)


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


def score_bids(
    bidder: Bidder, table: Table, budget: float, max_bid: float | None, auction: Auction | None
) -> Bids:
    roles, is_first = bidder.roles, (auction or bidder.auction) == "first-price"
    estimates, notices = bidder.estimate(table)
    is_open = _open_requests(table, roles.won)
    worth = estimates.worth._replace(value=estimates.worth.value * torch.from_numpy(is_open))
    estimates, most = replace(estimates, worth=worth), max_bid or 2 * bidder.units.top_price
    known = np.where(is_open, known_prices(table, roles.price, roles.won), 0)
    forecast = Forecast.of(estimates, known, bidder.win_rates, is_first)
    if is_first or np.isnan(known).any():
        capped = replace(forecast, most=np.minimum(most, budget / forecast.charge))
        threshold, (bids, chances, spends) = capped.within(budget)
        notices.append(Notice("warning", _PREDICTED))
    else:
        threshold, exact = Auctions(estimates, torch.tensor(known)).bids(budget, most)
        bids = exact.numpy()
        chances = (bids >= known) & (bids > 0)
        spends = chances * known * forecast.charge
    now = estimates.now.numpy()
    columns = {
        "bid": np.where(is_open, bids, math.nan),
        "myopic_bid": replace(forecast, worth=Worth(now, 0 * now)).bid(threshold),
        "long_term_value": worth.value.numpy(),
        "later_cost": worth.later_cost.numpy(),
    }
    keys = {table.find(column): table.raw(column) for column in (roles.user, roles.time)}
    frame = under_index_of(
        table, pa.table(keys).to_pandas(types_mapper=pd.ArrowDtype).assign(**columns)
    )
    spend, value = float(spends.sum()), float(forecast.worth.value @ chances)
    notices += check_budget_use(spend, budget)
    level = threshold if threshold < math.inf else None
    return Bids(table.n_rows, budget, level, round(chances.sum()), spend, value, notices, frame)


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
