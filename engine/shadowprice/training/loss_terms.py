"""A loss as named terms, and their averages over an epoch."""

from functools import reduce

import torch
from torch import Tensor

from shadowprice.training import data_parallel

# Each term has its weight applied, and holds one number for each member. The loss is their sum.
LossTerms = dict[str, Tensor]


def total(terms: LossTerms) -> Tensor:
    """Each member's loss."""
    return reduce(torch.add, terms.values())


class TermTotals:
    """Each term's sum over the epoch's steps so far, kept on the device.

    The first step, which is never replayed, names the terms and makes room for them. Every later
    one adds in place. `saved` is what `read` gave, to go on from a checkpoint.
    """

    def __init__(self, saved: dict[str, float], device: torch.device) -> None:
        self._names = list(saved)
        self._sums = torch.tensor(list(saved.values()), device=device)

    def add(self, names: list[str], values: Tensor) -> None:
        if not self._names:
            self._names, self._sums = names, torch.zeros_like(values)
        if names != self._names:
            raise ValueError(f"A loss changed its terms from {self._names} to {names}.")
        self._sums.add_(values)

    def read(self) -> dict[str, float]:
        """It waits for the device."""
        return dict(zip(self._names, self._sums.tolist(), strict=True))

    def end_epoch(self, n_steps: int) -> dict[str, float]:
        """Each term's mean over the steps and the workers. The sums start again from 0."""
        (sums,) = data_parallel.averaged([self._sums])
        means = (sums / n_steps).tolist()
        self._sums.zero_()
        return dict(zip(self._names, means, strict=True))
