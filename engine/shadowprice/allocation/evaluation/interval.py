"""An estimate with its 95% interval, the critical values behind it, and its verdict."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

Verdict = Literal["targeting-helps", "no-evidence", "untargeted-is-better"]

# The folds' models share rows, so their errors are not independent. That weighs most on the
# difference between two plans, from which everything else cancels.
WIDENING, PAIRED_WIDENING = 1.15, 1.25


def critical_value(is_paired: bool = False, comparisons: int | None = None) -> float:
    """Standard errors from an estimate to either end of its interval.

    `is_paired` is for a difference between two plans. With `comparisons`, that many intervals hold
    at once (Bonferroni).
    """
    normal = 1.96 if comparisons is None else NormalDist().inv_cdf(1 - 0.025 / max(1, comparisons))
    return normal * (PAIRED_WIDENING if is_paired else WIDENING)


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where no interval is claimed."""

    estimate: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(cls, estimate: float, variance: float, critical: float | None = None) -> "Interval":
        if critical is None:
            critical = critical_value()
        margin = critical * max(variance, 0) ** 0.5
        return cls(estimate, estimate - margin, estimate + margin)


def verdict_of(gain_over_untargeted: Interval) -> Verdict:
    low, high = gain_over_untargeted.low, gain_over_untargeted.high
    if low is not None and low > 0:
        return "targeting-helps"
    return "untargeted-is-better" if high is not None and high < 0 else "no-evidence"
