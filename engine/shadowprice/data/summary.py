"""A result as plain data."""

from dataclasses import dataclass, fields
from typing import Any

from pydantic_core import to_jsonable_python


@dataclass(frozen=True)
class Summarised:
    def summary(self) -> dict[str, Any]:
        """As `--json` prints it: every field but those that `repr` leaves out too."""
        return to_jsonable_python({x.name: getattr(self, x.name) for x in fields(self) if x.repr})
