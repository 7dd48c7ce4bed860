"""A comparison's folder: every finished fit, so that none is made twice, and the result."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.league import League
from shadowprice.data.io.files import replacing
from shadowprice.data.notices import Notice
from shadowprice.runs import tables
from shadowprice.runs.documents import Document
from shadowprice.viewable import Viewable

RESULT = "comparison.json"


class Comparison(Viewable, Document):
    """`winner` is None unless the evidence names one. `training_seconds` is a mean over seeds."""

    if_damaged = "cannot be read. Run the comparison again."
    created: datetime
    experiment: str
    revenue: str
    seeds: int
    winner: str | None
    explanation: str
    league: League
    training_seconds: dict[str, float]
    notices: list[Notice]
    lower_is_better: bool = False
    counts_people: bool = False

    def save(self, folder: Path) -> None:
        self.write_file(folder / RESULT)

    @classmethod
    def read(cls, folder: Path) -> "Comparison":
        return cls.read_file(folder / RESULT)


@dataclass(frozen=True)
class FitStore:
    """With no folder, nothing is kept."""

    folder: Path | None

    def read(self, recipe: str) -> tuple[Evidence, float] | None:
        """A fit's evidence and seconds. `recipe` must name all that the fit depends on."""
        if self.folder is None or not all(x.exists() for x in _paths(self.folder, recipe)):
            return None
        timing, scores = (path.read_bytes() for path in _paths(self.folder, recipe))
        try:
            return tables.evidence_from_bytes(scores), float(timing)
        except (ValueError, OSError):  # It was cut short, and is simply made again.
            return None

    def write(self, recipe: str, evidence: Evidence, seconds: float) -> None:
        if self.folder:
            contents = str(seconds).encode(), tables.evidence_to_bytes(evidence)
            for path, content in zip(_paths(self.folder, recipe), contents, strict=True):
                with replacing(path) as draft:
                    draft.write_bytes(content)


def _paths(folder: Path, recipe: str) -> tuple[Path, Path]:
    stem = folder / "fits" / hashlib.sha256(recipe.encode()).hexdigest()[:24]
    return stem.with_suffix(".seconds"), stem.with_suffix(".parquet")
