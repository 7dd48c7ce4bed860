"""The options of `train`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, WrapValidator, model_validator

from shadowprice.errors import InputError, require_choice
from shadowprice.options.hyperparameters import Hyperparameters, explain_refusal
from shadowprice.options.option import Hint
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.shared import (
    SavesRun,
    WithDevice,
    WithEncoding,
    WithLog,
    WithProgress,
    WithRay,
    WithSeed,
)
from shadowprice.options.types import (
    Count,
    Positive,
    PositiveShare,
    Repeated,
    RunSource,
    Share,
    Sources,
)

TrainingData = Literal["experiment", "log", "both"]
_AUTO = Hint(placeholder="auto")


def _ascending(shares: tuple[float, ...]) -> tuple[float, ...]:
    if not shares:
        raise InputError("Give one or more training budgets, each a share above 0 and up to 1.")
    return tuple(sorted(shares))


class TrainingSettings(WithSeed, WithDevice):
    """None leaves a choice to the method."""

    method: Annotated[str, Hint(metavar="NAME")] = Field(
        default="bi-dfcl",
        description="If in doubt, keep bi-dfcl. A comparison shows which does best on your data.",
    )
    learn_from: TrainingData | None = Field(
        default=None, description="The tables to learn from. By default, the method's own choice."
    )
    train_budget: Annotated[Repeated[PositiveShare], AfterValidator(_ascending)] = Field(
        default=(0.15, 0.35, 0.6),
        validation_alias="budgets",
        serialization_alias="budgets",
        title="Training budgets",
        description="Places along the budget slider where decisions are scored in training.",
    )
    hypergradient: Literal["cg", "explicit", "last-layer"] | None = Field(
        default=None, description="How the Bridge learns. By default, the method's own way."
    )
    reward: Literal["priced", "published"] = Field(
        default="priced", description="Whether the decision loss prices an offer's cost."
    )
    bridge: Literal["gates", "reweighting"] = Field(
        default="gates", description="What the Bridge controls."
    )
    gate: Annotated[Share | None, _AUTO] = Field(
        default=None, title="Fixed gate", description="Fix every gate, in place of a Bridge."
    )
    temperature: Annotated[Positive | None, _AUTO] = Field(
        default=None, description="Of the decision loss. By default, the method's own."
    )
    inner_steps: Count = Field(
        default=5,
        title="Inner steps (k)",
        description="The Target's steps for each step of the Bridge: the paper's k.",
    )
    cg_steps: Count = Field(
        default=50, title="CG steps", description="The most iterations of conjugate gradients."
    )
    epochs: Annotated[Count | None, _AUTO] = Field(
        default=None,
        description="Exactly this many passes of the method proper, with no early stop.",
    )
    hyperparameters: Annotated[
        Hyperparameters | None,
        WrapValidator(explain_refusal),
        Hint("by-label", "NAME=X", "--hyperparameter", is_repeated=True),
    ] = Field(
        default=None,
        description="Other values for the default method's constants, for an ablation.",
    )

    @model_validator(mode="after")
    def _check_gate(self) -> Self:
        if self.gate is not None and self.bridge != "gates":
            raise InputError("A fixed --gate goes without --bridge reweighting.")
        return self

    def varied(self, entry: str) -> Self:
        """These settings for an entry such as 'bi-dfcl-ppl hypergradient=explicit gate=0.5'."""
        method, *pairs = entry.split() or [""]
        options = {
            name: option
            for name, option in TrainingSettings.declared().items()
            if name not in ("method", "seed", "hyperparameters")
        }
        options["budgets"] = options["train_budget"]
        changes: dict[str, Any] = {}
        for pair in pairs:
            name, _, value = pair.partition("=")
            name = name.replace("-", "_")
            require_choice("option", name, options)
            option = options[name]
            changes[option.name] = value.split("+") if option.hint.is_repeated else value
        return self.replace(method=method, **changes)


class StudyOptions(WithLog, ColumnRoles):
    """The tables to learn from, and what their columns mean."""

    @property
    def has_log(self) -> bool:
        return self.obs is not None or bool(self.source)


class TrainOptions(
    StudyOptions,
    SavesRun,
    TrainingSettings,
    WithRay,
    WithEncoding,
    WithProgress,
):
    """Of `train`."""

    rct: Sources = Field(
        default=(),
        kw_only=False,
        description="The randomised experiment, or several with the same columns. With none, the "
        "log alone gives a provisional run.",
    )
    previous: RunSource | None = Field(
        default=None,
        description="The last round's run: keep its features and design, and compare with it.",
    )

    @property
    def is_provisional(self) -> bool:
        return isinstance(self.rct, list | tuple) and not self.rct

    @property
    def main_sources(self) -> Sources:
        """The experiments, or the log that takes their place."""
        return self.obs if self.is_provisional and self.obs is not None else self.rct

    @property
    def has_log(self) -> bool:
        """Beside an experiment."""
        return super().has_log and not self.is_provisional

    @model_validator(mode="after")
    def _check_log_alone(self) -> Self:
        if not self.is_provisional:
            return self
        if self.obs is None:
            raise InputError("Give an experiment (--rct), a log (--obs), or both.")
        for name in ("previous", "source", "strata", "arm_share"):
            if getattr(self, name):
                raise InputError(f"{self.declared()[name].flag} needs an experiment (--rct).")
        return self
