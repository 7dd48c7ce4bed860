"""The options of `adopt`."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from shadowprice.errors import InputError
from shadowprice.options.option import Hint
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.shared import SavesRun, WithEncoding, WithProgress, WithSeed
from shadowprice.options.types import Column, Label, Repeated, Source

_NEED_AN_EXPERIMENT = (
    *("cost", "redeemed", "propensity", "cluster", "strata", "after", "outcomes", "arm_share"),
    *("features", "learner"),
)


class AdoptOptions(ColumnRoles, SavesRun, WithSeed, WithEncoding, WithProgress):
    file: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False,
        description="Your scores: revenue_<label> for every offer, or uplift_<label> for all but "
        "the control, and optionally cost_<label>. With a learner, an experiment.",
    )
    treatment: Column | None = Field(  # type: ignore[assignment]
        default=None,
        title="Offer column",
        description="If the file is an experiment that was scored out of fold: each row's offer.",
    )
    revenue: Column | None = Field(  # type: ignore[assignment]
        default=None, title="Outcome column", description="That experiment's outcome."
    )
    offer: Repeated[Label] = Field(
        default=(),
        description="With no experiment: the offers. By default, every label that has a score.",
    )
    prefix: str = Field(
        default="",
        title="Prefix of the columns",
        description="What comes before each score's name, if a file holds several models' scores.",
    )
    learner: Annotated[Any, Hint(is_python_only=True)] = Field(
        default=None,
        description="In place of scores: a model to cross-fit, in the style of scikit-learn, "
        "EconML or CausalML.",
    )
    # These say how a model is to be trained.
    dose: ClassVar[bool] = False  # type: ignore[misc]
    rising: ClassVar[bool] = False  # type: ignore[misc]
    source: ClassVar[None] = None  # type: ignore[misc]

    @model_validator(mode="after")
    def _check_experiment(self) -> Self:
        if bool(self.treatment) != bool(self.revenue):
            raise InputError("For an experiment, give both --treatment and --revenue.")
        if self.treatment and self.offer:
            raise InputError("An experiment's offers are those in --treatment. Go without --offer.")
        for name in () if self.treatment else _NEED_AN_EXPERIMENT:
            if (value := getattr(self, name)) is not None and value not in ((), {}):
                option = self.declared()[name].mention
                raise InputError(f"{option} needs an experiment. Give --treatment and --revenue.")
        return self

    @property
    def roles(self) -> ColumnRoles:
        """With no experiment, the names are those that a later file is expected to have."""
        given = {name: getattr(self, name) for name in ColumnRoles.model_fields}
        names = {"treatment": self.treatment or "treatment", "revenue": self.revenue or "revenue"}
        given.update(names)
        return ColumnRoles(**given)
