"""Groups of rows that had the same probabilities: files, the user's strata, and waves."""

from dataclasses import dataclass

import numpy as np

from shadowprice.data.design import Stratum
from shadowprice.data.encoding import MAX_LEVELS
from shadowprice.data.randomisation.variables import Variable
from shadowprice.errors import quoted

MOST_LEFT_OUT = 0.2
_ROWS_IN_THE_SMALLEST_ARM = 20


@dataclass(frozen=True)
class Strata:
    """`codes` number each row's stratum among the `names`."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def one(cls, n_rows: int) -> "Strata":
        return cls(np.zeros(n_rows, int), [""])

    def split(self, variable: Variable, arm: np.ndarray) -> "Strata":
        """By its values; or, if those are thin, by ranges of them within each stratum."""
        if not variable.is_ordered or variable.has_large_groups:
            names = [f"{variable.name} = {variable.label(x)}" for x in range(len(variable.levels))]
            return self.crossed(Strata(variable.codes, names))
        rarest = np.bincount(arm).min() / len(arm)
        least = max(_ROWS_IN_THE_SMALLEST_ARM / rarest, len(arm) / MAX_LEVELS)
        codes, names = np.empty_like(self.codes), [f"{variable.name} = blank"]
        for stratum in np.unique(self.codes):
            rows = np.flatnonzero(self.codes == stratum)
            known = variable.codes[rows][~variable.is_blank[rows]]
            ranges = _ranges(np.sort(known), least)
            place = np.searchsorted([last for _, last in ranges], variable.codes[rows])
            codes[rows] = np.where(variable.is_blank[rows], 0, len(names) + place)
            names += _range_names(variable, ranges)
        return self.crossed(Strata(codes, names))

    def crossed(self, other: "Strata") -> "Strata":
        pairs, codes = np.unique(self.codes * len(other.names) + other.codes, return_inverse=True)
        places = zip(*np.divmod(pairs, len(other.names)), strict=True)
        return Strata(
            codes, [", ".join(filter(None, (self.names[a], other.names[b]))) for a, b in places]
        )

    def where(self, is_kept: np.ndarray) -> "Strata":
        used, codes = np.unique(self.codes[is_kept], return_inverse=True)
        return Strata(codes, [self.names[code] for code in used])

    def counts(self, arm: np.ndarray) -> np.ndarray:
        """Strata × offers."""
        n_arms = arm.max() + 1
        cells = np.bincount(self.codes * n_arms + arm, minlength=len(self.names) * n_arms)
        return cells.reshape(-1, n_arms)

    def shares(self, arm: np.ndarray) -> np.ndarray:
        """For each row, the share of its stratum that got the same offer."""
        counts = self.counts(arm)
        return (counts / counts.sum(1, keepdims=True))[self.codes, arm]

    def lacking(self, arm: np.ndarray) -> np.ndarray:
        """Whether each row's stratum lacks an offer."""
        return (self.counts(arm) == 0).any(1)[self.codes]

    def describe_gaps(
        self, arm: np.ndarray, labels: list[str], is_named: np.ndarray, most: int = 5
    ) -> str:
        """The largest of the strata of these rows, and the offers that each lacks."""
        counts = self.counts(arm)
        gaps = sorted(np.unique(self.codes[is_named]), key=lambda code: -counts[code].sum())
        shown = [
            f"{self.names[code]} has no {quoted(np.array(labels)[counts[code] == 0])}"
            for code in gaps[:most]
        ]
        more = f"; and {len(gaps) - most:,} more" if len(gaps) > most else ""
        return "; ".join(shown) + more

    def summary(self, arm: np.ndarray) -> list[Stratum]:
        return [
            Stratum(name, x) for name, x in zip(self.names, self.counts(arm).tolist(), strict=True)
        ]


def _range_names(variable: Variable, ranges: list[tuple[int, int]]) -> list[str]:
    """A run keeps them, so they leave out the least and the greatest number."""
    ends = [[variable.label(code, is_round=True) for code in pair] for pair in ranges]
    spans = [" to ".join(dict.fromkeys(pair)) for pair in ends]
    if spans and variable.kind == "number":
        spans[0] = f"up to {ends[0][1]}"
        spans[-1] = f"from {ends[-1][0]}" if len(spans) > 1 else "any"
    return [f"{variable.name} = {span}" for span in spans]


def _ranges(ordered: np.ndarray, least: float) -> list[tuple[int, int]]:
    """First and last values. Thin ones join the next by their sizes, and never by their offers."""
    ranges, start = [], 0
    while start < len(ordered):
        last = ordered[min(start + int(least), len(ordered)) - 1]
        end = int(ordered.searchsorted(last, "right"))
        if len(ordered) - end < least / 2:
            end = len(ordered)
        ranges.append((int(ordered[start]), int(ordered[end - 1])))
        start = end
    return ranges
