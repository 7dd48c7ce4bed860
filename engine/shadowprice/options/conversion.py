"""The options of `cvr`."""

from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from shadowprice.options.option import Hint
from shadowprice.options.roles import require_distinct, single_columns
from shadowprice.options.shared import (
    SavesRun,
    WithDevice,
    WithEncoding,
    WithFeatures,
    WithProgress,
    WithSeed,
)
from shadowprice.options.types import Column, Columns, NonNegative, Source

ConversionMethod = Literal["dcmt", "click-only", "esmm", "ipw", "dr", "escm2-ipw", "escm2-dr"]
METHODS: tuple[ConversionMethod, ...] = get_args(ConversionMethod)
_OTHER_NAMES = {"naive": "click-only", "escm2": "escm2-ipw"}


def _usual_name(method: object) -> object:
    return _OTHER_NAMES.get(str(method), method)


class ConversionRoles(WithFeatures):
    click: Annotated[Column, Hint(guess="click|clicked|is_click|visit")] = Field(
        title="Click column", description="Whether the impression was clicked: yes or no."
    )
    conversion: Annotated[Column, Hint(guess="conversion|converted|purchase|bought")] = Field(
        title="Conversion column", description="Yes or no, and only after a click."
    )
    id: Annotated[Column | None, Hint(guess="impression_id|id")] = Field(
        default=None, title="Id column", description="It comes back in predictions."
    )
    time: Column | None = Field(
        default=None, title="Time column", description="Other dates count back from it."
    )
    own: Annotated[Columns, Hint(metavar="COL", placeholder="None", is_repeated=True)] = Field(
        default=(),
        title="Your own predicted rates",
        description="Columns of your own predicted conversion rates, to audit.",
    )

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        require_distinct(self.columns())
        return self

    def columns(self) -> dict[str, str]:
        own = {f"prediction {place}": column for place, column in enumerate(self.own, 1)}
        return single_columns(self, ConversionRoles) | own


class ConversionSettings(WithSeed, WithDevice):
    method: Annotated[ConversionMethod, BeforeValidator(_usual_name), Hint(metavar="NAME")] = Field(
        default="dcmt", description="DCMT, or one of the baselines in docs/conversion.md."
    )
    regulariser: NonNegative = Field(default=0.001, description="DCMT's λ₁.")
    clip: float | None = Field(
        default=None, gt=0, le=0.5, description="The least click rate that training weights by."
    )
    hidden: Annotated[Columns, Hint(placeholder="None")] = Field(
        default=(), title="Hidden features", description="Features that only the click tower sees."
    )
    calibrate: bool = Field(default=True, description="Correct the served rates.")


class CvrOptions(ConversionRoles, SavesRun, ConversionSettings, WithEncoding, WithProgress):
    file: Annotated[Source, Hint(is_argument=True)] = Field(
        kw_only=False, description="One row for each impression."
    )
