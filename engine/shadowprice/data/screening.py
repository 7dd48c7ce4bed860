"""Which columns may be features: not ids, constants, free text, or anything after the offer."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from shadowprice.data.assignment import SIGNIFICANCE
from shadowprice.data.encoding import MAX_LEVELS, read_amounts
from shadowprice.data.notices import Notice
from shadowprice.data.roles import Roles, is_named_like_id
from shadowprice.data.spelling import column_key
from shadowprice.data.table import Kind, Table

_BINS = 8
_SERIAL_NAMES = r"(^|_)(number|no|nr|key|code|index|idx)$|^(column|unnamed:)_\d+$"


@dataclass(frozen=True)
class Outcomes:
    """What happened to each experiment row; `first_rows` picks one row for each person."""

    arm: np.ndarray
    probability: np.ndarray
    revenue: np.ndarray
    cost: np.ndarray
    first_rows: np.ndarray


def choose_features(
    table: Table, log: Table | None, roles: Roles, id_column: str | None, outcomes: Outcomes
) -> tuple[dict[str, Kind], list[Notice]]:
    """The usable columns in a fixed order, and a notice for each that is left out or doubtful."""
    taken = {table.find(column): role for role, column in roles.columns().items()}
    named = set(taken)
    if id_column:
        taken.setdefault(table.find(id_column), "id")
    is_chosen = roles.features is not None
    asked = {table.find(column) for column in roles.features or ()}
    candidates = sorted(asked if is_chosen else set(table.columns) - named, key=column_key)
    kinds: dict[str, Kind] = {}
    notices = []
    for column in candidates:
        if column in taken or table.is_nested(column):
            reason = f"it is the {taken[column]} column" if column in taken else "it is nested"
            level: Literal["warning", "info"] = "warning" if is_chosen else "info"
            notices.append(Notice(level, f"'{column}' is left out: {reason}."))
            continue
        kind = table.kind(column)
        if kind == "date" and not roles.time:
            text = f"'{column}' is left out: a date is used only beside the send date (--time)."
            notices.append(Notice("info", text))
            continue
        values = (
            table.labels(column).codes
            if kind == "text"
            else read_amounts(table, column, kind, roles.time)
        )
        if useless := _why_useless(column, kind, values, is_chosen):
            notices.append(Notice("info", f"'{column}' is left out: {useless}."))
        elif leak := _why_leaked(kind, values, outcomes, len(candidates)):
            action = "stays because you named it, but" if is_chosen else "is left out:"
            text = f"'{column}' {action} it seems to be recorded after the offer, since {leak}."
            notices.append(Notice("warning", text))
            if is_chosen:
                kinds[column] = kind
        elif log is not None and not is_chosen and not log.has(column):
            notices.append(Notice("warning", f"'{column}' is left out: {log.name} lacks it."))
        else:
            kinds[column] = kind
    if not kinds:
        notices.append(Notice("warning", "No usable feature is left, so no plan can target."))
    return kinds, notices


def _why_useless(column: str, kind: Kind, values: np.ndarray, is_chosen: bool) -> str | None:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return "it is the same in every row"
    if kind == "text":
        is_sparse = counts[counts < 5].sum() > len(values) / 2
        return "nearly every value is different, like an id or free text" if is_sparse else None
    distinct, counts = distinct[~np.isnan(distinct)], counts[~np.isnan(distinct)]
    if kind == "number" and not is_chosen and (distinct % 1 == 0).all():
        is_serial = np.ptp(distinct) < 2 * len(values) or re.search(
            _SERIAL_NAMES, column_key(column)
        )
        is_counter = len(distinct) > len(values) / 2 and counts.max() == 1 and is_serial
        if is_counter or (is_named_like_id(column) and len(distinct) > MAX_LEVELS):
            return "it looks like an id"
    return None


def _why_leaked(kind: Kind, values: np.ndarray, outcomes: Outcomes, n_tests: int) -> str | None:
    groups = values.clip(max=MAX_LEVELS) if kind == "text" else _bins(values)
    rows = outcomes.first_rows
    p_value = _arm_p_value(groups[rows], outcomes.arm[rows], outcomes.probability[rows])
    for name, outcome in (("revenue", outcomes.revenue), ("cost", outcomes.cost)):
        if _nearly_determines(values, groups, outcome, follows_offers=p_value < 0.01):
            return f"it nearly determines {name}"
    if p_value < SIGNIFICANCE / n_tests:
        return (
            "it predicts which offer people got (if the experiment was stratified by it, "
            "give the probabilities with --propensity)"
        )
    return None


def _bins(values: np.ndarray) -> np.ndarray:
    """Quantile bins, with one of its own for a common value such as 0 and one for blanks."""
    edges = np.unique(np.nanquantile(values, np.arange(1, _BINS) / _BINS, method="nearest"))
    is_common = [(values == edge).mean() > 1 / _BINS for edge in edges]
    bins = edges.searchsorted(values) + edges[is_common].searchsorted(values, "right")
    return np.where(np.isnan(values), 2 * _BINS, bins)


def _nearly_determines(
    values: np.ndarray, groups: np.ndarray, outcome: np.ndarray, follows_offers: bool
) -> bool:
    if np.ptp(outcome) == 0:
        return False
    sizes = np.bincount(groups)
    group_means = np.bincount(groups, outcome) / sizes.clip(1)
    for guess in (np.nan_to_num(values), group_means[groups]):
        if np.ptp(guess) > 0 and np.corrcoef(guess, outcome)[0, 1] ** 2 > 0.98:
            return True
    happened, is_marked = outcome != 0, groups != sizes.argmax()
    both = (happened & is_marked).sum()
    is_later_step, is_earlier_step = (
        both >= max(15, 0.99 * x.sum()) for x in (is_marked, happened)
    )
    # A purchase implies a visit. But so would being a member, if only members can buy, so an
    # earlier step of the funnel must also move with the offers.
    if is_later_step:
        return bool(is_earlier_step or happened.mean() < 0.25)
    return bool(is_earlier_step and follows_offers and is_marked.mean() < 0.5)


def _arm_p_value(groups: np.ndarray, arm: np.ndarray, probability: np.ndarray) -> float:
    """Pearson's test of groups against arms, on rows weighted by 1 / probability."""
    n_arms = arm.max() + 1
    # The test needs a few expected rows in every cell, so small groups are pooled.
    enough = 5 * len(arm) / np.bincount(arm).min()
    groups = np.where(np.bincount(groups)[groups] < enough, groups.max() + 1, groups)
    cells, n_cells = groups * n_arms + arm, (groups.max() + 1) * n_arms
    sizes = np.bincount(groups)[:, None]
    weight, square = (
        np.bincount(cells, probability**-power, n_cells).reshape(-1, n_arms) for power in (1, 2)
    )
    is_used = sizes[:, 0] >= enough
    if is_used.sum() < 2:
        return 1.0
    sizes, weight, square = sizes[is_used], weight[is_used], square[is_used]
    expected = sizes * weight.sum(0) / sizes.sum()
    typical_weight = np.where(
        weight > 0, square / weight.clip(1e-12), square.sum(0) / weight.sum(0)
    )
    statistic = ((weight - expected) ** 2 / (expected * typical_weight)).sum()
    return float(chdtrc((len(sizes) - 1) * (n_arms - 1), statistic))
