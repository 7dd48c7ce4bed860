"""Which columns may be features: not ids, constants, free text, or anything recorded later."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shadowprice.data.encoding import MAX_LEVELS, Kind, is_category, read_amounts
from shadowprice.data.keys import names_people
from shadowprice.data.notices import Notice
from shadowprice.data.parallel import in_threads
from shadowprice.data.roles import is_named_like_id
from shadowprice.data.table import Table
from shadowprice.names import column_key

_SERIAL_NAMES = r"(^|_)(number|no|nr|key|code|index|idx)$|^(column|unnamed:)_\d+$"
_THINGS = ("user", "item", "ad", "product", "sku", "campaign", "creative", "shop", "advertiser")


@dataclass(frozen=True)
class Screen:
    """`roles` maps each role to its column, and `asked` holds the user's own choice of features.

    `why_leaked` takes a column's kind, its values and the number of columns that are tested, and
    says what shows that it was recorded too late. With `embeds_ids`, a column of many ids that
    repeat is a feature too. The user said that those in `after` were recorded too late, and
    `late` says what shows it of others.
    """

    roles: Mapping[str, str | None]
    asked: Sequence[str] | None = None
    time: str | None = None
    why_leaked: Callable[[Kind, np.ndarray, int], str | None] = lambda kind, values, n_tests: None
    embeds_ids: bool = False
    after: Sequence[str] = ()
    late: Mapping[str, str] = field(default_factory=dict)


def choose_features(
    table: Table, screen: Screen, log: Table | None = None
) -> tuple[dict[str, Kind], list[Notice]]:
    """The usable columns in a fixed order, and a notice for each that is left out or doubtful."""
    taken = {table.find(column): role for role, column in screen.roles.items() if column}
    is_chosen = screen.asked is not None
    asked = {table.find(column) for column in screen.asked or ()}
    candidates = sorted(asked if is_chosen else set(table.columns) - set(taken), key=column_key)
    after = {table.find(column) for column in screen.after}
    candidates = [column for column in candidates if column not in after]

    def judged(column: str) -> tuple[Kind | None, Notice | None]:
        def left_out(why: str, level: Literal["warning", "info"] = "info") -> tuple[None, Notice]:
            return None, Notice(level, f"'{column}' is left out: {why}.")

        if column in taken or table.is_nested(column):
            reason = f"it is the {taken[column]} column" if column in taken else "it is nested"
            return left_out(reason, "warning" if is_chosen else "info")
        kind, values = _read(table, column, screen)
        if values is None:
            return left_out("a date is used only beside the send date (--time)")
        if useless := why_useless(column, kind, values, is_chosen):
            return left_out(useless)
        if not (is_chosen or screen.embeds_ids) and names_people(table, column):
            return left_out("it says who a person is")
        if leak := screen.late.get(column) or screen.why_leaked(kind, values, len(candidates)):
            doubt = Notice("warning", f"'{column}' stays because you named it, but {leak}.")
            return (kind, doubt) if is_chosen else left_out(leak, "warning")
        if log is not None and not is_chosen and not log.has(column):
            return left_out(f"{log.name} lacks it", "warning")
        return kind, None

    found = [*in_threads(judged, candidates)]
    kinds = {column: kind for column, (kind, _) in zip(candidates, found, strict=True) if kind}
    return kinds, [notice for _, notice in found if notice]


def names_a_thing(column: str) -> bool:
    """Whether a column's name says that it holds ids, of people or of items."""
    return is_named_like_id(column) or column_key(column) in _THINGS


def _read(table: Table, column: str, screen: Screen) -> tuple[Kind, np.ndarray | None]:
    kind: Kind = table.kind(column)
    is_id = screen.embeds_ids and names_a_thing(column)
    if kind == "text" or is_id:
        labels = table.labels(column)
        is_embedded = screen.embeds_ids and len(labels.keys) > MAX_LEVELS
        return ("id" if is_embedded else "text"), labels.codes
    if kind == "date" and not screen.time:
        return kind, None
    return kind, read_amounts(table, column, kind, screen.time)


def why_useless(column: str, kind: Kind, values: np.ndarray, is_chosen: bool) -> str | None:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return "it is the same in every row"
    if kind in ("text", "id"):
        is_sparse = counts[counts < 5].sum() > len(values) * (0.5 if kind == "text" else 0.9)
        return "nearly every value is different, like an id or free text" if is_sparse else None
    distinct, counts = distinct[~np.isnan(distinct)], counts[~np.isnan(distinct)]
    if kind == "number" and not is_chosen and (distinct % 1 == 0).all():
        is_named_like_serial = bool(re.search(_SERIAL_NAMES, column_key(column)))
        is_serial = np.ptp(distinct) < 2 * len(values) or is_named_like_serial
        is_counter = len(distinct) > len(values) / 2 and counts.max() == 1 and is_serial
        is_many = len(distinct) > MAX_LEVELS and not is_category(counts, len(values))
        if is_counter or (is_named_like_id(column) and is_many):
            return "it looks like an id"
    return None
