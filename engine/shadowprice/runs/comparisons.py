"""A comparison's folder: every finished fit, so that none is made twice, and the result."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from shadowprice.allocation.comparison import League
from shadowprice.allocation.evidence import Evidence
from shadowprice.data.notices import Notice
from shadowprice.data.writing import replacing
from shadowprice.errors import InputError
from shadowprice.runs import tables
from shadowprice.runs.folders import FORMAT

RESULT = "comparison.json"


class Comparison(BaseModel):
    """`winner` is None unless the evidence names one. `training_seconds` is a mean over seeds."""

    format: int = FORMAT
    created: datetime
    experiment: str
    revenue: str
    seeds: int
    winner: str | None
    explanation: str
    league: League
    training_seconds: dict[str, float]
    notices: list[Notice]

    def save(self, folder: Path) -> None:
        with replacing(folder / RESULT) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Comparison":
        try:
            return cls.model_validate_json((folder / RESULT).read_bytes())
        except (OSError, ValidationError) as error:
            raise InputError(
                f"{folder / RESULT} cannot be read. Run the comparison again."
            ) from error


@dataclass(frozen=True)
class FitStore:
    """With no folder, nothing is kept."""

    folder: Path | None

    def fit_once(
        self, recipe: str, fit: Callable[[], tuple[Evidence, float]]
    ) -> tuple[Evidence, float]:
        """A fit's evidence and seconds. `recipe` must name all that the fit depends on."""
        if self.folder is None:
            return fit()
        stem = self.folder / "fits" / hashlib.sha256(recipe.encode()).hexdigest()[:24]
        scores, timing = stem.with_suffix(".parquet"), stem.with_suffix(".seconds")
        if not (scores.exists() and timing.exists()):
            evidence, seconds = fit()
            for path, content in (
                (timing, str(seconds).encode()),
                (scores, tables.evidence_to_bytes(evidence)),
            ):
                with replacing(path) as draft:
                    draft.write_bytes(content)
        return tables.evidence_from_bytes(scores.read_bytes()), float(timing.read_text())
