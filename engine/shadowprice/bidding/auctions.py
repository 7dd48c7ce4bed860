"""From a table of auctions to each user's sequence, with what had happened before each request."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch

from shadowprice.data.ids import number_people
from shadowprice.data.parsing import parse_seconds
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles

N_HISTORY = 5
_LONG_AGO = 20.0


@dataclass(frozen=True)
class Sequences:
    """The rows in `order` are by user, then time; every other array is in that order."""

    order: np.ndarray
    user: np.ndarray
    time: np.ndarray
    won: np.ndarray
    cost: np.ndarray
    value: np.ndarray

    @classmethod
    def of(cls, table: Table, roles: AuctionRoles, is_log: bool = True) -> "Sequences":
        """Outside a log, outcomes may be missing: those requests count as not yet won."""
        table.find(roles.user)
        user, _ = number_people(roles.user, table)
        time = read_times(table, roles.time)
        # Logs mostly come in time order, and torch sorts whole numbers by radix.
        by_time = time.argsort(kind="stable")
        order = by_time[torch.from_numpy(user[by_time]).argsort(stable=True).numpy()]
        is_repeat = np.zeros(table.n_rows, bool)
        is_repeat[order[1:]] = (np.diff(user[order]) == 0) & (np.diff(time[order]) == 0)
        remedy = "Remove duplicate rows, or give times that are fine enough to order them."
        table.refuse_rows(roles.time, is_repeat, f"repeats a time of one '{roles.user}'", remedy)
        won = np.zeros(table.n_rows, bool)
        cost, value = np.zeros((2, table.n_rows))
        if is_log or table.has(roles.won):
            won = table.yes_or_no(roles.won, is_blank_no=not is_log)
            is_needed = won if is_log else False
            if is_log or table.has(roles.cost):
                cost = np.nan_to_num(read_money(table, roles.cost, is_needed))
            if is_log or table.has(roles.value):
                value = np.nan_to_num(read_money(table, roles.value, is_needed))
            remedy = f"A lost auction costs nothing: check '{roles.won}'."
            table.refuse_rows(roles.cost, (cost > 0) & ~won, "is above 0 for a loss", remedy)
        return cls(order, *(x[order] for x in (user, time, won, cost, value)))

    def before(self, values: np.ndarray) -> np.ndarray:
        """Each user's sum over their earlier requests."""
        earlier = values.cumsum() - values
        return earlier - earlier[self._first]

    @cached_property
    def _first(self) -> np.ndarray:
        """The place of each user's first request."""
        return np.maximum.accumulate(
            np.arange(len(self.user)) * (np.diff(self.user, prepend=-1) > 0)
        )

    def from_here(self, values: np.ndarray) -> np.ndarray:
        """Each user's sum over this request and their later ones."""
        later = np.bincount(self.user, values)[self.user] - self.before(values)
        return np.where(later > 1e-9 * values.max(), later, 0)

    def history(self, units: "AuctionUnits") -> np.ndarray:
        """Requests, displays, cost and value so far, and the time since the last request."""
        history = np.empty((N_HISTORY, len(self.user)), np.float32)
        history[0] = np.arange(len(self.user)) - self._first
        history[1] = self.before(self.won)
        history[2] = self.before(self.cost) / units.price
        history[3] = self.before(self.value) / units.value
        history[4] = np.where(history[0], np.diff(self.time, prepend=0) / units.time, _LONG_AGO)
        return np.log1p(history, out=history).T

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        """Back in the file's own order."""
        place = np.empty_like(self.order)
        place[self.order] = np.arange(len(place))
        return values.take(place, axis=0)


@dataclass(frozen=True)
class AuctionUnits:
    """The log's typical value, price and wait, so that the network sees numbers near 1."""

    value: float
    price: float
    time: float
    top_price: float


def read_money(table: Table, column: str, is_needed: np.ndarray | bool = True) -> np.ndarray:
    """Amounts that cannot be negative, with NaN for the blanks that are allowed."""
    amounts = table.numbers(column)
    table.refuse_rows(column, amounts < 0, "is negative", "Correct or remove those rows.")
    table.refuse_rows(
        column, np.isnan(amounts) & is_needed, "is blank", "Fill it in, with 0 or more."
    )
    return amounts


def read_times(table: Table, column: str) -> np.ndarray:
    """Numbers as they are; dates and clock times as seconds."""
    values = table.raw(column)
    if pa.types.is_timestamp(values.type):
        times = np.asarray(values.cast(pa.int64()).cast(pa.float64(), safe=False))
        times = times / {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[values.type.unit]
    elif table.kind(column) == "number":
        times = table.numbers(column)
        while np.nanmax(times, initial=0) > 1e11:  # Unix time in milliseconds, or finer.
            times = times / 1_000
    else:
        times = 86_400 * table.days(column) + parse_seconds(values)
    table.refuse_rows(column, np.isnan(times), "is blank", "Give every request its time.")
    return times


def known_prices(table: Table, price: str, won: str, is_zero_unknown: bool = True) -> np.ndarray:
    """NaN where there is none. A price of 0 stands for an unknown one, unless it was won."""
    if not table.has(price):
        return np.full(table.n_rows, np.nan)
    prices = read_money(table, price, is_needed=False)
    if not is_zero_unknown:
        return prices
    is_unknown = prices == 0
    if table.has(won):
        is_unknown &= table.numbers(won) != 1
    return np.where(is_unknown, np.nan, prices)
