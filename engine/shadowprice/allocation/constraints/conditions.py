"""The people and the offers that a business rule is about."""

import operator

import numpy as np
import pyarrow as pa

from shadowprice.data.parsing import parse_numbers, tidy
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.rules import Condition, Rule

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def rows_where(condition: Condition, table: Table) -> np.ndarray:
    wanted = parse_numbers(tidy(pa.array(condition.values)), ".")
    if pa.types.is_float32(table.raw(condition.column).type):
        wanted = wanted.astype(np.float32)
    if condition.comparison in _ORDERS:
        if len(wanted) != 1 or np.isnan(wanted[0]):
            raise InputError(f"The condition '{condition}' needs one number to compare with.")
        return _ORDERS[condition.comparison](table.numbers(condition.column), wanted[0])
    # Longer numbers are ids, whose last digits a float would lose.
    if table.kind(condition.column) == "number" and (np.abs(wanted) < 1e15).all():
        is_equal = np.isin(table.numbers(condition.column), wanted)
    else:
        labels = table.labels(condition.column)
        if absent := [x for x in condition.values if label_key(x) not in labels.keys]:
            table.refuse(
                f"column '{condition.column}' never holds {quoted(absent)}, which a rule names. "
                f"Use one of {quoted(labels.names)}."
            )
        # Among other text, 'Y' and 'true' still mean 'yes'; but 'F' may be no 'false'.
        means_it = np.isin(
            parse_numbers(tidy(pa.array(labels.keys)), "."),
            wanted[[len(x) > 1 for x in condition.values]],
        )
        is_named = np.isin(labels.keys, [label_key(x) for x in condition.values])
        is_equal = (is_named | means_it & np.char.isalpha(labels.keys))[labels.codes]
    return is_equal if condition.comparison == "=" else ~is_equal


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
