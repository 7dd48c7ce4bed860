"""How an experiment's offers were given, and what must be asked where the data cannot say."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from shadowprice.data.notices import Notice
from shadowprice.errors import InputError

AS_A_LOG = (
    "It can still give a provisional run, as a log alone (train with --obs in place of --rct), or "
    "be the log beside an experiment."
)


@dataclass(frozen=True)
class Stratum:
    """People who had the same probabilities. `counts` are its rows on each of the offers."""

    name: str
    counts: list[int]


@dataclass(frozen=True)
class Design:
    """By default, one lottery over single people.

    `cluster` is the column of the groups that were randomised whole. `balance` has each feature's
    largest difference between the offers, in standard deviations. `statements` say what the user
    answered and what was found, and go with every result.
    """

    offers: list[str] = field(default_factory=list)
    cluster: str | None = None
    n_clusters: int | None = None
    strata: list[Stratum] = field(default_factory=list)
    balance: dict[str, float] = field(default_factory=dict)
    statements: list[Notice] = field(default_factory=list)


@dataclass(frozen=True)
class Answer:
    """It sets `option` to `value`, or adds `value` to it."""

    text: str
    option: str
    value: Any

    @property
    def flag(self) -> str:
        flag = f"--{self.option.replace('_', '-')}"
        return flag if self.value is True else f"{flag} {shlex.quote(self.value)}"


@dataclass(frozen=True)
class Question:
    """`otherwise` says what follows if no answer is true."""

    text: str
    answers: list[Answer]
    otherwise: str = ""

    def __str__(self) -> str:
        answers = (f"- {answer.text}: {answer.flag}" for answer in self.answers)
        return "\n".join(filter(None, [self.text, *answers, self.otherwise]))


class Unanswered(InputError):
    """Nothing is done until these questions are answered. `design` is what was found so far."""

    def __init__(self, questions: list[Question], design: Design | None = None) -> None:
        super().__init__(questions, design)
        self.questions, self.design = questions, design

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.questions))
