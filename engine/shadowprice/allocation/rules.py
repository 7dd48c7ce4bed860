"""Business rules, as the user writes them."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from shadowprice.data.notices import quoted, require_choice
from shadowprice.data.spelling import label_key, parse_numbers, tidy
from shadowprice.data.table import Table
from shadowprice.errors import InputError

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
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

    def holds(self, table: Table) -> np.ndarray:
        wanted = parse_numbers(tidy(pa.array(self.values)), ".")
        if pa.types.is_float32(table.raw(self.column).type):
            wanted = wanted.astype(np.float32)
        if self.comparison in _ORDERS:
            if len(wanted) != 1 or np.isnan(wanted[0]):
                raise InputError(f"The condition '{self}' needs one number to compare with.")
            return _ORDERS[self.comparison](table.numbers(self.column), wanted[0])
        # Longer numbers are ids, whose last digits a float would lose.
        if table.kind(self.column) == "number" and (np.abs(wanted) < 1e15).all():
            is_equal = np.isin(table.numbers(self.column), wanted)
        else:
            labels = table.labels(self.column)
            if absent := [x for x in self.values if label_key(x) not in labels.keys]:
                table.refuse(
                    f"column '{self.column}' never holds {quoted(absent)}, which a rule names. "
                    f"Use one of {quoted(labels.names)}."
                )
            # Among other text, 'Y' and 'true' still mean 'yes'; but 'F' may be no 'false'.
            means_it = np.isin(
                parse_numbers(tidy(pa.array(labels.keys)), "."),
                wanted[[len(x) > 1 for x in self.values]],
            )
            is_named = np.isin(labels.keys, [label_key(x) for x in self.values])
            is_equal = (is_named | means_it & np.char.isalpha(labels.keys))[labels.codes]
        return is_equal if self.comparison == "=" else ~is_equal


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

    def offers(self, labels: list[str]) -> np.ndarray:
        """Which of the offers it is about."""
        is_named = np.array([label_key(x) == label_key(self.offer or "") for x in labels])
        if is_named.any():
            return is_named
        if self.offer and label_key(self.offer) not in ("offer", "offers"):
            raise InputError(f"The rule '{self}' names no offer. Use one of {quoted(labels)}.")
        return np.arange(len(labels)) >= (self.kind != "spend")
