"""Which member of a model may see which rows.

The experiment's people are dealt into folds, and each fold has two members that never see it. The
two split the other folds in half: each trains on one half, and is validated on the other. So
stopping and calibration have held-out rows of their own, and a fold's rows influence nothing that
scores it.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shadowprice.data.dataset import Study
from shadowprice.data.sampling import generator
from shadowprice.training.folds import deal_in_turn

N_FOLDS = 5
N_MEMBERS = 2 * N_FOLDS
_VALIDATION_SHARE = 0.15
_LOG_VALIDATION_SHARE = 0.05
_LOG_VALIDATION_ROWS = (2_000, 30_000)


@dataclass(frozen=True)
class Masks:
    """Members × rows. Members 2k and 2k + 1 belong to fold k."""

    train: Tensor
    validate: Tensor


@dataclass(frozen=True)
class Splits:
    """`log_fold` is the fold of a logged person who is in the experiment too, and else -1.

    The draws are one uniform number for each person.
    """

    fold: Tensor
    experiment: Masks
    draw: Tensor
    log_fold: Tensor
    log_draw: Tensor

    @classmethod
    def deal(cls, study: Study, seed: int, device: torch.device) -> "Splits":
        rng = generator("folds", seed)
        person = study.experiment.person
        people, first_rows, index = np.unique(person, return_index=True, return_inverse=True)

        arm = study.experiment.arm[first_rows]
        fold, _ = deal_in_turn(rng.random(len(people)), N_FOLDS, arm)
        strata = arm * N_FOLDS + fold
        halves = [deal_in_turn(rng.random(len(people)), 2, strata)[0] for _ in range(N_FOLDS)]
        member = np.arange(N_MEMBERS)[:, None]
        is_open = (fold != member // 2)[:, index]
        is_own_half = (np.repeat(halves, 2, axis=0) == member % 2)[:, index]

        logged = np.zeros(0, int) if study.log is None else study.log.person
        fold_of = np.full(max(people.max(), logged.max(initial=0)) + 1, -1, np.int8)
        fold_of[people] = fold
        draws = rng.random(len(fold_of), np.float32)

        def placed(values: np.ndarray) -> Tensor:
            return torch.from_numpy(values).to(device)

        return cls(
            fold=placed(fold[index]),
            experiment=Masks(placed(is_open & is_own_half), placed(is_open & ~is_own_half)),
            draw=placed(draws[person]),
            log_fold=placed(fold_of[logged]),
            log_draw=placed(draws[logged]),
        )

    def by_fold(self, is_log: bool) -> Masks:
        """Masks for one member a fold. Each holds out a different share of the people."""
        fold, draw = (self.log_fold, self.log_draw) if is_log else (self.fold, self.draw)
        member = torch.arange(N_FOLDS, device=fold.device)[:, None]
        is_open = fold != member
        is_held = (draw / _VALIDATION_SHARE).long() == member
        return Masks(is_open & ~is_held, is_held.logical_and_(is_open))

    @property
    def n_log_members(self) -> int:
        """One pair serves all folds by leaving out the experiment's people, if they are few."""
        if not len(self.log_fold):
            return 0
        return N_MEMBERS if (self.log_fold >= 0).float().mean() > 0.3 else 2

    def log(self, n_members: int) -> Masks:
        """Masks for all members, or for one pair that every fold can share."""
        member = torch.arange(n_members, dtype=torch.int8, device=self.fold.device)[:, None]
        is_open = self.log_fold != member // 2 if n_members == N_MEMBERS else self.log_fold < 0
        n_rows = len(self.log_draw)
        share = min(0.2, np.clip(_LOG_VALIDATION_SHARE * n_rows, *_LOG_VALIDATION_ROWS) / n_rows)
        is_held = (self.log_draw / share).clamp_(max=2).to(member) == member % 2
        return Masks((~is_held).logical_and_(is_open), is_held.logical_and_(is_open))


def by_fold(values: Tensor) -> Tensor:
    """Average each fold's two members."""
    return values.unflatten(0, (N_FOLDS, 2)).mean(1)


def held_out(values: Tensor, masks: Masks) -> Tensor:
    """For each fold, every row's value from the member that did not train on it."""
    first, second = values.unflatten(0, (N_FOLDS, 2)).unbind(1)
    is_first = masks.validate[0::2].view(N_FOLDS, *[1] * (values.dim() - 2), -1)
    return torch.where(is_first, first, second)
