"""How much a hidden trait could take from what a log says of a plan.

Under the marginal sensitivity model (Tan, 2006), the trait multiplies anyone's odds of their offer
by at most Γ. The worst case gives the most weight to the rows with the worst residuals (Dorn, Guo
and Kallus, 2024).
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn.functional import one_hot

from shadowprice.allocation.evaluation.evidence import Evidence

MOST_STRENGTH = 20.0
# Of the people whom its rows should stand for, the share that a log must reach.
_LEAST_SUPPORT = 0.5


@dataclass(frozen=True)
class Unseen:
    """Rows that stand for a `share` of people whose outcome under their offer was never seen.

    `weight` adds up to 1 along the sorted, centred residuals, and `total` is their running sum.
    """

    share: float
    weight: np.ndarray
    total: np.ndarray

    @classmethod
    def of(cls, residual: np.ndarray, odds: np.ndarray, share: float) -> "Unseen":
        rows = np.flatnonzero(odds)
        order = rows[residual[rows].argsort()]
        residual, weight = residual[order], odds[order] / odds.sum()
        terms = weight * (residual - weight @ residual)
        return cls(share, np.r_[0, weight.cumsum()], np.r_[0, terms.cumsum()])

    def shortfall(self, strength: float) -> float:
        """The lowest 1 / (1 + Γ) of the weight counts Γ times, and the rest 1 / Γ times."""
        lowest = np.interp(1 / (1 + strength), self.weight, self.total)
        return float(-self.share * (strength - 1 / strength) * lowest)


def unseen_under(evidence: Evidence, weights: Tensor, plan: Tensor) -> list[Unseen] | None:
    """The two sides of each offer that the plan gives. None if the log seldom shows one side."""
    n_offers = evidence.predictions.cost.shape[1]
    shares = plan if plan.dim() > 1 else one_hot(plan, n_offers)
    arm, residual = evidence.arm.numpy(), evidence.residuals.numpy()
    probability, given = evidence.probability.numpy(), (shares * weights[:, None]).numpy()
    found, reached = [], np.zeros(2)
    for offer in range(1, n_offers):
        # A loss comes from less under the offer, or from more under the control.
        for place, (side, sign) in enumerate(((offer, 1), (0, -1))):
            seen = given[:, offer] * (arm == side)
            reached[place] += (seen / probability).sum()
            if seen.any():
                share = (given[:, offer] - seen).sum() / len(arm)
                found.append(Unseen.of(sign * residual, seen * (1 / probability - 1), share))
    return found if reached.min() > _LEAST_SUPPORT * given[:, 1:].sum() else None


def undoing_strength(unseen: list[Unseen], gain: float) -> float | None:
    """The Γ that could take away this `gain` per customer; None if that is over the most."""
    from scipy.optimize import brentq  # Slow to import, and seldom needed.

    def left(strength: float) -> float:
        return gain - sum(x.shortfall(strength) for x in unseen)

    if gain <= 0:
        return 1.0
    return None if left(MOST_STRENGTH) > 0 else float(brentq(left, 1, MOST_STRENGTH))
