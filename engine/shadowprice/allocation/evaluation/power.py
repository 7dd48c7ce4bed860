"""How large an experiment must be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import ndtri, stdtrit

ALPHA, POWER = 0.05, 0.8


def people_per_arm(variance: float, difference: float, comparisons: int = 1) -> int:
    """To find this difference between two arms' means 4 times in 5, at the 5% level in all."""
    return math.ceil(detectable_difference(variance, 1, comparisons) ** 2 / difference**2)


def detectable_difference(
    variance: float, people_each: float, comparisons: int = 1, freedom: float = math.inf
) -> float:
    """`freedom` is the degrees of freedom, which are few where clusters are."""
    levels = 1 - ALPHA / 2 / max(comparisons, 1), POWER
    quantiles = ndtri(levels) if math.isinf(freedom) else stdtrit(max(freedom, 1), levels)
    return float(quantiles.sum() * math.sqrt(2 * variance / people_each))


@dataclass(frozen=True)
class Noise:
    """An outcome's `variance` between people, and how many times that the design makes it.

    A yes/no outcome has a `rate`, and its variance changes as an offer moves that in `direction`.
    """

    variance: float
    design_effect: float = 1.0
    rate: float | None = None
    direction: int = 1

    def detects(self, counts: Sequence[float], freedom: float = math.inf) -> float:
        """The effect that is found for the smallest offer. `counts` begin with the control's."""
        control, offer = counts[0], min(counts[1:])
        factor = detectable_difference(self.design_effect, 2, len(counts) - 1, freedom) ** 2
        constant = factor * self.variance * (1 / control + 1 / offer)
        if self.rate is None:
            return math.sqrt(constant)
        # With the offer, the variance gains d (1 − 2p) − d², which leaves a quadratic in d.
        square, linear = 1 + factor / offer, factor / offer * self.direction * (1 - 2 * self.rate)
        return (linear + math.sqrt(linear**2 + 4 * square * constant)) / (2 * square)
