"""An estimate with its 95% interval, the critical values behind it, and its verdict."""

from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri, stdtrit

Verdict = Literal["targeting-helps", "no-evidence", "untargeted-is-better"]

NORMAL = 1.96


@dataclass(frozen=True)
class CriticalValues:
    """How many standard errors lie between an estimate and either end of its 95% interval.

    The folds' models share rows, so their errors are not independent, which calls for a `widening`.
    It is larger for the difference between two plans, from which everything else cancels.
    """

    widening: float = 1.0
    paired_widening: float = 1.0
    degrees_of_freedom: float | None = None

    def at(
        self, is_paired: bool = False, comparisons: int | None = None, tail: float = 0.025
    ) -> float:
        """With `comparisons`, that many intervals hold at once (Bonferroni)."""
        level = 1 - tail / max(1, comparisons or 1)
        if self.degrees_of_freedom is not None:
            quantile = float(stdtrit(self.degrees_of_freedom, level))
        elif comparisons is None and tail == 0.025:
            quantile = NORMAL
        else:
            quantile = float(ndtri(level))
        return quantile * (self.paired_widening if is_paired else self.widening)


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where no interval is claimed."""

    estimate: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(cls, estimate: float, variance: float, critical: float = NORMAL) -> "Interval":
        margin = critical * max(variance, 0) ** 0.5
        return cls(estimate, estimate - margin, estimate + margin)

    def times(self, factor: float) -> "Interval":
        if self.low is None or self.high is None:
            return Interval(factor * self.estimate)
        return Interval(factor * self.estimate, *sorted([factor * self.low, factor * self.high]))


def verdict_of(gain_over_untargeted: Interval) -> Verdict:
    low, high = gain_over_untargeted.low, gain_over_untargeted.high
    if low is not None and low > 0:
        return "targeting-helps"
    return "untargeted-is-better" if high is not None and high < 0 else "no-evidence"
