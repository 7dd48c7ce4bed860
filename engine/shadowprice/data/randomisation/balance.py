"""Whether a column predicts the offer by more than randomisation would allow."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, gammaln, ndtr

from shadowprice.data.checks.leaks import groups_of
from shadowprice.data.encoding import MAX_LEVELS
from shadowprice.data.randomisation.variables import Variable, first_rows, pairs_within
from shadowprice.data.sampling import generator

# A steady trend is the usual way for offers to follow a number, so it gets most of the level.
_TREND_SHARE, _LEVELS_SHARE, _END_SHARE = 0.65, 0.25, 0.05
_END_DEPTH = 0.05
_CHUNK_CELLS = 2**19


@dataclass(frozen=True)
class Imbalance:
    """`difference` is the largest between an offer and the control, in standard deviations.

    `end` names a number's extreme values, if it is they that stand out.
    """

    p_value: float
    difference: float
    end: str = ""


@dataclass(frozen=True)
class Assignment:
    """Each row's offer and its probability, its stratum, and the unit that it was drawn with."""

    arm: np.ndarray
    probability: np.ndarray
    stratum: np.ndarray
    unit: np.ndarray
    is_clustered: bool

    def imbalance(self, variable: Variable) -> Imbalance:
        """Weighted by 1 / probability, each offer's people should look like everyone."""
        groups = groups_of(variable.kind, variable.values)
        by_level = self.imbalance_between(groups)
        if not variable.is_ordered:
            return by_level
        [trend] = self.trends([variable.normal_scores()])
        tests = [
            Imbalance(trend.p_value / _TREND_SHARE, trend.difference),
            Imbalance(by_level.p_value / _LEVELS_SHARE, max(trend.difference, by_level.difference)),
        ]
        # A rule for the few best customers hides in a quantile bin, yet they make the revenue.
        rank = variable.ranks()[variable.codes]
        for end, depth in (("lowest", rank), ("highest", 1 - rank)):
            tests.append(Imbalance(self._end_p_value(depth) / _END_SHARE, trend.difference, end))
        return min(tests, key=lambda test: test.p_value)

    def trends(self, scores: Iterable[np.ndarray]) -> list[Imbalance]:
        t, differences = self._statistics(scores)
        return [
            Imbalance(self._largest_p_value(x), float(gap))
            for x, gap in zip(t.T, differences, strict=True)
        ]

    def imbalance_between(self, groups: np.ndarray) -> Imbalance:
        """Both one group that stands out and many that differ a little are found."""
        counts = np.bincount(groups)
        levels = np.flatnonzero(counts)
        if len(levels) < 2:
            return Imbalance(1, 0)
        t, difference = self._statistics(groups == level for level in levels)
        p_value = self._largest_p_value(t)
        if not self.is_clustered:  # Within a cluster, the levels' errors are not independent.
            shares = np.bincount(self.arm)[:, None] / len(groups)
            pearson = (t**2 * (1 - shares) * (1 - counts[levels] / len(groups))).sum()
            p_value = 2 * min(p_value, chdtrc((len(levels) - 1) * (len(t) - 1), pearson))
        return Imbalance(min(float(p_value), 1), float(difference.max()))

    def sizes_p_value(self) -> float:
        """Clusters had their sizes before they were drawn, unless an offer loses rows."""
        return self.trends([np.log(np.bincount(self.unit))[self.unit].round(6)])[0].p_value

    def likeness_p_value(self, variable: Variable) -> float:
        """For groups too many and too small to test one by one: are their offers too alike?"""
        if len(variable.levels) <= MAX_LEVELS:
            return 1
        rows = first_rows(self.unit)
        first, second = pairs_within(variable.groups[rows])
        if not len(first):
            return 1
        surprise = self._surprise[rows] - self._surprise[rows].mean(0)
        products = (surprise[first] * surprise[second]).sum(1)
        variance = max(products @ products, len(products) * (self._odds**2).sum())
        return float(ndtr(-products.sum() / np.sqrt(variance)))

    def _end_p_value(self, depth: np.ndarray) -> float:
        """Whether the rows down to some depth had shares of their own, however few they are.

        The likelihood of free shares (under Jeffreys' prior) over that of the draw is a martingale
        in the depth, so by Ville's inequality one over its peak is a p-value.
        """
        rows = generator("ends").permutation(np.flatnonzero(depth < _END_DEPTH))
        rows = rows[first_rows(self.unit[rows])]
        rows = rows[depth[rows].argsort()]
        arm, shares = self.arm[rows], np.bincount(self.arm) / len(self.arm)
        counts = np.eye(len(shares))[arm].cumsum(0) + 0.5
        free = (gammaln(counts) - gammaln(0.5)).sum(1) - gammaln(counts.sum(1))
        # Stated probabilities that are off for everyone have an alarm of their own.
        drawn = np.log([self.probability[rows], shares[arm]]).cumsum(1).max(0)
        return float(np.exp(-(free + gammaln(len(shares) / 2) - drawn).max(initial=0)))

    def _statistics(self, columns: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Offers × scores of t statistics, and each score's largest difference."""
        rest, parts = iter(columns), []
        while chunk := list(islice(rest, _CHUNK_CELLS // len(self.arm) + 1)):
            parts.append(self._chunk_statistics(np.array(chunk, float)))
        t, differences = zip(*parts, strict=True)
        return np.concatenate(t, axis=1), np.concatenate(differences)

    def _chunk_statistics(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`scores` is scores × rows."""
        means = (scores @ self._by_stratum) / np.bincount(self.stratum).clip(1)
        centred = scores - means.take(self.stratum, axis=1)
        squares = np.square(centred @ self._by_unit if self.is_clustered else centred).sum(1)
        totals = (centred @ self._surprise).T
        # Either variance alone is too small for a rare value in a small arm.
        variance = np.maximum(self._variance(centred), np.outer(self._odds, squares))
        gaps = np.abs(totals - totals[0]).max(0) / len(self.arm)
        return totals / np.sqrt(variance + 1e-9), gaps / np.maximum(scores.std(1), 1e-9)

    def _variance(self, centred: np.ndarray) -> np.ndarray:
        """Offers × scores: the sum over units of each one's squared part in the total."""
        if self._has_unit_per_row:
            return (np.square(centred) @ self._squared_surprise).T
        parts = ((centred * surprise) @ self._by_unit for surprise in self._surprise.T)
        return np.array([np.square(part).sum(1) for part in parts])

    @staticmethod
    def _largest_p_value(t: np.ndarray) -> float:
        n_tests = t.size / 2 if len(t) == 2 else t.size  # Two offers mirror each other.
        return float(2 * ndtr(-np.abs(t).max()) * n_tests)

    @cached_property
    def _has_unit_per_row(self) -> bool:
        return bool(np.bincount(self.unit).max() == 1)

    @cached_property
    def _by_stratum(self) -> sparse.csr_array:
        return _summing(self.stratum)

    @cached_property
    def _by_unit(self) -> sparse.csr_array:
        return _summing(self.unit)

    @cached_property
    def _surprise(self) -> np.ndarray:
        """Rows × offers, with mean 0 under randomisation."""
        return (self.arm[:, None] == np.arange(self.arm.max() + 1)) / self.probability[:, None] - 1

    @cached_property
    def _squared_surprise(self) -> np.ndarray:
        return np.square(self._surprise)

    @cached_property
    def _odds(self) -> np.ndarray:
        """Against each offer, on average: the variance of its surprise."""
        return self._squared_surprise.mean(0)


def _summing(groups: np.ndarray) -> sparse.csr_array:
    """Rows × groups."""
    return sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
