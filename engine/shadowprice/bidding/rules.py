"""Which kind of auction a log is from, and what it says of prices."""

import numpy as np

from shadowprice.bidding.auctions import known_prices, read_money
from shadowprice.bidding.price_model import Results
from shadowprice.data.roles import guess_column
from shadowprice.data.table import Table
from shadowprice.options.bidding import BID_NAMES, Auction, AuctionRoles
from shadowprice.options.types import NO_COLUMN

_ROUNDING, _MOST = 0.005, 0.9
# Fees and rounding move the middle half of winners' payments by less than this share of their bids.
_FEES = 0.15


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
        if _is_near(cost, bid) or _is_near(price, bid):
            why = f"its winners paid about what they bid, in '{column}'"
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


def paid_second_prices(table: Table, roles: AuctionRoles, won: np.ndarray) -> bool:
    """Of a log for first-price bids, which may be from before its exchange changed."""
    column, cost = bid_column(table, roles), table.numbers(roles.cost)[won]
    if not (column and cost.any()) or _is_near(cost, table.numbers(column)[won]):
        return False
    if not _is_proportional(cost, known_prices(table, roles.price, roles.won)[won]):
        table.refuse(
            f"its winners did not pay what they bid, in '{column}'. If these were second-price "
            f"auctions, give what each win's price was in '{roles.price}'."
        )
    return True


def require_prices_to_beat(
    table: Table, roles: AuctionRoles, column: str, prices: np.ndarray
) -> None:
    bid = bid_column(table, roles)
    if bid not in (None, column) and _is_proportional(prices, table.numbers(str(bid))):
        table.refuse(
            f"column '{column}' only repeats '{bid}'. A replay needs the least bid that would "
            "have won each auction."
        )


def results_in(table: Table, roles: AuctionRoles, is_first: bool, won: np.ndarray) -> Results:
    column = bid_column(table, roles)
    bid = read_money(table, column, is_first) if column else np.full(table.n_rows, np.nan)
    if not is_first:
        read_money(table, roles.price, is_needed=won)
    price = known_prices(table, roles.price, roles.won, is_zero_unknown=False)
    if not np.nan_to_num(price[~won]).any():  # 0 stands for an unknown one.
        price = np.where(won, price, np.nan)
    if not is_first:
        return Results(price, bid, won)
    # What was bid, or paid, is no price to beat.
    for rows, own in ((won, bid), (won, table.numbers(roles.cost)), (~won, bid)):
        if _is_proportional(price[rows], own[rows]):
            price = np.where(rows, np.nan, price)
    if not column and np.isnan(price).any():
        table.refuse(
            "to learn what wins a first-price auction, give each auction's own bid (--bid), or "
            f"the least that would have won it, in '{roles.price}'. What a winner paid does not "
            "show that."
        )
    return Results(price, bid, won)


def _is_near(paid: np.ndarray, bid: np.ndarray) -> bool:
    """Second prices lie below the bids, by all sorts of amounts."""
    if not len(ratio := _ratios(paid, bid)):
        return False
    least, low, high = np.quantile(ratio, [1 - _MOST, 0.25, 0.75])
    return bool(high < (1 + _FEES) * low or 1 <= least < 2)


def _is_proportional(paid: np.ndarray, asked: np.ndarray) -> bool:
    """Costs may be for one impression, and bids for a thousand."""
    ratio = _ratios(paid, asked)
    return bool(len(ratio)) and np.isclose(ratio, np.median(ratio), _ROUNDING, 0).mean() > _MOST


def _ratios(paid: np.ndarray, asked: np.ndarray) -> np.ndarray:
    is_known = (paid > 0) & (asked > 0)
    return paid[is_known] / asked[is_known]
