"""Options that several verbs take."""

from typing import Annotated

from pydantic import Field

from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.types import (
    Column,
    Columns,
    Destination,
    Device,
    FilePath,
    RunSource,
    Source,
    Sources,
)
from shadowprice.progress import Reporter, ignore

RunFolder = Annotated[FilePath, Hint(metavar="RUN")]


class WithExperiment(Options):
    rct: Sources = Field(
        kw_only=False, description="The randomised experiment, or several with the same columns."
    )


class WithLog(WithExperiment):
    obs: Source | None = Field(default=None, kw_only=False, description="A historical log.")


class WithRun(Options):
    run: Annotated[RunSource, Hint(is_argument=True)] = Field(
        kw_only=False, description="A run, or the folder that it was saved in."
    )


class WithPeople(WithRun):
    people: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False, description="The audience: one row for each person, with the run's features."
    )


class WithFeatures(Options):
    features: Annotated[Columns | None, Hint(placeholder="Every usable column")] = Field(
        default=None, description="The columns to learn from. By default, every usable one."
    )


class WithCurrentPolicy(Options):
    current: Annotated[Column | None, Hint(placeholder="No column")] = Field(
        default=None,
        title="Today's policy",
        description="The audience's column that holds the offer that each person gets today.",
    )


class WithSeed(Options):
    seed: int = Field(
        default=0, ge=0, le=2**31 - 1, description="The same data and seed give the same result."
    )


class WithDevice(Options):
    device: Device = Field(
        default="auto", description="Where to compute. auto takes a GPU, if any."
    )


class WithRay(Options):
    ray: Annotated[str | None, Hint(metavar="ADDRESS|local")] = Field(
        default=None, description="Work on this Ray cluster."
    )


class WithEncoding(Options):
    encoding: Annotated[str | None, Hint(metavar="NAME")] = Field(
        default=None, description="For CSV that is not UTF-8, UTF-16 or Windows-1252."
    )


class WithProgress(Options):
    progress: Annotated[Reporter, Hint(is_python_only=True)] = Field(
        default=ignore, exclude=True, description="A function that is told how far the work is."
    )


class WithOverwrite(Options):
    overwrite: bool = Field(default=False, description="Replace an earlier run in that folder.")


class SavesRun(WithOverwrite):
    out: RunFolder | None = Field(default=None, description="The folder to save the run in.")


class ReplacesTable(Options):
    overwrite: bool = Field(default=False, description="Replace a database table of that name.")


class WritesTable(ReplacesTable):
    out: Destination | None = Field(
        default=None, description="Where to write: .csv, .parquet, .xlsx, or a database table."
    )
