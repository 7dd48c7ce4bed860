"""Write bids for new requests, and replay them on logged ones."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from shadowprice.api.loading import FilePath, RunSource, load_as
from shadowprice.api.summaries import Summarised
from shadowprice.bidding.auctions import (
    Sequences,
    known_prices,
    read_amounts,
    read_times,
)
from shadowprice.bidding.budgeting import Auctions, likely_prices, require_budget
from shadowprice.bidding.log_model import Estimates, inputs_of
from shadowprice.bidding.replay import Lots, Rules, hindsight, replay
from shadowprice.bidding.values import Worth
from shadowprice.data.notices import Notice
from shadowprice.data.reading import Source, read_table
from shadowprice.data.table import Table
from shadowprice.data.writing import check_output, write_table
from shadowprice.errors import InputError
from shadowprice.runs.bidding_run import BiddingRun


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


def bid_score(
    run: RunSource,
    file: Source,
    budget: float,
    *,
    max_bid: float | None = None,
    out: FilePath | None = None,
    encoding: str | None = None,
) -> Bids:
    """Bids that are expected to spend `budget` on these requests.

    If only some rows say whether they were won, those are the users' history and get no bid.
    `max_bid` is by default twice the log's highest price.
    """
    require_budget(budget)
    _require_positive(max_bid=max_bid)
    if out:
        check_output(Path(out), file)
    run, table = load_as(BiddingRun, run), read_table(file, encoding)
    roles, (estimates, notices) = run.record.roles, _estimate(run, table)
    is_new = np.isnan(table.numbers(roles.won)) if table.has(roles.won) else np.array(False)
    is_open = torch.from_numpy(np.broadcast_to(is_new | ~is_new.any(), table.n_rows).copy())
    worth = estimates.worth._replace(value=estimates.worth.value * is_open)
    estimates = replace(estimates, worth=worth)
    known = known_prices(table, roles.price, roles.won)
    prices = likely_prices(estimates, run.model.misses, known)
    if np.isnan(known[is_open.numpy()]).any():
        text = (
            "Prices are predicted, so the spend is a forecast, and a rough one at small budgets. "
            "Whatever serves these bids must stop at the budget."
        )
        notices.append(Notice("warning", text))
    threshold, bids = Auctions(estimates, prices).bids(
        budget, max_bid or 2 * run.record.units.top_price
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
    if out:
        write_table(frame, Path(out))
    level = threshold if threshold < math.inf else None
    value = float(worth.value[wins].sum())
    return Bids(table.n_rows, budget, level, int(wins.sum()), spend, value, notices, frame)


def bid_replay(
    file: Source,
    budget: float,
    *,
    run: RunSource | None = None,
    price: str | None = None,
    value: str | None = None,
    time: str | None = None,
    outcome: str | None = None,
    period: int | None = None,
    threshold: float | None = None,
    max_bid: float | None = None,
    whole_bids: bool = False,
    out: FilePath | None = None,
    encoding: str | None = None,
) -> Replay:
    """Bid on logged auctions in order, with `budget` for each `period` of them, or for all.

    Each auction's worth is the column `value`, or else the long-term value by `run`.
    """
    require_budget(budget)
    if (run is None) == (value is None):
        raise InputError("Give either a column of predicted values (--value) or a run (--run).")
    _require_positive(period=period, threshold=threshold, max_bid=max_bid)
    if out:
        check_output(Path(out), file)
    table, notices = read_table(file, encoding), list[Notice]()
    won_column = "won"
    if run is None:
        worth = Worth(read_amounts(table, str(value)), np.zeros(table.n_rows))
        charge = np.ones(table.n_rows)
    else:
        run = load_as(BiddingRun, run)
        won_column = run.record.roles.won
        price, time = price or run.record.roles.price, time or run.record.roles.time
        estimates, notices = _estimate(run, table)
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
    lots = Lots(prices[order], worth.of(order), charge[order])
    rules = Rules(budget, period or table.n_rows, max_bid or math.inf, whole_bids)
    frame = replay(lots, rules, threshold).set_index(order).sort_index()
    won = frame["won"].to_numpy()
    budget *= math.ceil(table.n_rows / rules.period)
    notices += _check_use(frame["cost"].sum(), budget)
    result = Replay(
        rows=table.n_rows,
        budget=budget,
        threshold=float(frame["threshold"].median()) if budget else None,
        wins=int(won.sum()),
        spend=float(frame["cost"].sum()),
        value=float(worth.value @ won),
        notices=notices,
        table=frame,
        hindsight=hindsight(lots, rules),
        outcome=float(np.nansum(table.numbers(outcome)[won])) if outcome else None,
    )
    if out:
        write_table(frame, Path(out))
    return result


def _estimate(run: BiddingRun, table: Table) -> tuple[Estimates, list[Notice]]:
    record = run.record
    with ThreadPoolExecutor(1) as beside:
        encoding = beside.submit(record.encoder.encode, table)
        sequences = Sequences.of(table, record.roles, is_log=False)
        features, notices = encoding.result()
    return run.model.estimate(inputs_of(features, sequences, record.units)), notices


def _require_positive(**options: float | None) -> None:
    for name, given in options.items():
        if given is not None and not 0 < given < math.inf:
            raise InputError(
                f"--{name.replace('_', '-')} is {given}. Give a finite amount above 0."
            )


def _check_use(spend: float, budget: float) -> list[Notice]:
    text = "The budget is not all used: no further auction was worth winning, or fitted into it."
    return [Notice("info", text)] if spend < 0.9 * budget else []
