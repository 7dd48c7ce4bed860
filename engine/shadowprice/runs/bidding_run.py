"""Long-term values learnt from an auction log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.bidding.auctions import AuctionUnits
from shadowprice.bidding.bidder import Bidder
from shadowprice.bidding.log_model import ValueNetwork
from shadowprice.bidding.price_model import PriceNetwork
from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.encoding import Encoder
from shadowprice.options.bidding import Auction, AuctionRoles
from shadowprice.runs.records import BaseRecord, DataFile, Parts, frame_files, weights_file
from shadowprice.viewable import Viewable


class BiddingRecord(BaseRecord):
    kind: Literal["bidding"] = "bidding"
    roles: AuctionRoles
    file: DataFile
    seed: int
    encoder: Encoder
    units: AuctionUnits
    n_users: int
    spend: float
    auction: Auction = "second-price"
    win_rates: WinRates | None = None


@dataclass(frozen=True, repr=False)
class BiddingRun(Viewable):
    """`budgets` has predicted totals on the log's own requests, and `bids` a few users' bids."""

    record: BiddingRecord
    model: ValueNetwork
    budgets: pd.DataFrame
    bids: pd.DataFrame | None

    @property
    def has_rows(self) -> bool:
        return self.bids is not None

    @property
    def bidder(self) -> Bidder:
        record = self.record
        rates = record.win_rates or WinRates.of_prices(self.model.misses.double().numpy())
        return Bidder(record.roles, record.encoder, record.units, self.model, record.auction, rates)

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = frame_files(budgets=self.budgets, bids=self.bids)
        self.record.write(path, files | weights_file(self.model), overwrite)

    @classmethod
    def load(cls, path: Path) -> "BiddingRun":
        record, parts = BiddingRecord.read(path), Parts(path)
        prices = PriceNetwork(record.encoder) if record.win_rates else None
        model = parts.weights(ValueNetwork(record.encoder, prices))
        return cls(record, model, parts.frame("budgets"), parts.frame_if_held("bids"))
