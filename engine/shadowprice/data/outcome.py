"""The outcome that offers are meant to move: what kind it is, and which way is better."""

import re
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from shadowprice.data.coarsening import coarse_least
from shadowprice.data.design import Answer, Question, Unanswered
from shadowprice.data.tails import capped
from shadowprice.names import words_of
from shadowprice.options.roles import ColumnRoles

OutcomeKind = Literal["amount", "count", "yes-no"]
Values = TypeVar("Values", float, np.ndarray)

_MONEY = r"revenue|sales?|spen[dt]|profit|margin|gmv|amount|value|turnover|income|usd|eur|gbp"
_COUNTED = (
    r"(order|visit|purchase|click|conversion|booking|ride|trip|session|unit|item|"
    r"minute|hour|day|second|score|point|rating)s?"
)
_QUANTITY = r"n|nr|num|number|count|cnt|qty|quantity|units"
_REAL_SHARE = 0.05

# Stems are found inside a word too, as in `ischurned`. The rest must be a whole word.
_UNWANTED = re.compile(
    r".*(churn|cancel|unsub(?!sid)|attrit|complain|refund|fraud|chargeback|delinquen|arrear|overdue"
    r"|abandon|deactivat|uninstall|terminat|readmi|bankrupt|unpaid|inactiv|dorman|defect).*"
    r"|(is|has|was|did|n|num|total)?((re)?laps(e[ds]?|ing|ers?)|default(s|ed|ers?)?|return(s|ed)?"
    r"|loss(es)?|lost|(bad)?debts?|bounce[ds]?|dispute[ds]?|late|left|quit|exit(s|ed)?|closed"
    r"|fail(s|ed|ures?)?|errors?|claims?|missed|died|deaths?|downgrade[ds]?|spam)"
    r"(flag|rate|count|amount)?"
)
_TWO_WORDS = r"(opt(ed)?|drop(ped)?)outs?|noshows?|(writ(e|ten)|charged?)(off|back)s?"
_NEGATION = re.compile(r"not?|non|never|didn|without|net|excl?|excluding|less|minus|after|before")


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


def read_outcome(roles: ColumnRoles, values: np.ndarray) -> PrimaryOutcome:
    """From the experiment's raw values. It asks which way is better if the name leaves doubt."""
    name = roles.revenue
    if not (roles.lower_is_better or roles.higher_is_better) and _sounds_unwanted(name):
        answers = [
            Answer(f"Lower is better: offers should reduce '{name}'", "lower_is_better", True),
            Answer(f"Higher is better: offers should raise '{name}'", "higher_is_better", True),
        ]
        text = f"'{name}' sounds like an outcome to prevent. Which way is better?"
        raise Unanswered([Question(text, answers)])
    sign = -1 if roles.lower_is_better else 1
    origin = sign * _origin(capped(sign * values)) + 0.0  # Adding 0 turns -0 into 0.
    return PrimaryOutcome(name, kind_of(name, values), roles.lower_is_better, origin)


def _sounds_unwanted(name: str) -> bool:
    """A word that follows a negation does not count, as in `not_churned` or `net_of_refunds`."""
    words = words_of(name)
    if {"prevented", "avoided", "saved", "recovered"} & set(words):
        return False
    for word, following in zip(words, [*words[1:], ""], strict=False):
        # `no_of_returns` is a number of them, and `net_loss` a loss.
        is_idiom = re.fullmatch(r"no(of|shows?)|net(?!of).*", word + following) and word == words[0]
        if _NEGATION.fullmatch(word) and not is_idiom:
            return False
        if re.match(r"not|non|never|netof", word):
            continue
        if _UNWANTED.fullmatch(word) or re.match(_TWO_WORDS, word + following):
            return True
    return False


def _origin(values: np.ndarray) -> float:
    """Where nothing happened: the least value that many rows share, or else about the least.

    It moves with the values, so that adding a constant to them changes no gain.
    """
    distinct, counts = np.unique(values, return_counts=True)
    first = int((counts >= _REAL_SHARE * len(values)).argmax())
    if len(distinct) == 2:
        return float(distinct[0])
    if first == 0:
        return coarse_least(values)
    is_next = np.isclose(distinct[first] - distinct[first - 1], 1)
    is_mid_count = is_next and counts[first - 1] >= _REAL_SHARE * counts[first]
    return coarse_least(values) if is_mid_count else float(distinct[first])


def kind_of(name: str, values: np.ndarray) -> OutcomeKind:
    """Unless it is named as money, it is a count if it has whole numbers or another unit."""
    words = words_of(name)
    if np.isin(values, (0, 1)).all():
        return "yes-no"

    def is_named(pattern: str) -> bool:
        return any(re.fullmatch(pattern, word) for word in words)

    if is_named(_MONEY) and not is_named(_QUANTITY):  # `sales_count` counts.
        return "amount"
    return "count" if is_named(f"{_QUANTITY}|{_COUNTED}") or (values % 1 == 0).all() else "amount"
