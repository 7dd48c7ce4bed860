"""A trained model of long-term values, ready to apply to a table of requests."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from shadowprice.bidding.auctions import (
    AuctionUnits,
    Sequences,
)
from shadowprice.bidding.log_model import Estimates, ValueNetwork, inputs_of
from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.encoding import Encoder
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.options.bidding import Auction, AuctionRoles


@dataclass(frozen=True)
class Bidder:
    """All that bidding needs of a run."""

    roles: AuctionRoles
    encoder: Encoder
    units: AuctionUnits
    model: ValueNetwork
    auction: Auction
    win_rates: WinRates

    def estimate(self, table: Table) -> tuple[Estimates, list[Notice]]:
        with ThreadPoolExecutor(1) as beside:
            encoding = beside.submit(self.encoder.encode, table)
            sequences = Sequences.of(table, self.roles, is_log=False)
            features, notices = encoding.result()
        return self.model.estimate(inputs_of(features, sequences, self.units)), notices
