"""Bridges: the upper level's hold on what the Target learns from the log."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shadowprice.training.device import mixed_precision
from shadowprice.training.towers import Tower, columns
from shadowprice.uplift.bilevel.regions import Regions
from shadowprice.uplift.core.losses import teacher_weights
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.splits import N_MEMBERS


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

    def row_weights(self, rows: Rows) -> Tensor:
        return rows.weight.new_ones(1, 1)

    def forward(self, rows: Rows) -> BridgeWeights:
        pull = teacher_weights(self.gates(rows.features), rows)
        return BridgeWeights(self.row_weights(rows), pull)


class RegionalBridge(Bridge):
    """Its gates start at their regions'. An open gate takes weight off the row itself.

    The Teacher's labels are worth the experiment's rows, and so a share `worth` of the log's.
    """

    def __init__(self, regions: Regions, widths: tuple[int, ...], n_arms: int) -> None:
        super().__init__(N_MEMBERS, widths, n_arms, start=0.5)
        self.regions, self.worth = regions, 1.0

    def logits(self, features: Tensor) -> Tensor:
        start = self.regions(features).logit(1e-6).repeat_interleave(2, 0)
        return super().logits(features) + start[:, None, None]

    def row_weights(self, rows: Rows) -> Tensor:
        return _trust_in_rows(self.gates(rows.features))

    def forward(self, rows: Rows) -> BridgeWeights:
        gates = self.gates(rows.features)
        return BridgeWeights(_trust_in_rows(gates), self.worth * teacher_weights(gates, rows))


def _trust_in_rows(gates: Tensor) -> Tensor:
    return trust_in(gates[:, 0].mean(1))


def trust_in(gates: Tensor) -> Tensor:
    """Rows' weights, with mean 1. Like the pull of a pseudo-label, they go by the square."""
    weights = (1 - gates).square() + 1e-6
    return weights / weights.mean(-1, keepdim=True)


class FixedGate(Bridge):
    def gates(self, features: Tensor) -> Tensor:
        n_members, n_scores, _ = self.tower.head.bias.shape
        return self.tower.head.bias.new_full(
            (n_members, 2, n_scores // 2, len(features)), self.start
        )


class Reweighting(Bridge):
    """The ablation's Bridge: no pseudo-labels, only a weight on each row, with batch mean 1."""

    def row_weights(self, rows: Rows) -> Tensor:
        weights = softplus(rows.factual(self.logits(rows.features)[:, 0]))
        return weights / weights.mean(1, keepdim=True)

    def forward(self, rows: Rows) -> BridgeWeights:
        factual, pull = super().forward(rows)
        return BridgeWeights(factual, torch.zeros_like(pull))
