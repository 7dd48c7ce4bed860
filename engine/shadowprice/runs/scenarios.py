"""A saved plan: all that is needed to make it again, and the recommendation that it got."""

import hashlib
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from shadowprice.allocation.evaluation.profit import Margin
from shadowprice.allocation.evaluation.recommendation import Recommendation
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.errors import InputError, quoted
from shadowprice.options.audience import RepeatedRow
from shadowprice.options.planning import OLD_SEND, PlanTerms
from shadowprice.options.types import FilePath
from shadowprice.runs.documents import Document
from shadowprice.runs.outputs import check_output
from shadowprice.runs.records import DataFile

# Two browsers may save under one name at once.
_SAVING = threading.Lock()


class Scenario(Document):
    """A run is known by when it was `trained`. No `audience` means the experiment's people."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    if_damaged = "is not a whole scenario. Save it again."
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    author: str | None = None
    currency: str = ""
    mix: dict[str, int] = {}  # noqa: RUF012
    trained: datetime
    audience: DataFile | None
    id: str | None = None
    repeats: RepeatedRow | None = None
    suppressed: list[DataFile] = []  # noqa: RUF012
    budget: float
    terms: PlanTerms
    margin: Margin | None
    recommendation: Recommendation = Field(
        validation_alias="judgement", serialization_alias="judgement"
    )

    @field_validator("recommendation")
    @classmethod
    def _require_profit(cls, saved: Recommendation) -> Recommendation:
        """0.2.0 shipped plans whose profit nobody knew."""
        if saved.call == "ship" and saved.profit is None:
            return replace(saved, call="not-judged", cause="no-value")
        return saved

    def recommendation_for(self, outcome: PrimaryOutcome) -> Recommendation:
        """0.2.0 also subtracted money from counts, which only the run's outcome can reveal."""
        if self.margin is None or self.margin.suits(outcome):
            return self.recommendation
        unknown = replace(self.recommendation, profit=None, people_to_test=None)
        return replace(unknown, call="not-judged", cause="no-value")

    @field_validator("terms", mode="before")
    @classmethod
    def _keep_the_list(cls, terms: Any) -> Any:
        """0.2.0 stored no reserve and no send: it held nothing back, and had one slice a run."""
        if not isinstance(terms, dict):
            return terms
        return {"reserve": 0, "send": OLD_SEND if terms.get("explore") else ""} | terms

    @property
    def digest(self) -> str:
        """The same for every saving of one plan, and different once anything in it changes."""
        files = [x.sha256 for x in (self.audience, *self.suppressed) if x]
        fields = {"trained", "id", "repeats", "budget", "terms", "margin"}
        plan = f"{self.model_dump_json(include=fields, exclude_defaults=True)} {files}"
        return hashlib.sha256(plan.encode()).hexdigest()[:24]

    def require_suppression(self, given: Iterable[DataFile]) -> None:
        """A newer file may stand in, but its people are never let through unasked."""
        if len([*given]) < len(self.suppressed):
            names = quoted(file.name for file in self.suppressed)
            raise InputError(
                f"The scenario was saved with the people of {names} barred. Give the suppression "
                "files again (--suppress)."
            )

    @staticmethod
    def check_destination(path: Path, overwrite: bool = False) -> None:
        check_output(path, suffixes=(".json",))
        if path.exists() and not overwrite:
            raise InputError(f"The scenario '{path.stem}' exists. Choose another name.")

    def write(self, path: Path, overwrite: bool) -> None:
        with _SAVING:
            self.check_destination(path, overwrite)
            self.write_file(path)


def read_scenarios(paths: Sequence[FilePath]) -> dict[str, Scenario]:
    """By the names of their files."""
    saved = {Path(path).stem: Scenario.read_file(Path(path)) for path in paths}
    if len(saved) < len(paths):
        raise InputError("Two scenarios have the same name. Rename one.")
    return saved
