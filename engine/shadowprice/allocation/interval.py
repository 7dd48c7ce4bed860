"""An estimate with its 95% interval, and the verdict that follows from it."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["targeting-helps", "no-evidence", "untargeted-is-better"]

# 1.96, widened by a tenth: the folds' models share rows, so their errors are not quite independent.
CRITICAL_VALUE = 2.16


@dataclass(frozen=True)
class Interval:
    """`low` and `high` are None where no interval is claimed."""

    estimate: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def around(cls, estimate: float, variance: float) -> "Interval":
        margin = CRITICAL_VALUE * max(variance, 0) ** 0.5
        return cls(estimate, estimate - margin, estimate + margin)


def verdict_of(gain_over_untargeted: Interval) -> Verdict:
    low, high = gain_over_untargeted.low, gain_over_untargeted.high
    if low is not None and low > 0:
        return "targeting-helps"
    return "untargeted-is-better" if high is not None and high < 0 else "no-evidence"
