"""Business rules, as the user writes them."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from shadowprice.errors import InputError, require_choice

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_RULE = re.compile(
    r"\s*(?:(?P<kind>count|spend)(?:\s+(?:of|on)\s+(?P<offer>.+?))?\s*(?P<side>[<>]=)\s*"
    r"(?P<amount>-?\d+\.?\d*(?:e\+?\d+)?)|no\s+(?P<banned>.+?))"
    r"(?:\s+where\s+(?P<column>.+?)\s*(?P<comparison>[!<>]=|[=<>])\s*(?P<values>.+?))?\s*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Condition:
    """With = and !=, any of `values` counts. A blank cell equals nothing."""

    column: str
    comparison: str
    values: tuple[str, ...]

    def __post_init__(self) -> None:
        require_choice("comparison", self.comparison, COMPARISONS)

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {' | '.join(self.values)}"


@dataclass(frozen=True)
class Rule:
    """A cap or floor on a `count` of people or on their `spend`; or `no`, which forbids.

    With no `offer`, it is about every offer but the control, or about all spend.
    """

    kind: Literal["count", "spend", "no"]
    offer: str | None = None
    is_floor: bool = False
    amount: float = 0.0
    where: Condition | None = None

    def __post_init__(self) -> None:
        if not math.isfinite(self.amount) or (self.kind == "count" and self.amount % 1):
            raise InputError(f"The rule '{self}' needs a finite amount, and a count a whole one.")

    @classmethod
    def parse(cls, text: str) -> "Rule":
        if not (found := _RULE.fullmatch(text)):
            raise InputError(
                f"The rule '{text}' cannot be read. Write it like 'count of voucher <= 500', "
                "'spend >= 200 where region = North' or 'no offers where opted_out = yes'."
            )
        where = None
        if found["column"]:
            values = tuple(value.strip() for value in found["values"].split("|"))
            where = Condition(found["column"], found["comparison"], values)
        if found["banned"]:
            return cls(
                "no", None if found["banned"].lower() == "offers" else found["banned"], where=where
            )
        kind: Literal["count", "spend"] = "count" if found["kind"].lower() == "count" else "spend"
        return cls(kind, found["offer"], found["side"] == ">=", float(found["amount"]), where)

    def __str__(self) -> str:
        where = f" where {self.where}" if self.where else ""
        if self.kind == "no":
            return f"no {self.offer or 'offers'}{where}"
        offer = f" {'of' if self.kind == 'count' else 'on'} {self.offer}" if self.offer else ""
        return f"{self.kind}{offer} {'>=' if self.is_floor else '<='} {self.amount:.12g}{where}"
