"""Business rules, as the user writes them. What cannot be read for certain is refused."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NoReturn, TypeAlias

from pydantic import BeforeValidator

from shadowprice.errors import InputError, require_choice

RuleKind: TypeAlias = Literal["count", "share", "spend", "no"]

EQUALITIES, ORDERS, BLANK_TESTS = ("=", "!="), ("<", "<=", ">", ">="), ("is blank", "is not blank")
COMPARISONS = (*EQUALITIES, *ORDERS, *BLANK_TESTS)
ROUND_THOUSANDS = r"[1-9]\d{0,2}\.000"
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_HEAD = re.compile(
    r"(?P<kind>count|share|spend)(?:\s+(?:of|on)\s+(?P<offer>.+?))?\s*(?P<side>[<>]=|[≤≥])\s*"
    r"(?P<amount>-?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(?P<percent>%)?|no\s+(?P<banned>.+)",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"(?P<column>.+?)(?:\s*(?P<comparison>[!<>=]=|<>|[=<>≠≤≥])\s*(?P<values>.+)"
    r"|\s+(?P<blank>is(?: not)? blank))",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?<![^\s=<>|])("[^"]+"|'[^']+')(?![^\s=<>!|])""")


@dataclass(frozen=True)
class Condition:
    """With = and !=, any of `values` counts. A blank cell equals nothing."""

    column: str
    comparison: str
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require_choice("comparison", self.comparison, COMPARISONS)

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {' | '.join(self.values)}".strip()


def _as_several(stored: Any) -> Any:
    """0.2.0 stored one condition or none, and took a comma in an amount to mark thousands."""
    if not isinstance(stored, dict):
        return stored or ()
    if stored["comparison"] in ORDERS:
        stored = stored | {"values": [value.replace(",", "") for value in stored["values"]]}
    return [stored]


@dataclass(frozen=True)
class Rule:
    """A cap or floor on a `count` or `share` of people or on their `spend`; or `no`, which forbids.

    It is about the people for whom all of `where` holds. With no `offer`, it is about every offer
    but the control, or about all spend.
    """

    kind: RuleKind
    offer: str | None = None
    is_floor: bool = False
    amount: float = 0.0
    where: Annotated[tuple[Condition, ...], BeforeValidator(_as_several)] = ()

    def __post_init__(self) -> None:
        if not math.isfinite(self.amount) or (self.kind == "count" and self.amount % 1):
            raise InputError(f"The rule '{self}' needs a finite amount, and a count a whole one.")
        if self.kind == "share" and not 0 <= self.amount <= 1:
            raise InputError(f"The rule '{self}' needs a share from 0% to 100%.")

    @classmethod
    def parse(cls, text: str) -> "Rule":
        return _Reader(text).rule()

    @property
    def is_ban(self) -> bool:
        return self.kind == "no" or (self.kind != "spend" and not (self.is_floor or self.amount))

    def __str__(self) -> str:
        where = f" where {' and '.join(map(str, self.where))}" if self.where else ""
        if self.kind == "no":
            return f"no {self.offer or 'offers'}{where}"
        offer = f" {'on' if self.kind == 'spend' else 'of'} {self.offer}" if self.offer else ""
        amount = f"{100 * self.amount:.12g}%" if self.kind == "share" else f"{self.amount:.12g}"
        return f"{self.kind}{offer} {'>=' if self.is_floor else '<='} {amount}{where}"


class _Reader:
    """Text in quotes is set aside under a number, so that nothing in it is taken for syntax."""

    def __init__(self, text: str) -> None:
        self._text = text
        pieces = _QUOTED.split(" ".join(text.replace("\0", " ").split()))
        self._quoted = [piece[1:-1] for piece in pieces[1::2]]
        pieces[1::2] = [f"\0{place}\0" for place in range(len(self._quoted))]
        self._masked = "".join(pieces)

    def rule(self) -> Rule:
        head, *conditions = re.split(" where ", self._masked, maxsplit=1, flags=re.IGNORECASE)
        found = _HEAD.fullmatch(head) or self._refuse()
        where = self._conditions(conditions[0]) if conditions else ()
        if banned := found["banned"]:
            return Rule(
                "no", None if banned.lower() == "offers" else self._own(banned), where=where
            )
        kind: Any = found["kind"].lower()
        amount = float(found["amount"])
        if found["percent"] and kind != "share":
            self._refuse("Only a share takes a percentage, as in 'share of voucher <= 30%'.")
        if kind == "share" and not found["percent"] and amount >= 1:
            self._refuse("Write a share with its sign, as in 30%.")
        if re.fullmatch(ROUND_THOUSANDS, found["amount"]):
            self._refuse("Write the amount without a mark for thousands.")
        offer = found["offer"] and self._own(found["offer"])
        is_floor = found["side"] in (">=", "≥")
        return Rule(kind, offer, is_floor, amount / 100 if found["percent"] else amount, where)

    def _conditions(self, text: str) -> tuple[Condition, ...]:
        """An `and` that no comparison follows is a part of a value: 'Trinidad and Tobago'."""
        first, *rest = re.split("( and )", text, flags=re.IGNORECASE)
        parts = [first]
        for joint, part in zip(rest[::2], rest[1::2], strict=True):
            if _CONDITION.fullmatch(parts[-1]) and _CONDITION.fullmatch(part):
                parts.append(part)
            else:
                parts[-1] += joint + part
        return tuple(map(self._condition, parts))

    def _condition(self, text: str) -> Condition:
        found = _CONDITION.fullmatch(text) or self._refuse()
        column = self._own(found["column"])
        if found["blank"]:
            return Condition(column, found["blank"].lower())
        if re.search(r" or .*[=<>≠≤≥]", found["values"], re.IGNORECASE):
            self._refuse("In place of 'or', give two rules, or part one column's values with |.")
        values = tuple(map(self._own, found["values"].split("|")))
        if "" in values:
            self._refuse("A value is missing. For blank cells, write 'is blank'.")
        return Condition(column, _SPELLINGS.get(found["comparison"], found["comparison"]), values)

    def _own(self, masked: str) -> str:
        return re.sub(r"\0(\d+)\0", lambda place: self._quoted[int(place[1])], masked.strip())

    def _refuse(self, remedy: str = "") -> NoReturn:
        usual = (
            "Write it like 'count of voucher <= 500', 'share of voucher >= 30% where sex = F' or "
            "'no offers where opted_out = yes and age < 18'."
        )
        raise InputError(f"The rule '{self._text}' cannot be read. {remedy or usual}")
