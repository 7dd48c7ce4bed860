"""For whom the log misleads.

The gap between the log's effects and the experiment's own is the log's bias, less the error of
the experiment's model. A gap has no noise of its own, so a small tree readily finds where it is
wide. The outcomes then say how much of it is bias: only the other part shows in the residuals.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shadowprice.data.encoding import Encoder
from shadowprice.uplift.core.splits import N_FOLDS
from shadowprice.uplift.splines.grid import STEPS_A_UNIT, knot_between

_SPLITTING_ROWS = 6_000
_LEAST_SHARE, _LEAST_GAIN = 0.06, 0.06
_CLEAR_Z, _CAUTION = 3.5, 2
_SHUT, _OPEN = 0.01, 0.99


@dataclass(frozen=True)
class Disagreement:
    """On experiment rows: `gap` is offers × rows. The rest are those of the experiment's model."""

    features: Tensor
    arm: Tensor
    gap: Tensor
    residual: Tensor
    curvature: Tensor
    person: Tensor

    def own_gap(self, offset: Tensor) -> Tensor:
        return (self.gap - offset[:, None]).gather(0, self.arm[None])[0]

    def bias(self, offset: Tensor, contrasts: Tensor) -> tuple[Tensor, Tensor]:
        """The squared bias, summed with each row of weights, and its standard error."""
        own = self.own_gap(offset)
        shown = contrasts * (self.residual * own)
        luck = shown.new_zeros(len(shown), int(self.person.max()) + 1)
        error = luck.index_add_(1, self.person, shown).norm(dim=1)
        return contrasts @ (self.curvature * own.square()) - shown.sum(1), error

    def means(self, groups: Tensor) -> Tensor:
        """The weights that average over each group."""
        return groups / (groups @ self.curvature).clamp(min=1e-9)[:, None]


class Regions(nn.Module):
    """For each fold, a tree of depth two with a gate in each leaf.

    A node splits along one input, or between two sets of a category's levels.
    """

    directions: Tensor
    thresholds: Tensor
    gates: Tensor

    def __init__(self, n_inputs: int) -> None:
        super().__init__()
        self.register_buffer("directions", torch.zeros(N_FOLDS, 3, n_inputs))
        self.register_buffer("thresholds", torch.ones(N_FOLDS, 3, 1))
        self.register_buffer("gates", torch.zeros(N_FOLDS, 4))

    def forward(self, features: Tensor) -> Tensor:
        """Folds × rows."""
        return self.gates.gather(1, self._leaves(features))

    def opening(self, features: Tensor) -> Tensor:
        """How much further open than its fold's least gate."""
        return self(features) - self.gates.amin(1, keepdim=True)

    @property
    def is_uneven(self) -> Tensor:
        return self.gates.amax(1) > self.gates.amin(1)

    def fit(self, fold: int, seen: Disagreement, encoder: Encoder) -> None:
        every = len(seen.arm) // _SPLITTING_ROWS + 1
        features, size = seen.features[::every], seen.gap[:, ::every].square().mean(0) + 1e-9
        flags = [at for x, at in encoder.places() if x.kind == "text" and x.width > 2]
        for node in range(3):
            rows = self._leaves(features)[fold] // 2 == max(0, node - 1)
            if split := _split(features[rows], size[rows], flags, _LEAST_SHARE * len(size)):
                self.directions[fold, node], self.thresholds[fold, node] = split
        leaves = self._leaves(seen.features)[fold] == torch.arange(4).to(seen.arm)[:, None]
        self.gates[fold] = _gates(seen, leaves.float())

    def _leaves(self, features: Tensor) -> Tensor:
        root, low, high = (self.directions @ features.T.float() > self.thresholds).unbind(1)
        return torch.where(root, high + 2, low.long())


def _split(
    features: Tensor, size: Tensor, flags: list[slice], least_rows: float
) -> tuple[Tensor, Tensor] | None:
    """The likeliest change in the gaps' variance, if it is a large one."""
    if len(size) < 2 * least_rows + 2:
        return None
    directions = size.new_zeros(len(flags), features.shape[1])
    for direction, block in zip(directions, flags, strict=True):
        is_level = features[:, block] == 1
        ranks = (size @ is_level.float() / is_level.sum(0).clamp(min=1)).argsort().argsort()
        direction[block] = (ranks + 1) * is_level.any(0)
    columns = torch.cat([features.T, directions @ features.T])
    places, order = (STEPS_A_UNIT * columns).round().sort(stable=True)
    below = size[order].double().cumsum(1)
    total, below = below[:, -1:], below[:, :-1]
    n_below = torch.arange(1, len(size)).to(below)
    n_above = len(size) - n_below

    def deviance(sums: Tensor, n_rows: Tensor | int) -> Tensor:
        return n_rows * (sums / n_rows).clamp(min=1e-12).log()

    gains = deviance(total, len(size)) - deviance(below, n_below) - deviance(total - below, n_above)
    gains *= (places.diff() > 0) & (n_below.minimum(n_above) >= least_rows)
    best, at = divmod(int(gains.argmax()), len(n_below))
    if gains[best, at] < _LEAST_GAIN * len(size):
        return None
    inputs = torch.arange(features.shape[1], device=size.device)
    direction = inputs == best if best < len(inputs) else directions[best - len(inputs)]
    return direction, knot_between(*places[best, at : at + 2])


def _gates(seen: Disagreement, leaves: Tensor) -> Tensor:
    """A gate is the share of a leaf's gap that is bias. It differs only on clear evidence."""
    is_used = leaves.any(1)
    means = (seen.gap @ leaves.T / leaves.sum(1))[:, is_used]
    # Calibration removes a bias that everyone shares.
    shared = torch.zeros_like(means[:, 0]).clamp(means.amin(1), means.amax(1))
    weights = seen.means(leaves)
    sizes = weights @ (seen.curvature * seen.own_gap(shared).square())
    cleanest = sizes.masked_fill(~is_used, torch.inf).argmin()
    halves = seen.means(leaves.view(2, 2, -1).sum(1)).repeat_interleave(2, 0)
    excess, error = seen.bias(shared, torch.cat([weights, halves]) - weights[cleanest])
    in_leaf, in_half = (excess > _CLEAR_Z * error).view(2, 4)
    is_misled = in_leaf | (in_half & (torch.arange(4).to(cleanest) // 2 != cleanest // 2))
    is_misled &= is_used

    rest = leaves[~is_misled].sum(0, keepdim=True)
    offset = seen.gap @ rest[0] / rest.sum()
    size = seen.means(rest) @ (seen.curvature * seen.own_gap(offset).square())
    bias, error = seen.bias(offset, seen.means(rest))
    usual = ((bias - _CAUTION * error) / size.clamp(min=1e-9)).clamp(_SHUT, _OPEN)
    opened = 1 - (1 - usual) * sizes[cleanest] / sizes.clamp(min=1e-9)
    return torch.where(is_misled, opened, usual).clamp(_SHUT, _OPEN)


def confirmation(seen: Disagreement, gates: Tensor) -> Tensor:
    """How many standard errors more biased the log is where the gates are more open."""
    contrast = gates - gates @ seen.curvature / seen.curvature.sum()
    excess, error = seen.bias(seen.gap.new_zeros(len(seen.gap)), contrast[None])
    return excess / error.clamp(min=1e-9)
