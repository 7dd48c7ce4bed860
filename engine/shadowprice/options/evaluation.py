"""The options of `evaluate`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from shadowprice.errors import InputError
from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.shared import WithEncoding
from shadowprice.options.types import ByLabel, Column, Columns, Positive, RunSource, Source

_AS_THE_RUNS = Hint(placeholder="As the run's")


class NewRoles(Options):
    """Where a new experiment's columns differ from those of the run."""

    treatment: Column | None = Field(
        default=None, title="Offer column", description="The new experiment's offers."
    )
    revenue: Column | None = Field(
        default=None, title="Outcome column", description="Its outcome, if named otherwise."
    )
    cost: Column | None = Field(
        default=None, title="Cost column", description="What each of its rows cost."
    )
    id: Column | None = Field(default=None, title="Id column", description="Its people's ids.")
    propensity: Column | None = Field(
        default=None,
        title="Probability column",
        description="Each row's probability of the offer that it got.",
    )
    cluster: Column | None = Field(
        default=None,
        title="Cluster column",
        description="Its offers went to the whole groups in this column; '(none)' if to people.",
    )
    strata: Annotated[Columns, _AS_THE_RUNS] = Field(
        default=(), description="Its probabilities differed between the groups of these columns."
    )
    after: Annotated[Columns, _AS_THE_RUNS] = Field(
        default=(),
        title="Recorded after the offer",
        description="These of its columns were recorded after the offer.",
    )
    arm_share: ByLabel[Positive] = Field(
        default={},
        title="Planned share of",
        description="Each offer's planned share of it, to check the sample ratio.",
    )


class EvaluateOptions(NewRoles, WithEncoding):
    run: Annotated[
        RunSource | Sequence[RunSource] | Mapping[str, RunSource],
        Hint(metavar="RUN...", is_argument=True, is_repeated=True),
    ] = Field(
        kw_only=False,
        description="A run, or its folder. Of several, the first is the champion, and the others "
        "challenge it on the new experiment.",
    )
    budget_per_head: Annotated[float, Hint(metavar="AMOUNT")] = Field(
        kw_only=False, title="Budget per customer", description="The mean spend per customer."
    )
    on: Source | None = Field(
        default=None,
        title="New experiment",
        description="A new experiment with the run's columns. By default, the run's own.",
    )

    @model_validator(mode="after")
    def _check_experiment(self) -> Self:
        if self.on is None and (chosen := NewRoles.among(self).chosen()):
            raise InputError(f"{chosen[0].flag} describes a new experiment. Give one (--on).")
        return self
