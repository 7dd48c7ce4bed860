"""Values so far from all the others that a few rows would outweigh a whole table."""

import numpy as np

_TIMES_THE_TAIL = 20
# The tail starts at the hundredth part, within these ranks. More rows are a kind of customer.
_TAIL_RANKS = (5, 30)


def capped(values: np.ndarray, centre: float | None = None) -> np.ndarray:
    """With each extreme value moved to the nearest ordinary one; the same array if none is.

    An extreme value lies twenty times as far from the centre (by default, the median) as the tail
    starts, and varies more than all the ordinary values together. A heavy tail seldom does both.
    """
    if not len(values):
        return values
    distance = np.abs(values - (np.median(values) if centre is None else centre))
    away = distance[distance > 0]
    rank = min(int(np.clip(len(away) // 100, *_TAIL_RANKS)), len(away) // 2 + 1)
    if rank < 2:
        return values
    reach = _TIMES_THE_TAIL * np.partition(away, -rank)[-rank]
    is_ordinary = distance <= max(reach, np.sqrt(np.square(away[away <= reach]).sum()))
    if is_ordinary.all():
        return values
    return values.clip(values[is_ordinary].min(), values[is_ordinary].max())
