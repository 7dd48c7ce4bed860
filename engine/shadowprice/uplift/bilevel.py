"""The bi-level step: the Target learns from the log, and the experiment trains the Bridge."""

import torch
from torch import Tensor

from shadowprice.training.adam import Adam
from shadowprice.uplift import losses
from shadowprice.uplift.decision import Judge
from shadowprice.uplift.hypergradient import last_layer_response, score_curvature
from shadowprice.uplift.networks import Bridge, Output, Towers
from shadowprice.uplift.outcomes import Rows

_STEPS_BETWEEN_BRIDGE_STEPS = 5
_STEPS_BETWEEN_REPRICING = 50
_BRIDGE_LEARNING_RATE = 0.015
_UPPER_BATCH_SIZE = 4_096
_DAMPING = 0.01


class BiLevel:
    def __init__(
        self, target: Towers, teacher: Towers, bridge: Bridge, judge: Judge, log: Rows, mask: Tensor
    ) -> None:
        self._target, self._teacher, self._bridge, self._judge = target, teacher, bridge, judge
        self._log, self._mask = log, mask
        self._optimiser = Adam(bridge.parameters())
        self._bias = torch.zeros(())
        self._step = 0

    def loss(self, rows: Tensor) -> Tensor:
        """The Target's loss on a batch of the log. Every few batches, the Bridge steps first."""
        if self._step % _STEPS_BETWEEN_REPRICING == 0:
            self._reprice()
        is_bridge_step = self._step % _STEPS_BETWEEN_BRIDGE_STEPS == 0
        self._step += 1

        batch, mask = self._log.take(rows), self._mask[:, rows]
        output = self._target(batch.features)
        with torch.no_grad():
            teacher_scores = self._teacher(batch.features).scores + self._bias
        with torch.set_grad_enabled(is_bridge_step):
            weights = losses.teacher_weights(self._bridge(batch.features), batch)
        gap = losses.teacher_gap(output, teacher_scores)
        if is_bridge_step:
            self._step_bridge(output, batch, mask, weights, gap.detach())
        errors = losses.factual_loss(output.scores, batch)
        return losses.masked_mean(errors + losses.pseudo_label_loss(gap, weights.detach()), mask)

    def validate(self, target: Towers) -> Tensor:
        features = self._judge.rows.features
        scores = target.score(features) - self._bias
        return self._judge.loss(scores, torch.arange(len(features), device=features.device))

    @torch.no_grad()
    def _reprice(self) -> None:
        """Each offer's average bias is set aside: calibration removes it without the gates."""
        features = self._judge.pricing_features
        scores = self._target(features).scores
        self._bias = (scores - self._teacher(features).scores).mean(3, keepdim=True)
        self._judge.reprice(scores - self._bias)

    def _step_bridge(
        self, output: Output, batch: Rows, mask: Tensor, weights: Tensor, gap: Tensor
    ) -> None:
        experiment = self._judge.rows
        rows = torch.randperm(len(experiment), device=mask.device)[:_UPPER_BATCH_SIZE]
        with torch.no_grad():
            upper = self._target(experiment.features.index_select(0, rows))
            share = (mask / mask.sum(1, keepdim=True).clamp(min=1))[:, None, None]
            curvature = score_curvature(output, batch, weights) * share
        scores = (upper.scores - self._bias).requires_grad_()
        (slope,) = torch.autograd.grad(self._judge.loss(scores, rows).sum(), scores)
        response = last_layer_response(output, curvature, upper, slope, _DAMPING)
        self._optimiser.step(-(weights * (gap * response * share)).sum(), _BRIDGE_LEARNING_RATE)
