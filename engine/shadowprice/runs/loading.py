"""Open a saved run."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from shadowprice.errors import InputError
from shadowprice.options.types import Run, RunSource
from shadowprice.runs.kinds import kind_of

AnyRun = TypeVar("AnyRun", bound=Run)


def load_any(run: RunSource) -> Any:
    """Only the module of the run's own kind is imported."""
    if not isinstance(run, str | os.PathLike):
        return run
    path = Path(run).expanduser()
    name = kind_of(path).name
    module = import_module(f"shadowprice.runs.{name}_run")
    return getattr(module, f"{name.title()}Run").load(path)


def load_as(kind: type[AnyRun], run: RunSource) -> AnyRun:
    if isinstance(run, str | os.PathLike):
        return kind.load(Path(run).expanduser())
    if not isinstance(run, kind):
        raise InputError(f"This needs {kind.__name__}, and was given {type(run).__name__}.")
    return run
