"""Fused Adam, through torch's functional form: its optimiser classes take seconds to import."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from shadowprice.training import data_parallel

BETAS = (0.9, 0.99)


def gradients_of(loss: Tensor, parameters: list[Tensor], clip: bool) -> list[Tensor]:
    """Averaged over the workers. With `clip`, each member's gradient is cut to length 1."""
    own = torch.autograd.grad(loss, parameters, materialize_grads=True)
    gradients = data_parallel.averaged(own)
    if clip:
        length = torch.cat([x.flatten(1) for x in gradients], 1).norm(dim=1).clamp(min=1)
        gradients = [(x.movedim(0, -1) / length).movedim(-1, 0) for x in gradients]
    return [gradient.contiguous() for gradient in gradients]


class Adam:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._parameters = list(parameters)
        self._means = [torch.zeros_like(values) for values in self._parameters]
        self._squares = [torch.zeros_like(values) for values in self._parameters]
        self._steps = [values.new_zeros(()) for values in self._parameters]
        self.state = [*self._means, *self._squares, *self._steps]

    def step(self, loss: Tensor, learning_rate: Tensor | float, clip: bool = False) -> None:
        gradients = gradients_of(loss, self._parameters, clip)
        with torch.no_grad():
            adam(
                self._parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=learning_rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
