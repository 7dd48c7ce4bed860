"""What a bidder would have done on its own log, for the Bidding page."""

import pandas as pd

from shadowprice.bidding.auctions import known_prices
from shadowprice.bidding.log_model import LogFit
from shadowprice.bidding.threshold import Auctions, likely_prices
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles

_EXAMPLE_USERS = 200


def previews_of(
    fit: LogFit, table: Table, roles: AuctionRoles
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predicted totals along the budgets, and a few users' own requests."""
    log, estimates = fit.sequences, fit.estimates
    prices = likely_prices(estimates, fit.model.misses, known_prices(table, roles.price, roles.won))
    columns = {
        "price": prices,
        "now": estimates.now,
        "charge": estimates.charge,
        "value": estimates.worth.value,
        "later_cost": estimates.worth.later_cost,
    }
    bids = pd.DataFrame({name: x.numpy()[log.order] for name, x in columns.items()})
    bids = bids.assign(user=log.user + 1, shown=log.won)[log.user < _EXAMPLE_USERS]
    return Auctions(estimates, prices).curve(log.unsorted(log.user)), bids
