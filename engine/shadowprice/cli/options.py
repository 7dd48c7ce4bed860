"""Arguments and options that several commands take."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from shadowprice.errors import InputError

T = TypeVar("T")

Experiment = Annotated[Path, Option(metavar="FILE", help="The randomised experiment.")]
Log = Annotated[Path | None, Option(metavar="FILE", help="A historical log.")]
Seed = Annotated[int, Option(metavar="N")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda")]
Ray = Annotated[str | None, Option(metavar="ADDRESS|local", help="Work on this Ray cluster.")]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="The folder of a saved run.")]
People = Annotated[Path, Argument(metavar="FILE", help="The people to score.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="Where to write: .csv, .parquet or .xlsx.")]
OutRun = Annotated[Path, Option(metavar="RUN", help="The folder to save the run in.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run at --out.")]
Features = Annotated[str | None, Option(metavar="A,B,C", help="By default, every usable column.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="For CSV that is not UTF-8, UTF-16 or Windows-1252.")
]


Current = Annotated[
    str | None, Option(metavar="COL", help="Each person's offer under today's policy.")
]


def number(help: str) -> Any:
    return Option(metavar="X", help=help)


def column(help: str) -> Any:
    return Option(metavar="COL", help=help)


def passed_on(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's options, for the verb that takes the same ones."""
    return {name: value for name, value in arguments.items() if name != "as_json"}


def by_label(
    option: str, pairs: list[str] | None, convert: Callable[[str], T], example: str
) -> dict[str, T]:
    """Read repeated LABEL=VALUE options. The label may itself hold '='."""
    values: dict[str, T] = {}
    for pair in pairs or []:
        label, _, value = pair.rpartition("=")
        if label in values:
            raise InputError(f"{option} gives '{label}' twice. Give each once.")
        with suppress(ValueError):
            values[label] = convert(value)
        if not (label and label in values):
            raise InputError(f"{option} '{pair}' cannot be read. Write it like {example}.")
    return values
