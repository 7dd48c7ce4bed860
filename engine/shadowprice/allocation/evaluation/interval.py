"""An estimate with its 95% interval, and the verdict that follows from it."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["targeting-helps", "no-evidence", "untargeted-is-better"]

# The folds' models share rows, so their errors are not independent. That weighs most on the
# difference between two plans, from which everything else cancels.
WIDENING, PAIRED_WIDENING = 1.15, 1.25
CRITICAL_VALUE, PAIRED_CRITICAL_VALUE = 1.96 * WIDENING, 1.96 * PAIRED_WIDENING


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where no interval is claimed."""

    estimate: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(
        cls, estimate: float, variance: float, critical: float = CRITICAL_VALUE
    ) -> "Interval":
        margin = critical * max(variance, 0) ** 0.5
        return cls(estimate, estimate - margin, estimate + margin)


def verdict_of(gain_over_untargeted: Interval) -> Verdict:
    low, high = gain_over_untargeted.low, gain_over_untargeted.high
    if low is not None and low > 0:
        return "targeting-helps"
    return "untargeted-is-better" if high is not None and high < 0 else "no-evidence"
