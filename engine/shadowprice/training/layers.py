"""Several networks of one shape, trained as one.

Every parameter's first axis is the member, and activations are members × units × rows. Members
share no weights, so each learns exactly as it would alone.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from shadowprice.training.kernels import affine


class Linear(nn.Module):
    def __init__(self, n_members: int, n_in: int, n_out: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_members, n_out, n_in) * gain / n_in**0.5)
        self.bias = nn.Parameter(torch.zeros(n_members, n_out, 1))

    def forward(self, inputs: Tensor, own: Tensor | None = None) -> Tensor:
        return linear(self.bias, self.weight, inputs, own)


def linear(bias: Tensor, weight: Tensor, inputs: Tensor, own: Tensor | None = None) -> Tensor:
    """After `inputs` that all members share may come some of each one's `own`."""
    if inputs.dim() == 3:
        return torch.baddbmm(bias, weight, inputs)
    if own is not None:
        weight, on_own = weight.split([len(inputs), own.shape[1]], 2)
    # Shared inputs make one large product, which is much the fastest kind.
    outputs = affine(bias.flatten(0, 1), weight.flatten(0, 1), inputs).unflatten(0, bias.shape[:2])
    return outputs if own is None else torch.baddbmm(outputs, on_own, own)


class Trunk(nn.Module):
    """Hidden layers. `gain` scales the first layer's initial weights."""

    def __init__(
        self,
        n_members: int,
        widths: Sequence[int],
        gain: float = 1.0,
        activation: Callable[[Tensor], Tensor] = torch.relu,
    ) -> None:
        super().__init__()
        self.first = Linear(n_members, widths[0], widths[1], gain)
        self.rest = nn.ModuleList(Linear(n_members, *pair) for pair in pairwise(widths[1:]))
        self._activation = activation

    def forward(self, inputs: Tensor, own: Tensor | None = None) -> Tensor:
        return self.after_first(self.first(inputs, own))

    def after_first(self, sums: Tensor) -> Tensor:
        hidden = self._activation(sums)
        for layer in self.rest:
            hidden = self._activation(layer(hidden))
        return hidden


def choose_members(module: nn.Module, members: Sequence[int]) -> None:
    """Replace its members by copies of these."""
    for part in module.modules():
        for name, values in list(part.named_parameters(recurse=False)):
            setattr(part, name, nn.Parameter(values.detach()[[*members]]))
