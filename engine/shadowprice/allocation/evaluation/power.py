"""How large an experiment must be."""

import math

from scipy.special import ndtri

ALPHA, POWER = 0.05, 0.8


def people_per_arm(variance: float, difference: float, comparisons: int = 1) -> int:
    """To find this difference between two arms' means 4 times in 5, at the 5% level in all."""
    return math.ceil(detectable_difference(variance, 1, comparisons) ** 2 / difference**2)


def detectable_difference(variance: float, people_each: float, comparisons: int = 1) -> float:
    z = ndtri(1 - ALPHA / 2 / max(comparisons, 1)) + ndtri(POWER)
    return float(z * math.sqrt(2 * variance / people_each))
