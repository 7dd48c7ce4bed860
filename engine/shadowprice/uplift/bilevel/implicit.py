"""Hypergradients through all of a network's weights: one unrolled step, or conjugate gradients.

Each function returns a number whose gradient in the upper level's parameters is the hypergradient.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import functional_call

from shadowprice.training.device import full_precision
from shadowprice.uplift.core.networks import Output

Scorer = Callable[[Tensor], Output]
Loss = Callable[[Scorer], Tensor]

_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Solve:
    """Each member's solution of (H + δI) v = b, and how the solver fared."""

    solution: Tensor
    residual: Tensor
    curvature: Tensor
    met_negative_curvature: Tensor


class _Flat:
    """A network as a function of one vector of weights for each member."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._parts = {name: x for name, x in network.named_parameters() if x.requires_grad}
        self.weights = torch.cat([x.detach().flatten(1) for x in self._parts.values()], 1)

    def at(self, weights: Tensor) -> Scorer:
        pieces = weights.split([x[0].numel() for x in self._parts.values()], 1)
        named = zip(self._parts.items(), pieces, strict=True)
        values = {name: piece.reshape(x.shape) for (name, x), piece in named}
        return lambda features: functional_call(self._network, values, features)

    def gradient(self, loss: Loss, weights: Tensor, keep_graph: bool = False) -> Tensor:
        total = loss(self.at(weights.requires_grad_())).sum()
        return torch.autograd.grad(total, weights, create_graph=keep_graph)[0]


def explicit(network: nn.Module, lower: Loss, upper: Loss, learning_rate: float) -> Tensor:
    """The upper loss after one plain gradient step on the lower."""
    flat = _Flat(network)
    with full_precision():
        step = flat.gradient(lower, flat.weights, keep_graph=True)
        return upper(flat.at(flat.weights - learning_rate * step)).sum()


def implicit(
    network: nn.Module,
    lower: Loss,
    upper: Loss,
    learning_rate: float,
    inner_steps: int,
    cg_steps: int,
    damping: Tensor,
) -> tuple[Tensor, Solve]:
    """Differentiate the lower optimum, taken to lie a few gradient steps from here."""
    flat = _Flat(network)
    weights = flat.weights
    for _ in range(inner_steps):
        weights = (weights - learning_rate * flat.gradient(lower, weights)).detach()
    with full_precision():
        target = flat.gradient(upper, weights)
        slope = flat.gradient(lower, weights, keep_graph=True)

    def times_hessian(vector: Tensor) -> Tensor:
        (product,) = torch.autograd.grad(slope, weights, vector, retain_graph=True)
        return product + damping[:, None] * vector

    solve = conjugate_gradient(times_hessian, target, cg_steps)
    return -(slope * solve.solution).sum(), solve


def conjugate_gradient(times: Callable[[Tensor], Tensor], target: Tensor, steps: int) -> Solve:
    """Each member stops when it converges or meets negative curvature, and keeps what it has."""
    solution = torch.zeros_like(target)
    residual = direction = target
    first = size = target.square().sum(1).clamp(min=1e-30)
    is_going = size > 1e-30
    met_negative = torch.zeros_like(size, dtype=torch.bool)
    least = torch.full_like(size, torch.inf)
    for step in range(steps):
        product = times(direction)
        curvature = (direction * product).sum(1)
        least = torch.where(is_going, least.minimum(curvature / direction.square().sum(1)), least)
        met_negative = met_negative | is_going & (curvature <= 0)
        if step == 0:
            solution = torch.where(met_negative[:, None], target, solution)
        is_going = is_going & (curvature > 0)
        length = torch.where(is_going, size / curvature, 0)[:, None]
        solution = solution + length * direction
        residual = residual - length * product
        last, size = size, residual.square().sum(1)
        is_going = is_going & (size > _TOLERANCE**2 * first)
        direction = residual + torch.where(is_going, size / last, 0)[:, None] * direction
        if not (target.is_cuda or is_going.any()):  # Looking would wait for a GPU.
            break
    solution = torch.where(solution.isfinite().all(1, keepdim=True), solution, 0)
    return Solve(solution, (size / first).sqrt(), least.nan_to_num(0, 0, 0), met_negative)
