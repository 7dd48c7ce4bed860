"""Who an audience's people are, and what their list carries."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from shadowprice.options.model import Options
from shadowprice.options.option import Hint
from shadowprice.options.types import Column, Columns, Sources

RepeatedRow: TypeAlias = Literal["first", "last"]


class WithKey(Options):
    id: Annotated[Column | None, Hint(placeholder="Automatic")] = Field(
        default=None,
        title="Id column",
        description="The audience's column that says who each person is, or 'row' to number the "
        "rows. By default it is found.",
    )


class WithKeep(Options):
    keep: Annotated[Columns, Hint(placeholder="None")] = Field(
        default=(),
        title="Columns to keep",
        description="More of the audience's columns to carry into the result.",
    )


class AudienceOptions(WithKey):
    repeats: RepeatedRow | None = Field(
        default=None,
        title="Row that counts",
        description="The row that describes a person whose rows differ in their features.",
    )
    suppress: Sources = Field(
        default=(),
        title="Suppression files",
        description="A file of the ids of people who must get no offer.",
    )
