"""The rows that splines are fitted to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from shadowprice.uplift.core.links import Link
from shadowprice.uplift.splines.basis import Basis, Term

_PIECE_ROWS = 16_384
# Curvatures are measured on these rows alone, and slopes on all.
SKETCH = slice(_PIECE_ROWS)
# Dropping terms may rightly cost this much log likelihood.
_MOST_LOST, _HALVINGS = 40, 6


@dataclass(frozen=True)
class Sample:
    """Rows on each tensor's last axis. Each piece is a random one, and `SKETCH` is sorted by offer.

    `given` is 1 for the offer that a row got, less each offer's usual share. `offset` is the level
    that is already known, and `unit` numbers the clusters, if there are any. `curves` and
    `shapes` are the `Blueprint`'s.
    """

    columns: Tensor
    given: Tensor
    outcome: Tensor
    weight: Tensor
    offset: Tensor
    unit: Tensor | None
    link: Link
    curves: Tensor
    shapes: Tensor | None

    def patterns(self) -> Tensor:
        """Ways to act, as patterns × (the level, then offers).

        A term may move all offers alike, or one offer or shape, or each as its mean effect does.
        """
        patterns = torch.eye(len(self.given) + 1, device=self.given.device)
        if len(self.given) == 2:
            return patterns[[0, 2]]
        if self.shapes is not None:
            patterns = torch.block_diag(patterns[:1, :1], _of_range_one(self.shapes))
        given = self.curves @ self.given
        weighted, residual = given * self.weight, self.outcome - self.link.mean(self.offset)
        means = torch.linalg.pinv(weighted @ given.T, rtol=1e-4) @ (weighted @ residual)
        return torch.cat([patterns, pad(_of_range_one(means[None] @ self.curves), (1, 0))])

    def sketch_counts(self) -> list[int]:
        """Its rows on each offer."""
        return self.given[:, SKETCH].argmax(0).bincount(minlength=len(self.given)).tolist()

    def values(self, terms: list[Term]) -> Iterator[Tensor]:
        """Terms × rows, for each piece of the rows in turn."""
        return map(Basis(terms).to(self.columns.device), in_pieces(self.columns))

    def working(self, score: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's residual and curvature, over the dispersion. Clusters' luck adds to that."""
        mean = self.link.mean(score)
        residual = self.weight * (self.outcome - mean)
        curvature = self.weight * self.link.curvature(mean)
        noise = residual.square().sum()
        if self.unit is not None:
            noise = noise.maximum(self.unit.bincount(residual).square().sum())
        dispersion = (noise / curvature.sum().clamp(min=1e-9)).clamp(min=1e-4)
        return residual / dispersion, curvature / dispersion

    def safe_step(self, score: Tensor, change: Tensor, curvature: Tensor) -> tuple[float, float]:
        """How much of a step to take, and the log likelihood that this gains.

        A step from a sketch, or along a curved link, can overshoot.
        """
        expected = (self.weight * self.link.curvature(self.link.mean(score))).sum()
        before = self.link.loss(score.double(), self.outcome)
        for share in 0.5 ** np.arange(_HALVINGS):
            after = self.link.loss((score + share * change).double(), self.outcome)
            gain = float((self.weight * (before - after)).sum() * curvature.sum() / expected)
            if gain >= -_MOST_LOST:
                return float(share), gain
        return 0, 0


def in_pieces(values: Tensor) -> tuple[Tensor, ...]:
    """Whole tables of terms would spend their time on fresh memory."""
    return values.split(_PIECE_ROWS, -1)


def total(parts: Iterable[Tensor]) -> Tensor:
    return reduce(torch.add, parts)


def _of_range_one(rows: Tensor) -> Tensor:
    return rows / (rows.amax(1, True) - rows.amin(1, True)).clamp(min=1e-9)
