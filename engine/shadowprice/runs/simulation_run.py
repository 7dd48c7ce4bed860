"""The results of the bidding methods in a simulated market."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.bidding.simulation import Score
from shadowprice.options.bidding import Auction
from shadowprice.runs.records import BaseRecord, Parts, frame_files
from shadowprice.viewable import Viewable


class SimulationRecord(BaseRecord):
    kind: Literal["simulation"] = "simulation"
    seed: int
    n_users: int
    passes: int
    budget: float
    optimum: float
    methods: dict[str, Score]
    auction: Auction = "second-price"


@dataclass(frozen=True, repr=False)
class SimulationRun(Viewable):
    """`tables` are `learning`, `budgets`, `bids` and, if fresh users were tried, `pacing`."""

    record: SimulationRecord
    tables: dict[str, pd.DataFrame]
    has_rows = False

    def save(self, path: Path, overwrite: bool = False) -> None:
        self.record.write(path, frame_files(**self.tables), overwrite)

    @classmethod
    def load(cls, path: Path) -> "SimulationRun":
        record, parts = SimulationRecord.read(path), Parts(path)
        return cls(record, {name: parts.frame(name) for name in (Path(x).stem for x in parts)})
