"""The people and the offers that a business rule is about."""

import datetime
import re
from collections.abc import Collection, Sequence
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.allocation.constraints.frozen import (
    ORDERS,
    YES_OR_NO,
    FrozenCondition,
    Reading,
    bare,
)
from shadowprice.data.encoding import blanks_of
from shadowprice.data.ids import id_keys
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import (
    BLANKS,
    NO_VALUE,
    SHEET_ERROR,
    as_text,
    parse_numbers,
    tidy,
)
from shadowprice.data.people import People
from shadowprice.data.roles import is_named_like_id
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.rules import BLANK_TESTS, ROUND_THOUSANDS, Condition, Rule

# With a comma or a space, it might be two numbers, or have decimals, or thousands.
_PLAIN_NUMBER = r"[-+−]?[$€£]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)? ?[%€]?"


def people_where(rule: Rule, people: People) -> tuple[np.ndarray, list[Notice]]:
    """Those with any row for which all of the rule's conditions hold."""
    table = people.rows
    holds = [_rows_where(x, table, people.id_column) for x in rule.where]
    members = people.with_any_row(np.all(holds, 0))
    remarks = [] if members.any() else ["is about nobody: no row meets its conditions"]
    if rule.is_ban:
        remarks += _let_through(rule, holds, members, people)
    return members, [Notice("warning", f"The rule '{rule}' {remark}.") for remark in remarks]


def _rows_where(condition: Condition, table: Table, id_column: str | None) -> np.ndarray:
    column = table.find(condition.column)
    values = table.raw(column)
    if not pa.types.is_primitive(values.type):
        is_error = pc.match_substring_regex(as_text(values), SHEET_ERROR).fill_null(False)
        table.refuse_rows(column, np.asarray(is_error), "holds an error", "Correct it.")
    if condition.comparison in BLANK_TESTS:
        return _is_blank(table, column) == (condition.comparison == "is blank")
    if condition.comparison in ORDERS:
        amounts, wanted = _amounts(condition, table)
        if len(wanted) != 1:
            raise InputError(f"The condition '{condition}' needs one value to compare with.")
        return ORDERS[condition.comparison](amounts, wanted[0])
    is_id = column == id_column or is_named_like_id(column)
    is_equal = _is_id_among(condition, table) if is_id else _is_among(condition, table)
    return is_equal if condition.comparison == "=" else ~is_equal


def _is_id_among(condition: Condition, table: Table) -> np.ndarray:
    held, wanted = id_keys(table.raw(condition.column)), id_keys(pa.array(condition.values))
    is_held = np.asarray(pc.is_in(wanted, held, skip_nulls=True))
    if not is_held.all():
        remedy = "Ids are exact. Part several with |, or list them in a file (--suppress)."
        _refuse_absent(condition, table, is_held, remedy)
    return np.asarray(pc.is_in(held, wanted, skip_nulls=True))


def _is_among(condition: Condition, table: Table) -> np.ndarray:
    labels = table.labels(condition.column)
    wanted = [label_key(value) for value in condition.values]
    filled = {*labels.keys} - {*BLANKS}
    # Nobody may have said yes this week. But in a column of 'ja' and 'nein', that is no answer.
    if {*wanted, *filled} <= YES_OR_NO.keys():
        meanings = {YES_OR_NO[x] for x in wanted}
        return np.array([YES_OR_NO.get(key) in meanings for key in labels.keys])[labels.codes]
    # Longer numbers are ids, whose last digits a float would lose.
    is_long = any(re.fullmatch(r"\d{16,}", value) for value in wanted)
    if table.kind(condition.column) != "text" and not is_long:
        amounts, numbers = _amounts(condition, table)
        is_held, is_equal = np.isin(numbers, amounts), np.isin(amounts, numbers)
    else:
        same = YES_OR_NO if _is_flag(filled, wanted) else {}
        held, sought = ([same.get(x, x) for x in texts] for texts in (labels.keys, wanted))
        is_held = np.array([x in held for x in sought])
        is_equal = np.array([x in sought for x in held])[labels.codes]
    if not is_held.all():
        remedy = f"Use one of {quoted(filter(None, labels.names))}, and part several with |."
        _refuse_absent(condition, table, is_held, remedy)
    return is_equal


def _is_flag(keys: Collection[str], wanted: Collection[str]) -> bool:
    """Among other text, 'Y' and 'true' still mean 'yes'; but 'F' and '1' may mean themselves."""
    words = {x for x in (*keys, *wanted) if x in YES_OR_NO and x.isalpha()}
    return any(len(word) > 1 for word in words) or len({YES_OR_NO[x] for x in words}) > 1


def _amounts(condition: Condition, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The column and the condition's values, as numbers or as days."""
    column = condition.column
    if table.kind(column) == "date":
        try:
            dates = [datetime.date.fromisoformat(value) for value in condition.values]
        except ValueError:
            remedy = "needs dates, written as 2024-12-31"
            raise InputError(f"The condition '{condition}' {remedy}.") from None
        return table.days(column), np.array(dates, "datetime64[D]").astype(float)
    text = tidy(pa.array(condition.values))
    thousands = r"[1-9]\d{0,2}\.\d{3}" if table.has_decimal_commas else ROUND_THOUSANDS

    def is_plain(value: str) -> bool:
        return bool(re.fullmatch(_PLAIN_NUMBER, value)) and not re.fullmatch(thousands, value)

    if not all(x in YES_OR_NO or is_plain(x or "") for x in text.to_pylist()):
        raise InputError(
            f"The condition '{condition}' needs plain numbers, as in 1500 or 2.5, with no mark for "
            "thousands. Part several with |."
        )
    wanted = parse_numbers(text, ".")
    if pa.types.is_float32(table.raw(column).type):
        wanted = wanted.astype(np.float32)
    return table.numbers(column), wanted


def _refuse_absent(
    condition: Condition, table: Table, is_held: np.ndarray, remedy: str
) -> NoReturn:
    absent = quoted(np.array(condition.values)[~is_held])
    table.refuse(f"column '{condition.column}' never holds {absent}, which a rule names. {remedy}")


def _is_blank(table: Table, column: str) -> np.ndarray:
    if table.kind(column) != "text":
        return np.asarray(tidy(table.raw(column)).is_null())
    labels = table.labels(column)
    return np.isin(labels.keys, [*blanks_of(labels)])[labels.codes]


def _let_through(
    rule: Rule, holds: list[np.ndarray], members: np.ndarray, people: People
) -> list[str]:
    """Whom a ban misses only because a cell does not say."""
    remarks = []
    for place, condition in enumerate(rule.where):
        is_unclear = _is_unclear(condition, people.rows)
        is_missed = np.all([is_unclear, *holds[:place], *holds[place + 1 :]], 0)
        if n_missed := int((people.with_any_row(is_missed) & ~members).sum()):
            cells = as_text(people.rows.raw(condition.column).filter(is_missed & ~holds[place]))
            what = quoted((x or "blank" for x in cells.unique().to_pylist()), 3)
            remarks.append(f"does not bar {n_missed:,} people whose '{condition.column}' is {what}")
    return remarks


def _is_unclear(condition: Condition, table: Table) -> np.ndarray:
    column = condition.column
    if condition.comparison in ("!=", *BLANK_TESTS):
        return np.zeros(table.n_rows, bool)
    if condition.comparison in ORDERS:
        return _is_blank(table, column)
    labels, wanted = table.labels(column), {*map(label_key, condition.values)}
    if wanted <= YES_OR_NO.keys() and (
        _is_flag(labels.keys, wanted) or {*labels.keys} <= {*YES_OR_NO, *BLANKS}
    ):
        # A blank opt-out is a plain no, but a blank consent is no yes.
        clear = {*YES_OR_NO, *(BLANKS if all(map(YES_OR_NO.get, wanted)) else ())}
        return np.array([key not in clear for key in labels.keys])[labels.codes]
    is_text, near = table.kind(column) == "text", {*map(bare, wanted)}
    is_near = np.array([is_text and bare(key) in near for key in labels.keys])
    return is_near[labels.codes] | _is_blank(table, column)


def frozen(condition: Condition, table: Table, id_column: str | None) -> FrozenCondition:
    """For single requests, to be read as this table's column is."""
    column, comparison = table.find(condition.column), condition.comparison
    is_blank, is_id = _is_blank(table, column), column == id_column or is_named_like_id(column)
    labels, wanted = table.labels(column), [label_key(value) for value in condition.values]
    filled, is_text = {*labels.keys} - {*BLANKS}, table.kind(column) == "text"
    kind: Reading
    values: Sequence[str | float] = wanted
    if comparison in BLANK_TESTS:
        kind, values = "blank", sorted(blanks_of(labels) if is_text else NO_VALUE)
    elif is_id and comparison not in ORDERS:
        kind, values = "id", id_keys(pa.array(condition.values)).to_pylist()
    elif comparison not in ORDERS and {*wanted, *filled} <= YES_OR_NO.keys():
        kind = "flag"
    elif comparison in ORDERS or not is_text:
        kind = "date" if table.kind(column) == "date" else "number"
        values = [float(str(x)) for x in _amounts(condition, table)[1]]
    else:
        is_flag = _is_flag(filled, wanted) and {*wanted} <= YES_OR_NO.keys()
        kind = "flag" if is_flag else "text"
    # A blank is an answer only where this column has blanks, and they leave no doubt.
    is_clear = is_blank.any() and not _is_unclear(condition, table)[is_blank].any()
    is_clear &= kind in ("flag", "text", "id") or comparison == "!="
    return FrozenCondition(column, comparison, kind, tuple(values), bool(is_clear))


def offers_of(rule: Rule, labels: list[str]) -> np.ndarray:
    """Which of the offers the rule is about."""
    is_named = np.array([label_key(x) == label_key(rule.offer or "") for x in labels])
    if is_named.any():
        return is_named
    if rule.offer and label_key(rule.offer) not in ("offer", "offers"):
        raise InputError(f"The rule '{rule}' names no offer. Use one of {quoted(labels)}.")
    if rule.kind == "spend":
        return np.ones(len(labels), bool)
    return np.arange(len(labels)) > 0  # The control is no offer.
