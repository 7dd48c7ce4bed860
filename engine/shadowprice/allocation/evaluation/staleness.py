"""Whether a plan still earns, on a new experiment, what it promised."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from shadowprice.allocation.evaluation.interval import NORMAL, Interval

Standing = Literal["holds", "stale", "unclear"]
Shortfall = Literal["extra_revenue", "gain_over_untargeted", "spend"]

# How often each would call an unchanged run stale. Together, less than 1 time in 25.
_LEVELS: dict[Shortfall, float] = {
    "extra_revenue": 0.025,
    "gain_over_untargeted": 0.0075,
    "spend": 0.0025,
}
# A vast experiment finds any gap, and this share of a promise is no reason to train again.
_TOLERATED = 0.1


@dataclass(frozen=True)
class Totals:
    """Per customer."""

    extra_revenue: Interval
    gain_over_untargeted: Interval
    spend: Interval


def shortfall_of(measured: Totals, promised: Totals) -> Shortfall | None:
    """The first promise that is missed by more than the noise of both experiments."""
    for name, level in _LEVELS.items():
        now, then = getattr(measured, name), getattr(promised, name)
        gap = (then.estimate - now.estimate) * (-1 if name == "spend" else 1)
        error = math.hypot(_error(now), _error(then))
        size = abs(then.estimate if name == "spend" else promised.extra_revenue.estimate)
        was_promised = name == "spend" or then.estimate > 0
        if was_promised and gap > max(ndtri(1 - level) * error, _TOLERATED * size, 1e-9):
            return name
    return None


def standing_of(measured: Totals, promised: Totals) -> Standing:
    """Not to be found stale is not enough: an experiment may be too small to find anything."""
    if shortfall_of(measured, promised):
        return "stale"
    extra = measured.extra_revenue
    is_shown = (extra.low or 0) > 0 and extra.estimate >= promised.extra_revenue.estimate / 2
    return "holds" if is_shown else "unclear"


def _error(total: Interval) -> float:
    return 0 if total.low is None or total.high is None else (total.high - total.low) / 2 / NORMAL
