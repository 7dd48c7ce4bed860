"""The one feature encoder. It looks at features alone, never at outcomes."""

import datetime
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from statistics import NormalDist
from typing import Literal

import numpy as np

from shadowprice.data.coarsening import LEAST_ROWS, coarse_quantiles
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import MOST_EXAMPLES, Oddities
from shadowprice.data.parallel import in_threads
from shadowprice.data.parsing import BLANKS, today
from shadowprice.data.spilling import joined
from shadowprice.data.table import Labels, Table

Kind = Literal["number", "date", "text", "id", "score"]

MAX_LEVELS = 64
MAX_RANKED = 2_048
MAX_IDS = 50_000
_ROWS_IN_A_CATEGORY = 15
_SCORES = np.linspace(-3, 3, 49)
_QUANTILES = [NormalDist().cdf(score) for score in _SCORES]


@dataclass(frozen=True)
class Feature:
    """How one column becomes inputs.

    Numbers and dates map to normal scores through `knots`, which tames skew and outliers, with a
    flag where training had blanks. Text gets one flag for each of its commonest `levels`.
    If it has many more, a last input gives each level's place among those `ranked` by their count.
    An id gets its place among the `levels`, from 1, for a network to look up; unknown ones get 0.
    A score from a user's own model stays as it is. Beside scores, other columns are `is_context`:
    they only describe people, so a table may lack them.
    """

    name: str
    kind: Kind
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()
    has_blanks: bool = False
    blank_share: float | None = None
    levels: tuple[str, ...] = ()
    level_names: tuple[str, ...] = ()
    level_shares: tuple[float, ...] = ()
    ranked: tuple[str, ...] = ()
    is_context: bool = False

    @property
    def width(self) -> int:
        if self.kind == "text":
            return len(self.levels) + bool(self.ranked)
        return 2 if self.has_blanks else 1

    def level_of(self, key: str) -> str:
        return "" if key in BLANKS and key not in self.levels else key

    def is_blank(self, labels: Labels) -> np.ndarray:
        """For each label."""
        return np.array([not self.level_of(key) for key in labels.keys])

    def places_of(self, labels: Labels, among: Sequence[str] = ()) -> np.ndarray:
        """Each label's place among the levels, or -1."""
        places = {level: place for place, level in enumerate(among or self.levels)}
        return np.array([places.get(self.level_of(key), -1) for key in labels.keys])

    def shares_in(self, labels: Labels) -> np.ndarray:
        """Of each level, and last of all other values."""
        places = self.places_of(labels) % (len(self.levels) + 1)
        return np.bincount(places, labels.counts, len(self.levels) + 1) / labels.counts.sum()


@dataclass(frozen=True)
class Encoder:
    features: tuple[Feature, ...]
    time: str | None

    @classmethod
    def fit(cls, kinds: dict[str, Kind], time: str | None, experiment: Table) -> "Encoder":
        """Learn the scales and levels of the experiment's people, whom every figure describes."""
        names = sorted(kinds, key=lambda name: kinds[name] == "id")
        fitted = in_threads(lambda x: _fit(experiment, x, kinds[x], time), names)
        return cls(tuple(fitted), time)

    def ignoring(self, names: Collection[str]) -> "Encoder":
        """Everyone gets a typical value of these numbers."""
        features = (
            replace(x, scores=(0.0,) * len(x.scores)) if x.name in names else x
            for x in self.features
        )
        return replace(self, features=tuple(features))

    def beside(self, scores: Sequence[str], table: Table) -> "Encoder":
        """These features as context, and then the table's `scores`."""
        context = (replace(x, is_context=True) for x in self.features)
        return replace(self, features=(*context, *(_fit(table, x, "score", None) for x in scores)))

    @property
    def scores(self) -> list[str]:
        return [feature.name for feature in self.features if feature.kind == "score"]

    def absent_from(self, table: Table) -> list[str]:
        """The context that a table lacks. Its inputs stay 0."""
        return [x.name for x in self.features if x.is_context and not table.has(x.name)]

    @property
    def ids(self) -> list[Feature]:
        """Their inputs come last."""
        return [feature for feature in self.features if feature.kind == "id"]

    @property
    def width(self) -> int:
        """With no features there is one constant input, so that every model still has a shape."""
        return max(1, sum(feature.width for feature in self.features))

    @property
    def continuous(self) -> list[int]:
        """The inputs that take many values."""
        return [inputs.start for feature, inputs in self.places() if len(feature.knots) > 3]

    @property
    def ranks(self) -> list[int]:
        """The inputs that only tell a category's levels apart: their order means nothing."""
        return [inputs.stop - 1 for feature, inputs in self.places() if feature.ranked]

    def places(self) -> list[tuple[Feature, slice]]:
        """Each feature, with its inputs."""
        starts = accumulate((feature.width for feature in self.features), initial=0)
        return [(x, slice(at, at + x.width)) for x, at in zip(self.features, starts, strict=False)]

    @property
    def piece_rows(self) -> int:
        """How many rows to encode at once."""
        return min(2**18, max(2**13, 2**24 // self.width))

    def encode(self, table: Table) -> tuple[np.ndarray, list[Notice]]:
        """Every row's inputs in float32, and notices about blanks and unknown values."""
        oddities = []
        pieces = table.pieces(self.piece_rows // 4)

        def parts() -> Iterator[np.ndarray]:
            for part, found in in_threads(self.encode_piece, pieces):
                oddities.append(found)
                yield part

        features = joined(parts(), (table.n_rows, self.width), np.dtype(np.float32))
        return features, self.notices(table, oddities)

    def encode_piece(self, table: Table) -> tuple[np.ndarray, Oddities]:
        columns = np.zeros((self.width, table.n_rows), np.float32)
        oddities = Oddities()
        absent = self.absent_from(table)
        for feature, inputs in self.places():
            if feature.name in absent:
                continue
            if feature.kind == "score":
                columns[inputs] = read_scores(table, feature.name)
            elif feature.kind in ("text", "id"):
                _encode_text(feature, table.labels(feature.name), columns[inputs], oddities)
            else:
                values = read_amounts(table, feature.name, feature.kind, self.time)
                _encode_amounts(feature, values, columns[inputs], oddities)
        return columns.T, oddities

    def notices(self, table: Table, by_piece: Iterable[Oddities]) -> list[Notice]:
        oddities = Oddities()
        for found in by_piece:
            oddities.add(found)
        notices = [*table.notices, *oddities.notices(table.name)]
        if not table.has(self.time) and any(feature.kind == "date" for feature in self.features):
            text = f"{table.name} has no column '{self.time}', so dates count back from today."
            notices.append(Notice("warning", text))
        return notices


def read_scores(table: Table, column: str) -> np.ndarray:
    values = table.numbers(column)
    table.refuse_rows(column, np.isnan(values), "is blank", "Give a score for every row.")
    return values


def read_amounts(table: Table, column: str, kind: Kind, time: str | None) -> np.ndarray:
    """Numbers as they are; dates as days before the row's own send date."""
    if kind != "date":
        # Through float32, so that a value reads the same whatever precision its file kept.
        return table.numbers(column, is_feature=True).astype(np.float32).astype(np.float64)
    now = (today() - datetime.date(1970, 1, 1)).days
    return (table.days(time) if time and table.has(time) else now) - table.days(column)


def blanks_of(labels: Labels) -> set[str]:
    """'NA' is a value beside empty cells, or among codes such as 'EU' and 'APAC'."""
    others = [
        name for key, name in zip(labels.keys, labels.names, strict=True) if key not in BLANKS
    ]
    are_codes = 2 * sum(bool(re.fullmatch("[A-Z]{2,5}", name)) for name in others) > len(others)
    return set(BLANKS) - {"na"} if "" in labels.keys or are_codes else set(BLANKS)


def is_category(counts: np.ndarray, n_rows: int) -> bool:
    """Whether values with these counts name stores or places, and not customers."""
    return bool(counts[counts >= _ROWS_IN_A_CATEGORY].sum() > n_rows / 4)


def _fit(table: Table, name: str, kind: Kind, time: str | None) -> Feature:
    if kind in ("text", "id"):
        labels = table.labels(name)
        most = MAX_LEVELS if kind == "text" else MAX_IDS
        n_common = min(most, int((labels.counts >= LEAST_ROWS).sum()))
        common = zip(labels.keys[:n_common], labels.names, strict=False)
        blanks = blanks_of(labels)
        named = dict(sorted(("" if key in blanks else key, spelling) for key, spelling in common))
        feature = Feature(name, kind, levels=tuple(named))
        if kind == "id":
            return feature
        shares = feature.shares_in(labels).round(2).tolist()
        counts = labels.counts[:MAX_RANKED]
        n_ranked = int((counts >= LEAST_ROWS).sum())
        if n_ranked > n_common and is_category(counts[:n_ranked], table.n_rows):
            feature = replace(feature, ranked=tuple(map(feature.level_of, labels.keys[:n_ranked])))
        return replace(feature, level_names=tuple(named.values()), level_shares=tuple(shares))
    values = read_amounts(table, name, kind, time)
    known = np.sort(values[~np.isnan(values)])
    knots = coarse_quantiles(known, _QUANTILES)
    middle_ranks = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / 2
    scores = np.interp(middle_ranks / len(known), _QUANTILES, _SCORES)
    scores -= np.interp(known, knots, scores).mean()
    share = 1 - len(known) / len(values)
    feature = Feature(name, kind, tuple(knots.tolist()), tuple(scores.tolist()), share > 0)
    return replace(feature, blank_share=round(share, 2))


def _encode_amounts(
    feature: Feature, values: np.ndarray, block: np.ndarray, oddities: Oddities
) -> None:
    is_blank = np.isnan(values)
    block[0] = _interpolated(values, np.array(feature.knots), np.array(feature.scores))
    block[0, is_blank] = 0
    if feature.has_blanks:
        block[1] = is_blank
    oddities.blanks[feature.name] = is_blank.sum()


def _interpolated(values: np.ndarray, knots: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """As `np.interp`, whose binary search is three times slower than counting so few knots."""
    values, slopes = values.clip(knots[0], knots[-1]), np.r_[np.diff(scores) / np.diff(knots), 0]
    index = (values >= knots[1:, None]).view(np.uint8).sum(0, dtype=np.uint8).astype(np.intp)
    return slopes.take(index) * (values - knots.take(index)) + scores.take(index)


def _encode_text(feature: Feature, labels: Labels, block: np.ndarray, oddities: Oddities) -> None:
    by_label = feature.places_of(labels)
    place = by_label[labels.codes]
    is_blank = feature.is_blank(labels)
    if feature.kind == "id":
        block[:] = place + 1
    else:
        block[:] = place == np.arange(feature.width)[:, None]
    if feature.ranked:
        by_label = feature.places_of(labels, feature.ranked)
        block[-1] = (by_label[labels.codes] + 1) / MAX_RANKED  # Exact, even in half precision.
    unknown = np.flatnonzero((by_label < 0) & ~is_blank)
    oddities.blanks[feature.name] = labels.counts[is_blank].sum()
    oddities.unknown[feature.name] = labels.counts[unknown].sum()
    oddities.examples[feature.name] = [labels.names[index] for index in unknown[:MOST_EXAMPLES]]
