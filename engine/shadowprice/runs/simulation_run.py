"""The results of a simulated bidding contest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from shadowprice.bidding.contest import Score
from shadowprice.runs import folders, tables
from shadowprice.runs.records import BaseRecord, read_part


class SimulationRecord(BaseRecord):
    kind: Literal["simulation"] = "simulation"
    seed: int
    n_users: int
    passes: int
    budget: float
    optimum: float
    methods: dict[str, Score]


@dataclass(frozen=True)
class SimulationRun:
    """`tables` are `learning`, `budgets`, `bids` and, if fresh users were tried, `pacing`."""

    record: SimulationRecord
    tables: dict[str, pd.DataFrame]

    def save(self, path: Path, overwrite: bool = False) -> None:
        files = {f"{name}.parquet": tables.frame_to_bytes(x) for name, x in self.tables.items()}
        self.record.write(path, files, overwrite)

    @classmethod
    def load(cls, path: Path) -> "SimulationRun":
        record, names = SimulationRecord.read(path), folders.read_manifest(path)["files"]
        return cls(
            record, {Path(x).stem: tables.frame_from_bytes(read_part(path, x)) for x in names}
        )
