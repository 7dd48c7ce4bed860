"""A shrunken effect for each level of an input, for stores, postcodes and the like.

Nothing tells a code from an amount, so every input whose values recur is tried.
"""

import numpy as np
import torch
from torch import Tensor

from shadowprice.data.coarsening import LEAST_ROWS
from shadowprice.data.encoding import MAX_RANKED, is_category

_LEAST_LEVELS = 6
_VARIANCES = 0.02**2 * 2.0 ** torch.arange(15)
# Of the levels that differ at all: a few stores may stand out among hundreds that are alike.
_SHARES = torch.tensor([1, 0.2, 0.04])
_LEAST_EVIDENCE = 6


def recurring_values(features: np.ndarray, person: np.ndarray) -> dict[int, Tensor]:
    """By input, the values that several people or clusters share, if most rows have one."""
    found = {}
    first_rows = np.unique(person, return_index=True)[1]
    for input in range(features.shape[1]):
        values, counts = np.unique(features[first_rows, input], return_counts=True)
        is_common = counts >= LEAST_ROWS
        is_usual = counts[is_common].sum() > len(first_rows) / 2 and is_category(
            counts, len(first_rows)
        )
        if is_usual and _LEAST_LEVELS <= is_common.sum() <= MAX_RANKED:
            found[input] = torch.from_numpy(values[is_common])
    return found


def level_of(values: Tensor, column: Tensor) -> Tensor:
    """Each row's place among the values, from 1; or 0."""
    place = torch.searchsorted((values[1:] + values[:-1]) / 2, column)
    # A GPU keeps the log in half precision.
    is_same = (values.index_select(0, place) - column).abs() <= 2**-11 * column.abs() + 1e-7
    return (place + 1) * is_same


def shrunken_effects(
    level: Tensor, n_levels: int, scores: Tensor, information: Tensor
) -> tuple[Tensor, Tensor]:
    """For each pattern, the levels' posterior means under their likeliest prior, and its evidence.

    `scores` and `information` are patterns × rows. Without clear evidence, all means are 0.
    """

    def totals(values: Tensor) -> Tensor:
        return values.new_zeros(len(values), n_levels + 1).index_add_(1, level, values)

    expected = totals(information).clamp(min=1e-9)
    estimate = totals(scores) / expected
    estimate[:, 0] = 0
    seen = totals((scores - information * estimate.index_select(1, level)).square())
    error = expected.maximum(seen) / expected.square()
    variances = _VARIANCES.to(scores)[:, None, None]
    kept = variances / (variances + error)
    odds = (kept * estimate.square() / error - (variances / error).log1p()) / 2
    shares = _SHARES.to(scores)[:, None, None, None]
    differs = shares.log() + odds
    by_level = differs.logaddexp((1 - shares).log())
    most, best = by_level[..., 1:].sum(3).flatten(0, 1).max(0)
    most = most * (most > _LEAST_EVIDENCE)
    kept = (kept * (differs - by_level).exp()).flatten(0, 1)[best, torch.arange(len(scores))]
    return kept * estimate * (most > 0)[:, None], most
