"""A saved plan: all that is needed to make it again, and the judgement that it got."""

import json
import threading
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, Field

from shadowprice.allocation.judging import Judgement
from shadowprice.allocation.money import Margin
from shadowprice.allocation.terms import Terms
from shadowprice.data.files import replacing
from shadowprice.data.writing import check_output
from shadowprice.errors import InputError
from shadowprice.runs.folders import FORMAT
from shadowprice.runs.records import DataFile

# Two browsers may save under one name at once.
_SAVING = threading.Lock()


class Scenario(BaseModel):
    """A run is known by when it was `trained`. No `audience` means the experiment's people."""

    format: int = FORMAT
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    trained: datetime
    audience: DataFile | None
    budget: float
    terms: Terms
    margin: Margin | None
    judgement: Judgement

    @staticmethod
    def check_destination(path: Path, overwrite: bool = False) -> None:
        check_output(path, suffixes=(".json",))
        if path.exists() and not overwrite:
            raise InputError(f"The scenario '{path.stem}' exists. Choose another name.")

    def write(self, path: Path, overwrite: bool) -> None:
        with _SAVING, replacing(path) as draft:
            self.check_destination(path, overwrite)
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Scenario":
        try:
            content = json.loads(path.read_bytes())
            if content["format"] <= FORMAT:
                return cls.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is missing, or is not a whole scenario. Save it again."
            ) from error
        raise InputError(f"{path} was saved by a newer Shadowprice. Upgrade to open it.")
