"""One small network that stands in for all the folds' towers when people are scored.

It keeps the first two layers of one or two members of each tower. A regression on those units,
the inputs and the splines then gives what all the folds give together.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import silu

from shadowprice.data.encoding import Encoder
from shadowprice.data.sampling import generator
from shadowprice.training.kernels import affine
from shadowprice.training.layers import Linear
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import Tower
from shadowprice.uplift.core.outcomes import OutcomeScale
from shadowprice.uplift.splines.basis import Grown

_ROWS, _HELD_ROWS = 8_192, 2_048
_RIDGE = 1e-6
# Of the variance between folds, which is under a third of the model's own error.
_TOLERANCE = 0.2


class Student(Grown):
    """Each layer holds its bias in its last column. One that is empty is not served."""

    first: Tensor
    second: Tensor
    head: Tensor

    def __init__(self) -> None:
        super().__init__()
        self._empty()

    def _empty(self) -> None:
        for name in ("first", "second", "head"):
            self.register_buffer(name, torch.zeros(0))

    @property
    def is_served(self) -> bool:
        return bool(len(self.head))

    def forward(self, inputs: Sequence[Tensor], units: OutcomeScale) -> Tensor:
        """`inputs` are the towers' own, and then any others. It gives outcomes × offers × rows."""
        parts = self._parts(inputs)
        *weights, scores = self.head.tensor_split([*accumulate(map(len, parts))], 1)
        for weight, part in zip(weights, parts, strict=True):
            scores = torch.addmm(scores, weight, part)
        return units.means(scores.unflatten(0, (1, 2, -1)))[0]

    def _parts(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        hidden = [inputs[0]]
        for layer in filter(len, (self.first, self.second)):
            hidden.append(silu(affine(layer[:, -1:], layer[:, :-1], hidden[-1]), inplace=True))
        return [*hidden, *inputs[1:]]

    @torch.no_grad()
    def fit(
        self,
        towers: Sequence[Tower],
        inputs_of: Callable[[Tensor], list[Tensor]],
        folds_of: Callable[[Tensor], Tensor],
        units: OutcomeScale,
        rows: Tensor,
        held: Tensor,
    ) -> None:
        """It stays empty unless, on `held` rows, it is far nearer the folds' mean than they are."""
        means = score_rows(folds_of, rows).mean(0)
        scores = torch.cat([x.score(y) for x, y in zip(units.links, means, strict=True)])
        folds = _levels_and_effects(score_rows(folds_of, held), units)
        for n_members in (1, 2):
            self._copy(towers, slice(n_members))
            parts = score_rows(lambda x: torch.cat(self._parts(inputs_of(x))), rows)
            self.head = _regression(scores, parts)
            own = score_rows(lambda x: self(inputs_of(x), units), held)
            if _is_near(_levels_and_effects(own, units), folds):
                return
        self._empty()

    def _copy(self, towers: Sequence[Tower], members: slice) -> None:
        firsts = [x.trunk.first for x in towers]
        self.first = torch.cat(
            [torch.cat([x.weight, x.bias], 2)[members].flatten(0, 1) for x in firsts]
        )
        if all(len(x.trunk.rest) for x in towers):
            seconds = [cast(Linear, x.trunk.rest[0]) for x in towers]
            weight = torch.block_diag(*(own for x in seconds for own in x.weight[members]))
            bias = torch.cat([x.bias[members].flatten(0, 1) for x in seconds])
            self.second = torch.cat([weight, bias], 1)


def _regression(scores: Tensor, parts: Tensor) -> Tensor:
    design = torch.cat([parts, torch.ones_like(parts[:1])]).double()
    gram = design @ design.T
    gram.diagonal()[:-1] += _RIDGE * design.shape[1]
    return torch.linalg.solve(gram, design @ scores.double().T).T.float().contiguous()


def _is_near(own: Tensor, folds: Tensor) -> bool:
    """For each outcome, in its level and in its effects."""
    excess = ((own - folds.mean(0)).square() - _TOLERANCE * folds.var(0)).sum(2)
    return bool((excess[:, 0] <= 0).all() and (excess[:, 1:].sum(1) <= 0).all())


def _levels_and_effects(means: Tensor, units: OutcomeScale) -> Tensor:
    """The control's level, and the other offers' effects. A fixed price has no error."""
    levels = means * units.scale[..., None]
    levels[..., 1:, :] -= levels[..., :1, :]
    return levels


def people_to_imitate(features: np.ndarray, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """To learn from, and to check on. Half or more of the first have mixed features, since an
    audience may be unlike the experiment."""
    rng = generator("student")
    real = features[rng.permutation(len(features))[: _HELD_ROWS + _ROWS // 2]]
    held, real = np.split(real, [min(_HELD_ROWS, len(real) // 3)])
    mixed = np.zeros((_ROWS - len(real), encoder.width), np.float32)
    for _, inputs in encoder.places():
        mixed[:, inputs] = real[rng.integers(len(real), size=len(mixed)), inputs]
    return np.r_[real, mixed], held
