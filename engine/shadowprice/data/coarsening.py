"""A run may be handed on, so it keeps no value that only a few customers have."""

from collections.abc import Sequence

import numpy as np

LEAST_ROWS = 5
# One customer may have many rows.
_LEAST_SHARE = 0.005


def coarse_quantiles(ordered: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """Distinct values near these quantiles, and near the ends. Only common ones are exact."""
    last = len(ordered) - LEAST_ROWS
    if last < LEAST_ROWS:
        return np.zeros(1)
    ranks = np.r_[0, shares, 1] * len(ordered) // LEAST_ROWS * LEAST_ROWS
    values = np.unique(ordered[ranks.clip(LEAST_ROWS - 1, last).astype(int)])
    if len(values) == 1:
        return values
    n_rows = ordered.searchsorted(values, "right") - ordered.searchsorted(values)
    gaps = np.diff(values)
    step = _power_of_two(np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps]))
    # A third of the way through its step, where no typed number falls.
    blurred = (np.floor(values / step) + 1 / 3) * step
    is_common = n_rows >= max(LEAST_ROWS, _LEAST_SHARE * len(ordered))
    return np.unique(np.where(is_common, values, blurred))


def coarse_least(values: np.ndarray) -> float:
    """The least value if many share it, and otherwise a little less. It moves with the values."""
    least = values.min()
    if (values == least).sum() >= LEAST_ROWS:
        return float(least)
    mean, step = values.mean(), _power_of_two(values.std() / 8)
    return float(mean - np.ceil((mean - least) / step) * step)


def round_number(value: float) -> str:
    """Three digits, but small whole numbers such as years are written in full."""
    is_small = value % 1 == 0 and abs(value) < 2_100
    return f"{value if is_small else float(f'{value:.3g}'):,.15g}"


def _power_of_two(at_most: np.ndarray) -> np.ndarray:
    return 2 ** np.floor(np.log2(at_most))
