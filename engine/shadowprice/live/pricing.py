"""The shadow prices at which some people would use each limit at a given rate.

The one solver needs torch, and this runs where there is none. It moves one price at a time, which
is enough, since it starts from the last ones and is asked again soon.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from shadowprice.data.sampling import generator
from shadowprice.live.prospect import Prospect

_HALVINGS = 26
# No price goes further above what a typical offer earns for a unit of its limit.
_MOST_PRICE = 1e4


def repriced(
    people: Sequence[Prospect],
    prices: Mapping[str, float],
    rates: Mapping[str, float],
    jitter: float,
) -> dict[str, float]:
    """`rates` are by person. A limit that covers none of these people keeps its price."""
    worth = jittered(np.array([x.gain for x in people]), jitter)
    is_open = np.ones(worth.shape, bool)
    for row, person in enumerate(people):
        if len(possible := person.possible) < worth.shape[1]:
            is_open[row] = [arm in possible for arm in range(worth.shape[1])]
    nothing, found = [0.0] * worth.shape[1], dict(prices)
    uses = {name: np.array([x.uses.get(name, nothing) for x in people]) for name in rates}
    surplus = np.where(is_open, worth, -np.inf) - sum(found.get(x, 0) * y for x, y in uses.items())
    for name, use in uses.items():
        if use.any():
            surplus += found.get(name, 0) * use
            found[name] = price_for(surplus, use, rates[name])
            surplus -= found[name] * use
    return found


def jittered(gain: np.ndarray, jitter: float) -> np.ndarray:
    """Over the control, with such noise as ids will add."""
    worth, noise = gain - gain[:, :1], generator("jitter").gumbel(0, jitter, gain.shape)
    return worth + (noise - noise[:, :1]) * (worth > 0)


def price_for(worth: np.ndarray, use: np.ndarray, rate: float) -> float:
    """The least at which the mean use fits. Both arrays are people × offers."""
    firsts = np.arange(len(use)) * use.shape[1]

    def fits(price: float) -> bool:
        return use.ravel()[firsts + (worth - price * use).argmax(1)].mean() <= rate

    if fits(0):
        return 0.0
    unit = np.abs(worth[np.isfinite(worth)]).mean() / np.abs(use).max(1).mean() or 1.0
    low, high = unit / _MOST_PRICE, unit * _MOST_PRICE
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if fits(middle) else (middle, high)
    return float(high)
