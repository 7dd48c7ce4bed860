"""All that a policy holds beside its graph."""

import datetime
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from shadowprice.allocation.constraints.frozen import FrozenRule
from shadowprice.data.io.ledger import Layout
from shadowprice.data.notices import Notice

FORMAT = 1
BUDGET = "the budget"


@dataclass(frozen=True)
class Input:
    """A column of the graph's `numbers` or, for text, of its `levels`.

    A label that is not among its `places` has the place `unknown`.
    """

    name: str
    kind: Literal["number", "date", "score", "text"]
    places: dict[str, int] | None = None
    unknown: int = 0


@dataclass(frozen=True)
class LiveOffer:
    """`treatment` is its label as the experiment stored it. A personal price counts by `share`."""

    label: str
    treatment: str | int | float
    is_fixed: bool
    price_column: str | None = None
    share: float = 1.0


@dataclass(frozen=True)
class Suppressed:
    """The digests of the people who are barred, by their id or by another `column`."""

    column: str | None
    digests: frozenset[str]

    @staticmethod
    def digest(text: str) -> str:
        """Of what is left after a spreadsheet, or a person, has typed an id again."""
        return hashlib.blake2b(text.lower().lstrip("+0").encode(), digest_size=8).hexdigest()


class PolicyRecord(BaseModel):
    """`prices` are the shadow prices of the budget and of each rule, by name.

    An uncertain cost is reserved at `reserve` times its prediction. Ties are parted by noise of
    the size `jitter`. `mix` has each offer's share of the people, and `promise` says what the plan
    should earn.
    """

    format: int = FORMAT
    created: datetime.datetime
    run: str
    budget: float
    expect: int
    until: datetime.datetime | None
    prices: dict[str, float]
    reserve: float
    jitter: float
    explore: float
    salt: str
    cluster: str | None
    offers: list[LiveOffer]
    inputs: list[Input]
    rules: list[FrozenRule]
    suppressed: list[Suppressed]
    layout: Layout
    mix: dict[str, float]
    promise: str
    notices: list[Notice]

    @cached_property
    def columns(self) -> list[str]:
        """Every one that a request is asked for."""
        names = (
            *(x.name for x in self.inputs),
            *(x.column for rule in self.rules for x in rule.where),
            *(x.price_column for x in self.offers),
            *(x.column for x in self.suppressed),
            self.layout.time,
            self.cluster,
        )
        return [*dict.fromkeys(filter(None, names))]
