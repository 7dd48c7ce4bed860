"""The options of `compare` and `build_log`."""

from typing import Annotated

from pydantic import Field

from shadowprice.options.option import Hint
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.shared import (
    WithDevice,
    WithEncoding,
    WithExperiment,
    WithProgress,
    WithRay,
    WithSeed,
)
from shadowprice.options.training import StudyOptions, TrainingSettings
from shadowprice.options.types import ByLabel, FilePath, Repeated, Share, Source

USUAL_METHODS = ("bi-dfcl", "tsm-sl", "lgbm-x")
REFERENCE = "tsm-sl learn-from=experiment"
EXPLORE = 0.1


class ComparisonSettings(WithDevice):
    methods: Annotated[Repeated[str], Hint(metavar="ENTRY", flag="--method")] = Field(
        default=USUAL_METHODS,
        description="The entries. Each is a method, or one with options: 'ips learn-from=both'.",
    )
    reference: Annotated[str, Hint(metavar="ENTRY")] = Field(
        default=REFERENCE, description="The entry that the others are measured against."
    )
    seeds: int = Field(default=3, ge=1, le=100, description="How often to train each entry.")
    budget_per_head: Annotated[Repeated[float], Hint(metavar="AMOUNT")] = Field(
        default=(), description="The budgets per customer at which to compare. By default, three."
    )
    predictions: Annotated[ByLabel[Source], Hint(metavar="NAME=FILE")] = Field(
        default={},
        title="Your own predictions (optional)",
        description="Your own out-of-fold predictions for the experiment's rows, by name.",
    )
    build_log: bool = Field(
        default=False,
        title="Build a biased log from part of the experiment",
        description="Make a biased log from part of the experiment.",
    )
    settings: Annotated[TrainingSettings | None, Hint(is_python_only=True)] = Field(
        default=None, description="The training settings that every entry starts from."
    )


class CompareOptions(StudyOptions, ComparisonSettings, WithRay, WithEncoding, WithProgress):
    out: Annotated[FilePath | None, Hint(metavar="DIR")] = Field(
        default=None,
        description="Keeps the result and every finished fit, so that none is made twice.",
    )


class BuildLogOptions(WithExperiment, ColumnRoles, WithSeed, WithEncoding, WithProgress):
    out: Annotated[FilePath | None, Hint(metavar="DIR")] = Field(
        default=None, description="A folder for experiment.parquet and log.parquet."
    )
    explore: Share = Field(default=EXPLORE, description="How often the log strays from its policy.")
