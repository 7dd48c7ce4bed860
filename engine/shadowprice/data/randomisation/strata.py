"""Groups of rows that had the same probabilities: files, the user's strata, and waves."""

from dataclasses import dataclass

import numpy as np

from shadowprice.data.design import Stratum
from shadowprice.data.encoding import MAX_LEVELS
from shadowprice.data.randomisation.variables import Variable
from shadowprice.errors import quoted

_ROWS_IN_THE_SMALLEST_ARM, _LEAST_MEAN_ROWS = 20, 10


@dataclass(frozen=True)
class Strata:
    """`codes` number each row's stratum among the `names`."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def one(cls, n_rows: int) -> "Strata":
        return cls(np.zeros(n_rows, int), [""])

    @classmethod
    def by(cls, variable: Variable, arm: np.ndarray) -> "Strata":
        """By its values; or by ranges of them, for a number that has too many."""
        if variable.is_ordered and len(variable.levels) * _LEAST_MEAN_ROWS > len(arm):
            return cls.by_ranges(variable, arm)
        levels, codes = np.unique(variable.codes, return_inverse=True)
        return cls(codes, [f"{variable.name} = {variable.label(x)}" for x in levels])

    @classmethod
    def by_ranges(cls, variable: Variable, arm: np.ndarray) -> "Strata":
        """Thin values are merged with the next. That goes by their sizes, never by their offers."""
        rarest = np.bincount(arm).min() / len(arm)
        least = max(_ROWS_IN_THE_SMALLEST_ARM / rarest, len(arm) / MAX_LEVELS)
        through = np.bincount(variable.codes[~variable.is_blank], minlength=1).cumsum()
        ends, n_taken = [], 0
        while n_taken < through[-1]:
            end = int(through.searchsorted(n_taken + least))
            if end >= len(through) or through[-1] - through[end] < least / 2:
                end = len(through) - 1
            ends.append(end)
            n_taken = through[end]
        names = []
        for start, end in zip([0, *(x + 1 for x in ends)], ends, strict=False):
            span = dict.fromkeys([variable.label(start), variable.label(end)])
            names.append(f"{variable.name} = {' to '.join(span)}")
        codes = np.where(variable.is_blank, len(ends), np.searchsorted(ends, variable.codes))
        return cls(codes, [*names, f"{variable.name} = blank"]).where(np.ones(len(arm), bool))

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
