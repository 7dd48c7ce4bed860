"""What a run stores about the round before it."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.runs.folders import MANIFEST, read_manifest
from shadowprice.runs.records import BaseRecord


class RoundComparison(BaseModel):
    """The `gain` per customer over the run that was trained at `previous`, at equal spend."""

    previous: datetime
    rows: int
    gain: Interval
    verdict: Literal["better", "no-evidence", "worse"]

    def bars_replacing(self, folder: Path) -> bool:
        """Whether the folder holds the previous run, and that is clearly better."""
        if self.verdict != "worse" or not (folder / MANIFEST).is_file():
            return False
        return BaseRecord.model_validate(read_manifest(folder)).created == self.previous
