"""Business rules for one request at a time, where a condition may also be beyond checking."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Literal

from shadowprice.data.cells import Features, day_of, label_of, number_of, text_of
from shadowprice.data.parsing import BLANKS, NO, YES
from shadowprice.errors import InputError

Reading = Literal["blank", "id", "flag", "number", "date", "text"]

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
YES_OR_NO = {**dict.fromkeys((*YES, "1"), True), **dict.fromkeys((*NO, "0"), False)}


def bare(key: str) -> str:
    """'opted_out' is much like 'opted out', and '02134' like '2134'."""
    return re.sub(r"^0+|[\s_-]", "", key)


@dataclass(frozen=True)
class FrozenCondition:
    """`values` are as `reading` reads a cell. If it `takes_blanks`, a blank equals nothing."""

    column: str
    comparison: str
    reading: Reading
    values: tuple[str | float, ...]
    takes_blanks: bool

    def holds(self, features: Features) -> bool | None:
        """None where the request does not say."""
        if self.column not in features:
            return None
        value = features[self.column]
        label = label_of(value)
        if self.reading == "blank":
            return (label in self.values) == (self.comparison == "is blank")
        if label in BLANKS and label not in self.values:
            return self.comparison == "!=" if self.takes_blanks else None
        is_equal: bool | None = None
        if self.reading in ("number", "date"):
            try:
                amount = (day_of if self.reading == "date" else number_of)(value)
            except InputError:
                return None
            if math.isnan(amount):
                return None
            if self.comparison in ORDERS:
                return ORDERS[self.comparison](amount, float(self.values[0]))
            is_equal = amount in self.values
        elif self.reading == "flag":
            if label in YES_OR_NO:
                is_equal = any(YES_OR_NO[str(x)] == YES_OR_NO[label] for x in self.values)
        elif (text_of(value) if self.reading == "id" else label) in self.values:
            is_equal = True
        elif all(bare(label) != bare(str(x).lower()) for x in self.values):
            is_equal = False
        return None if is_equal is None else is_equal == (self.comparison == "=")


@dataclass(frozen=True)
class FrozenRule:
    """A ban of its `offers`, or with a `bound`, a limit on what its members add up to.

    A member adds `per_person` and `per_cost` × cost, by offer. A floor has its signs turned.
    """

    name: str
    where: tuple[FrozenCondition, ...]
    offers: tuple[int, ...]
    bound: float | None = None
    per_person: tuple[float, ...] = ()
    per_cost: tuple[float, ...] = ()
    is_floor: bool = False

    def covers(self, features: Features) -> bool | None:
        found = [condition.holds(features) for condition in self.where]
        return False if False in found else None if None in found else True

    def use(self, costs: list[float]) -> list[float]:
        parts = zip(self.per_person, self.per_cost, costs, strict=True)
        return [fixed + factor * cost for fixed, factor, cost in parts]
