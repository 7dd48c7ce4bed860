"""Encoded features, back in the user's own terms."""

import numpy as np
import pandas as pd

from shadowprice.data.encoding import Encoder, Feature


def segments_of(encoder: Encoder, features: np.ndarray) -> dict[str, pd.Categorical]:
    """Encoded rows grouped by each feature, under the user's own values."""
    return {
        x.name: feature_segments(x, features[:, at]) for x, at in encoder.places() if x.kind != "id"
    }


def describe_split(encoder: Encoder, place: int, threshold: float) -> tuple[str, str]:
    """In the user's terms, what it means that one input is at most `threshold`, and above."""
    feature, inputs = next((x, at) for x, at in encoder.places() if place < at.stop)
    name = feature.name
    offset = place - inputs.start
    if feature.kind == "text" or offset:
        level = feature.level_names[offset] if feature.kind == "text" else ""
        return f"{name} is not {level or 'blank'}", f"{name} is {level or 'blank'}"
    if feature.knots == (0, 1):
        sides = [f"{name} is no", f"{name} is yes"]
    else:
        value = np.interp(threshold, feature.scores, feature.knots)
        is_whole = all(knot % 1 == 0 for knot in feature.knots)
        edge = f"{value // 1:,.0f}" if is_whole else f"{float(f'{value:.4g}'):,.10g}"
        name = f"days since {name}" if feature.kind == "date" else name
        sides = [f"{name} ≤ {edge}", f"{name} > {edge}"]
    if feature.has_blanks:  # Blanks are encoded as 0.
        sides[1 if threshold < 0 else 0] += " (or blank)"
    return sides[0], sides[1]


def feature_segments(feature: Feature, block: np.ndarray) -> pd.Categorical:
    if feature.kind == "text":
        names = [*(name or "(blank)" for name in feature.level_names), "(other)"]
        group = np.where(block.any(1), block.argmax(1), feature.width)
        return _named(group, {index: names[index] for index in np.unique(group)})
    values = np.interp(block[:, 0], feature.scores, feature.knots).round(5)
    is_known = block[:, 1:].sum(1) == 0
    edges = np.unique(
        np.quantile(values[is_known | ~is_known.any()], np.arange(1, 6) / 5, method="nearest")
    )
    group = np.where(is_known, edges.searchsorted(values), len(edges))
    spans = {}
    for index in np.unique(group):
        ends = (f"{end:,.6g}" for end in np.unique(np.quantile(values[group == index], [0, 1])))
        spans[index] = " to ".join(ends) if index < len(edges) else "(blank)"
    return _named(group, spans)


def _named(group: np.ndarray, names: dict[int, str]) -> pd.Categorical:
    distinct = pd.Categorical(list(names.values()), dict.fromkeys(names.values()))
    return distinct.take(np.searchsorted(list(names), group))
