"""Learn bids from an auction log."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from shadowprice.api.arguments import names_of
from shadowprice.api.loading import FilePath
from shadowprice.bidding.auctions import (
    AuctionRoles,
    known_prices,
)
from shadowprice.bidding.budgeting import Auctions, likely_prices
from shadowprice.bidding.log_model import fit_log
from shadowprice.data.reading import Source, read_table
from shadowprice.runs.bidding_run import BiddingRecord, BiddingRun
from shadowprice.runs.folders import check_destination
from shadowprice.runs.records import DataFile
from shadowprice.training.progress import Progress, Reporter, ignore

_EXAMPLE_USERS = 200


def bid_train(
    file: Source,
    *,
    user: str = "user",
    time: str = "time",
    price: str = "price",
    won: str = "won",
    cost: str = "cost",
    value: str = "value",
    features: Sequence[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    out: FilePath | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    progress: Reporter = ignore,
) -> BiddingRun:
    """Learn the long-term values of showing and skipping. The run is saved if `out` is given."""
    roles = AuctionRoles(user, time, price, won, cost, value, names_of(features))
    if out:
        check_destination(Path(out), overwrite)
    progress(Progress("Reading"))
    table = read_table(file, encoding)
    fit = fit_log(table, roles, seed, device, progress)
    log, estimates = fit.sequences, fit.estimates
    record = BiddingRecord(
        roles=roles,
        file=DataFile.of(table),
        seed=seed,
        encoder=fit.encoder,
        units=fit.units,
        n_users=len(np.unique(log.user)),
        spend=log.cost.sum(),
        notices=fit.notices,
    )
    prices = likely_prices(estimates, fit.model.misses, known_prices(table, price, won))
    columns = {"price": prices, "now": estimates.now, "charge": estimates.charge}
    columns |= {"value": estimates.worth.value, "later_cost": estimates.worth.later_cost}
    bids = pd.DataFrame({name: x.numpy()[log.order] for name, x in columns.items()})
    bids = bids.assign(user=log.user + 1, shown=log.won)[log.user < _EXAMPLE_USERS]
    budgets = Auctions(estimates, prices).curve(log.unsorted(log.user))
    run = BiddingRun(record, fit.model, budgets, bids)
    if out:
        run.save(Path(out), overwrite)
    return run
