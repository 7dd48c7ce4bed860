"""Whether an auction log holds enough to learn from."""

import numpy as np

from shadowprice.bidding.auctions import Sequences
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles

MIN_EVENTS = 50


def check_support(table: Table, roles: AuctionRoles, log: Sequences) -> list[Notice]:
    def require(events: np.ndarray, what: str, column: str, remedy: str) -> None:
        if events.sum() < MIN_EVENTS:
            table.refuse(
                f"column '{column}' has {events.sum() or 'no'} {what}, and the minimum is "
                f"{MIN_EVENTS}. {remedy}"
            )

    remedy = "Showing can only be valued against not showing: export the lost auctions too."
    require(~log.won, "skips", roles.won, remedy)
    require(log.won, "wins", roles.won, "Check the column.")
    has_value = np.bincount(log.user, log.value) > 0
    require(has_value, "users with any value", roles.value, "Add more days.")
    notices = [
        Notice(
            "info",
            "The values assume that the features explain which auctions were won. If the log's "
            "bidder or its competitors knew more about the user, test the bids before relying on "
            "them.",
        )
    ]
    if len(np.unique(log.user)) == len(log.user):
        text = f"No '{roles.user}' appears twice, so there is no long-term effect to learn."
        notices.append(Notice("warning", text))
    return notices
