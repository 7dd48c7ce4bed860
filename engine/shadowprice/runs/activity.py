"""What people did in a workspace: their open plans, downloads, results and decisions."""

from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from pydantic import Field

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.options.offline_eval import Stakes
from shadowprice.runs.documents import Document
from shadowprice.runs.scenarios import Scenario

Choice: TypeAlias = Literal["approved", "test first", "rejected"]


class Act(Document):
    if_damaged = "is damaged."
    by: str
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class OpenPlan(Document):
    """All that one person has chosen on the pages, under an address of its own."""

    if_damaged = "is damaged."
    choices: dict[str, Any]


class Download(Act):
    """The record of a list: the `plan` that made it, and the `sha256` of the file."""

    file: str
    sha256: str
    plan: Scenario


class SignOff(Act):
    choice: Choice
    comment: str

    def __str__(self) -> str:
        signed = f"{self.choice.capitalize()}, by {self.by} on {self.at:%Y-%m-%d}."
        return f"{signed} {self.comment}".strip()


class Realised(Act):
    """By their titles, the totals that a plan promised and those that came of it."""

    outcomes: str
    promised: dict[str, float]
    realised: dict[str, Interval | None]


class AgreedStakes(Act):
    stakes: Stakes


class Profile(Document):
    """The name that a browser goes by, where there is no sign-in."""

    if_damaged = "is damaged."
    name: str
