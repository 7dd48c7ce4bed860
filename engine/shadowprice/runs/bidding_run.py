"""Long-term values learnt from an auction log."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.bidding.auctions import AuctionRoles, Units
from shadowprice.bidding.log_model import ValueNetwork
from shadowprice.data.encoding import Encoder
from shadowprice.runs import tables
from shadowprice.runs.records import BaseRecord, DataFile, read_part, read_weights, weights_file


class BiddingRecord(BaseRecord):
    kind: Literal["bidding"] = "bidding"
    roles: AuctionRoles
    file: DataFile
    seed: int
    encoder: Encoder
    units: Units
    n_users: int
    spend: float


@dataclass(frozen=True)
class BiddingRun:
    """`budgets` has predicted totals on the log's own requests, and `bids` a few users' bids."""

    record: BiddingRecord
    model: ValueNetwork
    budgets: pd.DataFrame
    bids: pd.DataFrame

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = {
            f"{x}.parquet": tables.frame_to_bytes(getattr(self, x)) for x in ("budgets", "bids")
        }
        self.record.write(path, files | weights_file(self.model), overwrite)

    @classmethod
    def load(cls, path: Path) -> "BiddingRun":
        record = BiddingRecord.read(path)
        frames = (
            tables.frame_from_bytes(read_part(path, f"{x}.parquet")) for x in ("budgets", "bids")
        )
        return cls(record, read_weights(path, ValueNetwork(record.encoder)), *frames)
