"""How large an experiment must be."""

import math

from scipy.special import ndtri

ALPHA, POWER = 0.05, 0.8


def people_per_arm(variance: float, difference: float, comparisons: int = 1) -> int:
    """To find this difference between two arms' means 4 times in 5, at the 5% level in all."""
    z = ndtri(1 - ALPHA / 2 / max(comparisons, 1)) + ndtri(POWER)
    return math.ceil(z**2 * 2 * variance / difference**2)
