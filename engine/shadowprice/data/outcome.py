"""The outcome that offers are meant to move: what kind it is, and which way is better."""

import re
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from shadowprice.names import words_of
from shadowprice.options.roles import ColumnRoles

OutcomeKind = Literal["amount", "count", "yes-no"]
Values = TypeVar("Values", float, np.ndarray)

_MONEY = r"revenue|sales?|spen[dt]|profit|margin|gmv|amount|value|turnover|income|usd|eur|gbp"
_COUNTED = (
    r"n|num|count|(order|visit|purchase|click|conversion|booking|ride|trip|session|unit|item)s?"
)
_LARGEST_UNNAMED_COUNT = 20


@dataclass(frozen=True)
class PrimaryOutcome:
    """Models and plans work on its *gain*: its distance from `origin`, in the better direction.

    So more is always better, and differences are in the outcome's own units. Only an `amount` can
    be money.
    """

    name: str
    kind: OutcomeKind = "amount"
    lower_is_better: bool = False
    origin: float = 0.0

    def to_gain(self, values: Values) -> Values:
        return self.origin - values if self.lower_is_better else values - self.origin

    def from_gain(self, gains: Values) -> Values:
        return self.origin - gains if self.lower_is_better else self.origin + gains


def kind_of(name: str, values: np.ndarray) -> OutcomeKind:
    """Whole numbers are a count if named as one, or if they are small and not named as money."""
    words = words_of(name)
    if np.isin(values, (0, 1)).all():
        return "yes-no"
    if (values % 1 != 0).any() or any(re.fullmatch(_MONEY, word) for word in words):
        return "amount"
    is_counted = any(re.fullmatch(_COUNTED, word) for word in words)
    return "count" if is_counted or np.ptp(values) <= _LARGEST_UNNAMED_COUNT else "amount"


def read_outcome(roles: ColumnRoles, values: np.ndarray) -> PrimaryOutcome:
    return PrimaryOutcome(roles.revenue, kind_of(roles.revenue, values), roles.lower_is_better)
