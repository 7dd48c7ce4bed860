"""First guesses at which column means what."""

import re
from collections.abc import Sequence

from shadowprice.data.table import Table
from shadowprice.names import column_key
from shadowprice.options.roles import ColumnRoles

MAX_OFFERS = 32
# The column of probabilities, in the lists that are written here.
PROPENSITY = "propensity"
# The column of a round's results that says which rows were randomised.
ROW_SOURCE = "row_source"
_ROWS_TO_GUESS_FROM = 200_000

_CONTROL = r"\b(control|holdout|none|no|nothing|baseline)\b|^0$|^false$"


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
    for role, option in ColumnRoles.declared().items():
        if not option.hint.guess:
            continue
        patterns = option.hint.guess.split("|")
        if role not in ("time", "propensity"):  # 'signup_date' and 'churn_probability' are features
            patterns += [rf"(.*_)?{word}(_.*)?" for word in patterns]
        named = (c for pattern in patterns for c in plain if re.fullmatch(pattern, column_key(c)))
        guesses[role] = next(
            (c for c in named if c not in guesses.values() and suits(role, c)), None
        )
    return guesses


def guess_send_date(table: Table) -> str | None:
    column = guess_column(table.columns, ColumnRoles.declared()["time"].hint.guess)
    is_date = column and not table.is_nested(column) and table.kind(column) == "date"
    return column if is_date else None


def guess_column(columns: Sequence[str], names: str) -> str | None:
    """The column that has the first of these names, which are parted by |."""
    keys = {column_key(column): column for column in columns}
    return next((keys[name] for name in names.split("|") if name in keys), None)


def guess_control(labels: Sequence[str]) -> str | None:
    return next(
        (label for label in labels if re.search(_CONTROL, column_key(label).replace("_", " "))),
        None,
    )
