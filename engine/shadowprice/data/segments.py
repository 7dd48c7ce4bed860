"""People in groups, and encoded features, in the user's own terms."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from shadowprice.data.coarsening import round_number
from shadowprice.data.encoding import MAX_LEVELS, MAX_RANKED, Encoder, Feature, blanks_of
from shadowprice.data.parallel import in_threads
from shadowprice.data.table import Table

_MOST_VALUES = 12


def segments_of(encoder: Encoder, features: np.ndarray) -> dict[str, pd.Categorical]:
    """Encoded rows grouped by each feature, under the user's own values."""
    blocks = {x: features[:, at] for x, at in encoder.places() if x.kind != "id"}
    found = in_threads(feature_segments, blocks, blocks.values())
    return {x.name: segments for x, segments in zip(blocks, found, strict=True)}


def describe_leaves(encoder: Encoder, tree: Any, node: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Each leaf of a fitted scikit-learn tree, from the left, with its conditions."""
    if tree.children_left[node] < 0:
        yield node, []
        return
    sides = _describe_split(encoder, tree.feature[node], tree.threshold[node])
    for child, side in zip((tree.children_left, tree.children_right), sides, strict=True):
        for leaf, conditions in describe_leaves(encoder, tree, child[node]):
            yield leaf, [side, *conditions]


def _describe_split(encoder: Encoder, place: int, threshold: float) -> tuple[str, str]:
    """In the user's terms, what it means that one input is at most `threshold`, and above."""
    feature, inputs = next((x, at) for x, at in encoder.places() if place < at.stop)
    name = feature.name
    offset = place - inputs.start
    if feature.ranked and place == inputs.stop - 1:
        n_common = int(threshold * MAX_RANKED)
        return f"{name} is new, or among its {n_common:,} commonest", f"{name} is a rarer one"
    if feature.kind == "text" or offset:
        level = feature.level_names[offset] if feature.kind == "text" else ""
        return f"{name} is not {level or 'blank'}", f"{name} is {level or 'blank'}"
    if feature.kind == "score":
        sides = [f"{name} ≤ {threshold:.4g}", f"{name} > {threshold:.4g}"]
    elif feature.knots == (0, 1):
        sides = [f"{name} is no", f"{name} is yes"]
    else:
        value = np.interp(threshold, feature.scores, feature.knots)
        is_whole = np.mean(np.array(feature.knots) % 1 == 0) > 0.5  # Rare values are blurred.
        edge = f"{value // 1:,.0f}" if is_whole else f"{float(f'{value:.4g}'):,.10g}"
        name = f"days since {name}" if feature.kind == "date" else name
        sides = [f"{name} ≤ {edge}", f"{name} > {edge}"]
    if feature.has_blanks:  # Blanks are encoded as 0.
        sides[1 if threshold < 0 else 0] += " (or blank)"
    return sides[0], sides[1]


def feature_segments(feature: Feature, block: np.ndarray) -> pd.Categorical:
    if feature.kind == "text":
        names = [*(name or "(blank)" for name in feature.level_names), "(other)"]
        flags = block[:, : len(feature.levels)]
        group = np.where(flags.any(1), flags.argmax(1), len(feature.levels))
        return _named(group, {index: names[index] for index in np.unique(group)})
    if feature.kind == "score":
        return _ranges(block[:, 0], round_number)
    values = np.interp(block[:, 0], feature.scores, feature.knots).round(5)
    return _ranges(np.where(block[:, 1:].sum(1) == 0, values, np.nan), round_number)


def column_segments(table: Table, column: str) -> pd.Categorical:
    """By each value, or by ranges where numbers or dates are many."""
    labels, kind = table.labels(column), table.kind(column)
    if kind == "number" and len(labels.keys) > _MOST_VALUES:
        return _ranges(table.numbers(column, is_feature=True), "{:,.6g}".format)
    if kind == "date" and len(labels.keys) > _MOST_VALUES:
        return _ranges(table.days(column), lambda day: str(np.datetime64(int(day), "D")))
    blanks = blanks_of(labels)
    pairs = [*zip(labels.keys, labels.names, strict=True)][:MAX_LEVELS]
    names = ["(blank)" if key in blanks else name for key, name in pairs]
    return _named(labels.codes.clip(max=len(names)), dict(enumerate([*names, "(other)"])))


def _ranges(values: np.ndarray, spelt: Callable[[float], str]) -> pd.Categorical:
    """Fifths, or each of a few values."""
    is_known = ~np.isnan(values)
    edges = np.unique(values[is_known])
    if len(edges) > _MOST_VALUES:
        edges = np.unique(np.quantile(values[is_known], np.arange(1, 6) / 5, method="nearest"))
    group = np.where(is_known, edges.searchsorted(values), len(edges))
    spans = {}
    for index in np.unique(group):
        ends = map(spelt, np.quantile(values[group == index], [0, 1]))
        spans[index] = " to ".join(dict.fromkeys(ends)) if index < len(edges) else "(blank)"
    return _named(group, spans)


def _named(group: np.ndarray, names: dict[int, str]) -> pd.Categorical:
    distinct = pd.Categorical(list(names.values()), dict.fromkeys(names.values()))
    return distinct.take(np.searchsorted(list(names), group))
