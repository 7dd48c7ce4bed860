"""How long a stage trains, and in which batches."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

_USUAL_BATCH, _STEPS_AN_EPOCH = 2_048, 500
_BLOCK_ROWS, _WINDOW_ROWS = 1_024, 2**20


@dataclass(frozen=True)
class Schedule:
    """With `patience` None, all the epochs run and the last weights are kept.

    What is validated and kept is a running average of the weights over about `memory` steps.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    patience: int | None
    memory: int = 50

    def lasting(self, steps: int, n_rows: int, least_epochs: int = 1) -> "Schedule":
        """About this many steps, whatever the table's size."""
        epochs = max(least_epochs, round(steps / self.batches(n_rows)))
        # A large table takes more steps than were asked for, whose noise wants a longer average.
        taken = max(steps, least_epochs * self.batches(n_rows))
        return replace(self, epochs=epochs, memory=max(30, taken // 10))

    def exactly(self, epochs: int | None) -> "Schedule":
        return self if epochs is None else replace(self, epochs=epochs, patience=None)

    def batches(self, n_rows: int) -> int:
        return math.ceil(n_rows / self.batch_size)

    def deal(self, n_rows: int, device: torch.device) -> Tensor:
        """An epoch's row numbers, batches × rows. The last batch is filled up from the first."""
        order = _shuffled(n_rows, device)
        size = min(self.batch_size, n_rows)
        return torch.cat([order, order[: -n_rows % size]]).view(-1, size)


def batch_size(n_rows: int, largest: int) -> int:
    """At least 20 batches an epoch, and larger ones than usual only while that leaves 500.

    Matrix kernels are far quicker on multiples of 8.
    """
    wanted = min(
        max(math.ceil(n_rows / 20), 64), max(_USUAL_BATCH, n_rows // _STEPS_AN_EPOCH), largest
    )
    return 8 * math.ceil(wanted / 8)


def _shuffled(n_rows: int, device: torch.device) -> Tensor:
    """A large table is shuffled a thousand blocks at a time, so that a disk can keep up."""
    if n_rows <= _WINDOW_ROWS:
        return torch.randperm(n_rows, device=device)
    starts = _BLOCK_ROWS * torch.randperm(math.ceil(n_rows / _BLOCK_ROWS), device=device)
    order = (starts[:, None] + torch.arange(_BLOCK_ROWS, device=device)).flatten()
    order = order[order < n_rows]
    for window in order.split(_WINDOW_ROWS):
        window.copy_(window[torch.randperm(len(window), device=device)])
    return order
