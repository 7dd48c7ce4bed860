"""Where knots may stand, and the quick search along every input for the best next factor."""

from collections.abc import Collection
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from shadowprice.uplift.splines.basis import RAMPS, Factor, Shape

Steps = TypeVar("Steps", np.ndarray, Tensor)

_N_BINS = 32
# Knots fall between these steps, so none is a customer's own value.
STEPS_A_UNIT = 64
_PLACING_ROWS, _FARTHEST_STEP = 20_000, 512
_PRIOR_PRECISION = 4
_BENDS = range(1, _N_BINS - 1, 2)
_CANDIDATES: list[tuple[Shape, int]] = [
    *(("above", place) for place in range(_N_BINS - 1)),
    *(("rise", place) for place in _BENDS),
    *(("fall", place) for place in _BENDS),
    ("line", 0),
]
STEPS, BENDS = slice(0, _N_BINS - 1), slice(_N_BINS - 1, len(_CANDIDATES))


class Grid:
    """It looks at features alone. `values` is each candidate's, as inputs × candidates × bins."""

    def __init__(self, features: Tensor, without: Collection[int] = ()) -> None:
        sample = features[:: len(features) // _PLACING_ROWS + 1].T.float().contiguous()
        self._knots = [
            [] if at in without else _knots_of(x) for at, x in enumerate(sample.cpu().numpy())
        ]
        padded = [[*x, *[1e3] * (_N_BINS - 1 - len(x))] for x in self._knots]
        edges = sample.new_tensor(padded)
        steps = torch.arange(-_FARTHEST_STEP, _FARTHEST_STEP + 1).to(edges) / STEPS_A_UNIT
        self._bin_of_step = (steps[:, None] > edges[:, None]).sum(2).to(torch.uint8)
        bins, empty = self.bins(sample).long(), sample.new_zeros(len(sample), _N_BINS)
        counts = empty.scatter_add(1, bins, torch.ones_like(sample))
        centres = empty.scatter_add(1, bins, sample) / counts.clamp(min=1)
        n_knots = (edges < 1e3).sum(1, keepdim=True)
        values = []
        for shape, place in _CANDIDATES:
            slope, floor, ceiling = RAMPS[shape]
            knot = 0 if shape == "line" else edges[:, place, None]
            is_possible = n_knots > (place if shape == "above" else max(place, 2))
            values.append(is_possible * (slope * (centres - knot)).clamp(floor, ceiling))
        self.values = torch.stack(values, 1)

    def bins(self, columns: Tensor) -> Tensor:
        steps = (columns * STEPS_A_UNIT).round_().clamp_(-_FARTHEST_STEP, _FARTHEST_STEP)
        return self._bin_of_step.gather(1, steps.add_(_FARTHEST_STEP).long())

    def factor(self, input: int, candidate: int) -> Factor:
        shape, place = _CANDIDATES[candidate]
        return Factor(input, shape, 0 if shape == "line" else self._knots[input][place])

    def gains(self, scores: Tensor, information: Tensor) -> Tensor:
        """Each candidate's squared z, beside a constant, from `Tally` sums of both."""
        total = information.sum(1, keepdim=True) + 1e-6
        first, second = self.values @ information, self.values.square() @ information
        score = self.values @ scores - first / total * scores.sum(1, keepdim=True)
        return score.square() / ((second - first.square() / total).clamp(min=0) + _PRIOR_PRECISION)


class Tally:
    """Sums over the rows in each bin of each input."""

    def __init__(self, bins: Tensor) -> None:
        ordered, rows = bins.sort(stable=True)
        is_listed = ordered > 0  # Most of a flag's rows are in bin 0, which gets the rest.
        starts = _N_BINS * torch.arange(len(bins), device=bins.device)[:, None]
        counts = (ordered + starts)[is_listed].bincount(minlength=_N_BINS * len(bins))
        self._rows, self._offsets = rows[is_listed].int(), (counts.cumsum(0) - counts).int()

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        """Of every product of a row of each, as inputs × bins × products."""
        products = (right.T.contiguous()[:, :, None] * left.T.contiguous()[:, None]).flatten(1)
        sums = embedding_bag(self._rows, products, self._offsets, mode="sum")
        sums = sums.unflatten(0, (-1, _N_BINS))
        sums[:, 0] = (right @ left.T).flatten() - sums.sum(1)
        return sums.unflatten(2, (len(right), -1)).mT.flatten(2)


def _knots_of(column: np.ndarray) -> list[float]:
    """Midway between values, at about equal shares of the rows."""
    values, counts = np.unique((column * STEPS_A_UNIT).round(), return_counts=True)
    shares, places = counts.cumsum()[:-1] / len(column), np.arange(len(values) - 1)
    if len(places) >= _N_BINS:
        places = np.unique(np.abs(shares[:, None] - np.arange(1, _N_BINS) / _N_BINS).argmin(0))
    return knot_between(values[places], values[places + 1]).tolist()


def knot_between(low: Steps, high: Steps) -> Steps:
    return ((low + high - 1) // 2 + 0.5) / STEPS_A_UNIT
