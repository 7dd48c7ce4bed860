"""Bridges: the upper level's hold on what the Target learns from the log."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shadowprice.training.device import mixed_precision
from shadowprice.training.towers import Tower, columns
from shadowprice.uplift.core.losses import teacher_weights
from shadowprice.uplift.core.outcomes import Rows


class BridgeWeights(NamedTuple):
    """Weights on each row's own error (members × rows), and on each score's gap to the Teacher."""

    factual: Tensor
    teacher: Tensor


class Bridge(nn.Module):
    """A gate from 0 (keep the Target's own view) to 1 (take the Teacher's) for every score."""

    def __init__(self, n_members: int, widths: tuple[int, ...], n_arms: int, start: float) -> None:
        super().__init__()
        self.start = start
        self.tower = Tower(n_members, widths, 2 * n_arms)
        nn.init.constant_(self.tower.head.bias, float(torch.tensor(start).logit(1e-6)))

    def logits(self, features: Tensor) -> Tensor:
        with mixed_precision(features.device):
            return self.tower(columns(features))[0].unflatten(1, (2, -1))

    def gates(self, features: Tensor) -> Tensor:
        return self.logits(features).sigmoid()

    def forward(self, rows: Rows) -> BridgeWeights:
        return BridgeWeights(
            rows.weight.new_ones(1, 1), teacher_weights(self.gates(rows.features), rows)
        )


class FixedGate(Bridge):
    def gates(self, features: Tensor) -> Tensor:
        n_members, n_scores, _ = self.tower.head.bias.shape
        return self.tower.head.bias.new_full(
            (n_members, 2, n_scores // 2, len(features)), self.start
        )


class Reweighting(Bridge):
    """The ablation's Bridge: no pseudo-labels, only a weight on each row, with batch mean 1."""

    def forward(self, rows: Rows) -> BridgeWeights:
        logits = self.logits(rows.features)
        weights = softplus(rows.factual(logits[:, 0]))
        return BridgeWeights(weights / weights.mean(1, keepdim=True), torch.zeros_like(logits))
