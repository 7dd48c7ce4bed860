"""Cross-fitting: one member for each fold, which never sees that fold's rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import of_rows
from shadowprice.data.sampling import generator
from shadowprice.progress import Reporter
from shadowprice.training.loop import Model, Task, Trace, fit
from shadowprice.training.loss_terms import LossTerms
from shadowprice.training.schedule import Schedule

_SLICES = 10
_VALIDATION_ROWS = 16_384
_EPOCHS = 15


def deal_in_turn(
    draws: np.ndarray, n_parts: int, groups: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's part, and their place within it, when dealt in the order of random `draws`.

    With `groups`, one group is dealt after another, so that every part gets its share of each.
    """
    order = draws.argsort() if groups is None else np.lexsort((draws, groups))
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order))
    return turn % n_parts, turn // n_parts


@dataclass(frozen=True)
class Folds:
    """`train` and `validate` are members × rows. One person's rows always stay together."""

    fold: Tensor
    train: Tensor
    validate: Tensor

    @classmethod
    def deal(cls, person: np.ndarray, n_folds: int, seed: int, device: torch.device) -> "Folds":
        draws = generator("folds", seed).permutation(person.max() + 1)
        fold, place = (torch.from_numpy(x[person]).to(device) for x in deal_in_turn(draws, n_folds))
        member = torch.arange(n_folds, device=device)[:, None]
        is_held = place % _SLICES == member
        return cls(fold, (fold != member) & ~is_held, (fold != member) & is_held)

    def repeated(self, times: int) -> "Folds":
        """For several models that train as one, each with a member for every fold."""
        return Folds(self.fold, self.train.repeat(times, 1), self.validate.repeat(times, 1))

    def validation_rows(self, among: Tensor | None = None, most: int = _VALIDATION_ROWS) -> Tensor:
        is_used = self.validate.any(0) if among is None else self.validate.any(0) & among
        rows = is_used.nonzero()[:, 0]
        return rows[torch.randperm(len(rows), device=rows.device)[:most]]


def out_of_fold(values: Tensor, fold: Tensor) -> Tensor:
    """From folds × ... × rows, each row's own fold's."""
    return values.gather(0, fold.expand(1, *values.shape[1:]))[0]


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """Over the last axis; 0 where there is no weight."""
    return (values * weights).sum(-1) / weights.sum(-1).clamp(min=1e-12)


def cross_fit(
    model: Model,
    losses: Callable[[Model, Tensor], Tensor],
    penalty: Callable[[], Tensor],
    folds: Folds,
    steps: int,
    batch_size: int,
    stage: str,
    report: Reporter,
) -> Trace:
    """Train on rows drawn at random. `losses` gives members × rows, for some row numbers."""
    held = folds.validation_rows(most=16 * batch_size)

    def loss(batch: Tensor) -> LossTerms:
        rows = torch.randint_like(batch, len(folds.fold))
        prediction = weighted_mean(losses(model, rows), of_rows(folds.train, rows))
        return {"prediction": prediction, "penalty": penalty()}

    def validate(candidate: Model) -> Tensor:
        return weighted_mean(losses(candidate, held), folds.validate[:, held])

    schedule = Schedule(_EPOCHS, batch_size, 0.01, patience=5, memory=steps // 10)
    return fit(Task(stage, model, loss, validate, steps // _EPOCHS * batch_size, schedule), report)
