"""Open a saved run."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias, TypeVar

from shadowprice.errors import InputError
from shadowprice.runs.records import kind_of

_CLASSES = {
    "uplift": "Run",
    "conversion": "ConversionRun",
    "evaluation": "EvaluationRun",
    "bidding": "BiddingRun",
    "simulation": "SimulationRun",
}


class Saved(Protocol):
    def save(self, path: Path, overwrite: bool = False) -> None: ...

    @classmethod
    def load(cls, path: Path) -> Self: ...


Kind = TypeVar("Kind", bound=Saved)
FilePath: TypeAlias = str | os.PathLike[str]
RunSource: TypeAlias = Saved | FilePath


def load(run: RunSource) -> Any:
    """Open a saved run of any kind."""
    if not isinstance(run, str | os.PathLike):
        return run
    kind = kind_of(Path(run))
    return getattr(import_module(f"shadowprice.runs.{kind}_run"), _CLASSES[kind]).load(Path(run))


def load_as(kind: type[Kind], run: RunSource) -> Kind:
    if isinstance(run, str | os.PathLike):
        return kind.load(Path(run))
    if not isinstance(run, kind):
        raise InputError(f"This needs a {kind.__name__}, and was given a {type(run).__name__}.")
    return run
