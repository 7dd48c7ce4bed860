"""The one training loop."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import torch
from torch import Tensor, nn

from shadowprice.errors import InputError
from shadowprice.training.adam import Adam
from shadowprice.training.device import describe
from shadowprice.training.progress import Progress, Reporter

Model = TypeVar("Model", bound=nn.Module)

_WARM_UP_STEPS = 20
_SECONDS_BETWEEN_REPORTS = 0.2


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

    @classmethod
    def of_steps(
        cls, n_rows: int, steps: int, learning_rate: float, patience: int, least_epochs: int = 1
    ) -> "Schedule":
        """About this many steps whatever the table's size, in at least 20 batches an epoch."""
        batch_size = min(max(n_rows // 20, 64), 2_048)
        schedule = cls(least_epochs, batch_size, learning_rate, patience)
        return schedule.lasting(steps, n_rows, least_epochs)

    def lasting(self, steps: int, n_rows: int, least_epochs: int = 1) -> "Schedule":
        epochs = round(steps / math.ceil(n_rows / self.batch_size))
        return replace(self, epochs=max(least_epochs, epochs), memory=max(30, steps // 10))

    def steps(self, n_rows: int) -> int:
        return self.epochs * math.ceil(n_rows / self.batch_size)

    def exactly(self, epochs: int | None) -> "Schedule":
        return self if epochs is None else replace(self, epochs=epochs, patience=None)


@dataclass
class Trace:
    """A stage's record: one row for each epoch."""

    n_rows: int
    rows_seen: int = 0
    seconds: float = 0.0
    epochs: list[dict[str, float]] = field(default_factory=list)


def fit(
    model: Model,
    loss: Callable[[Tensor], Tensor],
    validate: Callable[[Model], Tensor],
    n_rows: int,
    schedule: Schedule,
    stage: str,
    report: Reporter,
) -> Trace:
    """Train every member of `model`, and leave each at its own best epoch.

    `loss` takes a batch of row numbers, and `validate` a copy of the model. Both return one number
    for each member, lower being better. Nothing inside an epoch waits for the device.
    """
    live = _trainable(model)
    device = live[0].device
    averaged = copy.deepcopy(model)
    smooth = _trainable(averaged)
    optimiser = Adam(live)
    best = _Checkpoints(smooth, schedule.patience)
    n_batches = math.ceil(n_rows / schedule.batch_size)
    trace, step, started = Trace(n_rows), 0, time.perf_counter()
    reported = -math.inf
    for epoch in range(1, schedule.epochs + 1):
        total = live[0].new_zeros(())
        for rows in torch.randperm(n_rows, device=device).tensor_split(n_batches):
            step += 1
            losses = loss(rows)
            optimiser.step(losses.sum(), schedule.learning_rate * min(1, step / _WARM_UP_STEPS))
            with torch.no_grad():
                torch._foreach_lerp_(smooth, live, 1 / min(schedule.memory, 1 + step / 4))
                total += losses.mean()
            trace.rows_seen += len(rows)
            if (now := time.perf_counter()) > reported + _SECONDS_BETWEEN_REPORTS:
                share = step / schedule.steps(n_rows)
                report(Progress(stage, share, trace.rows_seen / (now - started), describe(device)))
                reported = now
        with torch.no_grad():
            score = validate(averaged)
        if not (total + score.sum()).isfinite():
            raise InputError(f"Training diverged in '{stage}'. Check the outcomes for wild values.")
        trace.epochs.append(
            {"epoch": epoch, "loss": float(total) / n_batches, "validation": float(score.mean())}
        )
        if best.update(score):
            break
    with torch.no_grad():
        torch._foreach_copy_(live, best.weights)
    trace.seconds = time.perf_counter() - started
    report(Progress(stage, 1, trace.rows_seen / trace.seconds, describe(device)))
    return trace


def _trainable(model: nn.Module) -> list[Tensor]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


class _Checkpoints:
    """Each member's best weights.

    A member that runs out of patience stays stopped while the others go on, so that no member's
    result depends on another's validation rows.
    """

    def __init__(self, current: list[Tensor], patience: int | None) -> None:
        self._current, self._patience = current, patience
        self.weights = [values.detach().clone() for values in current]
        self._score = current[0].new_full((len(current[0]),), math.inf)
        self._waited = torch.zeros_like(self._score)

    def update(self, score: Tensor) -> bool:
        """Keep what improved, and say whether every member has stopped."""
        patience = self._patience or math.inf
        improved = (score < self._score) & (self._waited < patience) | (self._patience is None)
        self._score = torch.where(improved, score, self._score)
        self._waited = torch.where(improved, 0, self._waited + 1)
        for kept, values in zip(self.weights, self._current, strict=True):
            kept[improved] = values.detach()[improved]
        return bool((self._waited >= patience).all())
