"""One person's options, and the choice among them at given shadow prices."""

import hashlib
import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shadowprice.data.cells import Features

# The jitter of two offers never differs by more than so many times its size.
_REACH = 27


class Choice(NamedTuple):
    """`propensity` is the whole chance of this offer, by plan or by lot."""

    arm: int
    propensity: float
    is_randomised: bool
    n_open: int


@dataclass(slots=True)
class Prospect:
    """Lists go by offer. `uses` has what each takes of the budget, and of this person's limits.

    They are in the slice if they have a `lot`, which is from 0 to 1. `why` names what left them
    only the control.
    """

    id: str
    features: Features
    gain: list[float]
    cost: list[float]
    uses: dict[str, list[float]]
    open: Sequence[int]
    explore: float
    lot: float | None
    why: str | None

    def choose(self, prices: Mapping[str, float], among: Sequence[int], jitter: float) -> Choice:
        if len(among) == 1:
            return Choice(among[0], 1.0, False, 1)
        surplus = self.gain
        for name, use in self.uses.items():
            if price := prices.get(name):
                surplus = [x - price * y for x, y in zip(surplus, use, strict=True)]
        best, second, *_ = sorted(among, key=surplus.__getitem__, reverse=True)
        if surplus[best] - surplus[second] < _REACH * jitter:
            noise = self._noise()
            best = max(among, key=lambda arm: surplus[arm] + jitter * noise[arm])
        arm = best if self.lot is None else among[int(self.lot * len(among))]
        propensity = self.explore / len(among) + (1 - self.explore) * (arm == best)
        return Choice(arm, propensity, self.lot is not None, len(among))

    @property
    def possible(self) -> Sequence[int]:
        """The offers that prices could bring about."""
        return self.open if self.lot is None else [self.open[int(self.lot * len(self.open))]]

    def _noise(self) -> list[float]:
        """Gumbel's, as in the solver's softened choice. It lifts no useless offer."""
        drawn = [-math.log(-math.log(x)) for x in uniform(self.id, len(self.gain))]
        return [(x - drawn[0]) * (y > self.gain[0]) for x, y in zip(drawn, self.gain, strict=True)]


def uniform(key: str, n_draws: int) -> list[float]:
    digest = hashlib.shake_128(key.encode()).digest(4 * n_draws)
    return [(x + 0.5) / 2**32 for x in struct.unpack(f"<{n_draws}I", digest)]
