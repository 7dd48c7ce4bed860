"""Early stopping, for each member by itself."""

import math

import torch
from torch import Tensor


class BestWeights:
    """A member that runs out of patience stays stopped while the others go on.

    That way, no member's result depends on another's validation rows.
    """

    def __init__(self, current: list[Tensor], patience: int | None) -> None:
        self._current = current
        self._patience = patience
        self.weights = [values.detach().clone() for values in current]
        self._score = current[0].new_full((len(current[0]),), math.inf)
        self._waited = torch.zeros_like(self._score)
        self.state = [*self.weights, self._score, self._waited]

    @property
    def have_all_stopped(self) -> bool:
        return self._patience is not None and bool((self._waited >= self._patience).all())

    def update(self, score: Tensor) -> None:
        """Keep what improved."""
        if self._patience is None:
            improved = torch.ones_like(score, dtype=torch.bool)
        else:
            improved = (score < self._score) & (self._waited < self._patience)
        self._score.copy_(torch.where(improved, score, self._score))
        self._waited.copy_(torch.where(improved, 0, self._waited + 1))
        for kept, values in zip(self.weights, self._current, strict=True):
            kept[improved] = values.detach()[improved]
