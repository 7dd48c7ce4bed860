"""Which column means what, and first guesses at it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shadowprice.data.spelling import column_key
from shadowprice.data.table import Table
from shadowprice.errors import InputError

MAX_OFFERS = 32
_ROWS_TO_GUESS_FROM = 200_000

_NAMES = {
    "treatment": "treatment|offer|arm|variant|coupon|campaign|group|segment",
    "revenue": "revenue|sales|gmv|profit|spend|orders|outcome|conversion|visit",
    "cost": "cost",
    "propensity": "propensity|assignment_probability|probability",
    "time": "send_date|sent_on|sent_at|sent|timestamp|date|time",
}
_CONTROL = r"\b(control|holdout|none|no|nothing|baseline)\b|^0$|^false$"


@dataclass(frozen=True)
class Roles:
    """The meaning of the columns of an experiment and its log.

    Cost is either the column `cost`, or the prices in `arm_costs`. A price is paid for every
    person, or only where the column `redeemed` is yes or above zero. The probability of the offer
    that each row got is the column `propensity`, the planned `arm_shares`, or else the shares seen.
    `source` marks experiment and log rows in one file. `outcomes` are estimated beside revenue.
    """

    treatment: str
    control: str
    revenue: str
    cost: str | None = None
    arm_costs: dict[str, float] = field(default_factory=dict)
    redeemed: str | None = None
    id: str | None = None
    time: str | None = None
    propensity: str | None = None
    arm_shares: dict[str, float] = field(default_factory=dict)
    features: tuple[str, ...] | None = None
    source: str | None = None
    outcomes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.cost is None) == (not self.arm_costs):
            raise InputError(
                "Give either a cost column (--cost) or a price for each offer (--arm-cost)."
            )
        if self.redeemed and self.cost:
            raise InputError("--redeemed goes with prices (--arm-cost), not with a cost column.")
        if self.propensity and self.arm_shares:
            raise InputError("Give either --propensity or --arm-share, not both.")
        for label, price in self.arm_costs.items():
            if not math.isfinite(price):
                raise InputError(f"The price of '{label}' is {price}. Give a finite amount.")
        for label, share in self.arm_shares.items():
            if not 0 < share < math.inf:
                raise InputError(f"The planned share of '{label}' is {share}. It must be above 0.")
        columns = self.columns()
        if self.redeemed and column_key(self.redeemed) == column_key(self.revenue):
            del columns["redeemed"]
        require_distinct(columns)

    def columns(self) -> dict[str, str]:
        """The columns that have a role, and so are never features."""
        roles = ("treatment", "revenue", "cost", "redeemed", "id", "time", "propensity", "source")
        named = {role: column for role in roles if (column := getattr(self, role))}
        others = (x for x in self.outcomes if column_key(x) not in map(column_key, named.values()))
        return named | {f"outcome {place}": column for place, column in enumerate(others, 2)}


def require_distinct(columns: Mapping[str, str]) -> None:
    """Refuse a column that has two roles."""
    taken: dict[str, str] = {}
    for role, column in columns.items():
        if (other := taken.setdefault(column_key(column), role)) != role:
            raise InputError(f"Column '{column}' is both the {other} and the {role}. Pick one.")


def is_named_like_id(column: str) -> bool:
    words = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column))
    return bool(re.search(r"(^|[_\-.]|user|customer|client)(id|uuid|guid|uid)$", words))


def guess_id(table: Table) -> str | None:
    """A column that is named like an id and tells rows apart; one that names people comes first."""
    named = [column for column in table.columns if is_named_like_id(column)]
    of_people = [x for x in named if re.search("customer|user|person|client|member", x.lower())]
    for column in (*of_people, *named):
        ids = table.pieces(_ROWS_TO_GUESS_FROM, only=column)[0].raw(column)
        if len(ids.unique()) > len(ids) * (0.05 if column in of_people else 0.5):
            return column
    return None


def guess_columns(table: Table) -> dict[str, str | None]:
    """A likely column for each role, from the names and the values."""

    def suits(role: str, column: str) -> bool:
        if role == "treatment":
            return 2 <= len(table.raw(column).unique()) <= MAX_OFFERS
        return table.kind(column) == ("date" if role == "time" else "number")

    guesses = {"id": guess_id(table)}
    plain = [column for column in table.columns if not table.is_nested(column)]
    for role, words in _NAMES.items():
        patterns = [*words.split("|")]
        if role not in ("time", "propensity"):  # 'signup_date' and 'churn_probability' are features
            patterns += [rf"(.*_)?{word}(_.*)?" for word in patterns]
        named = (c for pattern in patterns for c in plain if re.fullmatch(pattern, column_key(c)))
        guesses[role] = next(
            (c for c in named if c not in guesses.values() and suits(role, c)), None
        )
    return guesses


def guess_column(columns: Sequence[str], names: str) -> str | None:
    """The column that has the first of these names, which are parted by |."""
    keys = {column_key(column): column for column in columns}
    return next((keys[name] for name in names.split("|") if name in keys), None)


def guess_control(labels: list[str]) -> str | None:
    return next(
        (label for label in labels if re.search(_CONTROL, column_key(label).replace("_", " "))),
        None,
    )
