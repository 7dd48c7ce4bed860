"""Which kind of auction a log is from, and what it says of prices."""

import numpy as np

from shadowprice.bidding.auctions import known_prices, read_amounts
from shadowprice.bidding.price_model import Results
from shadowprice.data.roles import guess_column
from shadowprice.data.table import Table
from shadowprice.options.bidding import BID_NAMES, Auction, AuctionRoles
from shadowprice.options.types import NO_COLUMN

_ROUNDING, _MOST = 0.005, 0.9


def bid_column(table: Table, roles: AuctionRoles) -> str | None:
    column = roles.bid or guess_column(table.columns, BID_NAMES)
    return None if column in (None, NO_COLUMN) else table.find(str(column))


def auction_of(table: Table, roles: AuctionRoles, stated: Auction | None) -> Auction:
    """Second price, unless the winners seem to have paid their own bids."""
    if stated or not (table.has(roles.won) and table.has(roles.cost)):
        return stated or "second-price"
    won, column = table.yes_or_no(roles.won, is_blank_no=True), bid_column(table, roles)
    cost, price = table.numbers(roles.cost)[won], known_prices(table, roles.price, roles.won)[won]
    why = None
    if column:
        bid = table.numbers(column)[won]
        if _is_proportional(cost, bid) or _is_proportional(price, bid):
            why = f"its winners paid what they bid, in '{column}'"
    elif (cost > price * (1 + _ROUNDING)).sum() > _MOST * len(cost) and not _is_proportional(
        cost, price
    ):
        why = f"its winners paid more than '{roles.price}'"
    if why:
        table.refuse(
            f"{why}, as in first-price auctions, where second-price bids would overpay. Say which "
            "kind they are (--auction)."
        )
    return "second-price"


def results_in(table: Table, roles: AuctionRoles, auction: Auction, won: np.ndarray) -> Results:
    is_first, column = auction == "first-price", bid_column(table, roles)
    bid = read_amounts(table, column, is_first) if column else np.full(table.n_rows, np.nan)
    if not is_first:
        read_amounts(table, roles.price, is_needed=won)
    price = known_prices(table, roles.price, roles.won, is_zero_unknown=False)
    if not np.nan_to_num(price[~won]).any():  # 0 stands for an unknown one.
        price = np.where(won, price, np.nan)
    paid = bid if column else np.nan_to_num(table.numbers(roles.cost))
    if is_first and _is_proportional(price[won], paid[won]):  # That is no price to beat.
        price = np.where(won, np.nan, price)
    if is_first and not column and np.isnan(price).any():
        table.refuse(
            "to learn what wins a first-price auction, give each auction's own bid (--bid), or "
            f"the least that would have won it, in '{roles.price}'."
        )
    return Results(price, bid, won)


def _is_proportional(paid: np.ndarray, asked: np.ndarray) -> bool:
    """Costs may be for one impression, and bids for a thousand."""
    ratio = (paid / np.where(asked > 0, asked, np.nan))[(paid > 0) & (asked > 0)]
    return bool(len(ratio)) and np.isclose(ratio, np.median(ratio), _ROUNDING, 0).mean() > _MOST
