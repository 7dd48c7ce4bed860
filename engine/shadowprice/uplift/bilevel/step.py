"""The bi-level step: the Target learns from the log, and the experiment trains the Bridge."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.options.training import TrainingSettings
from shadowprice.training.adam import Adam
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loss_terms import LossTerms, total
from shadowprice.uplift.bilevel.bridges import Bridge, BridgeWeights
from shadowprice.uplift.bilevel.implicit import Scorer, explicit, implicit
from shadowprice.uplift.bilevel.last_layer import last_layer_response, score_curvature
from shadowprice.uplift.core import losses
from shadowprice.uplift.core.decision import DecisionLoss
from shadowprice.uplift.core.networks import Network, Output
from shadowprice.uplift.core.outcomes import Rows

BRIDGE_BATCH_SIZE = 1_024
_UPPER_BATCH_SIZE = 4_096
_LEAST_PSEUDO_LABELLED = 256


@dataclass(frozen=True)
class BridgeSettings:
    """How the Bridge learns. `Hyperparameters` explains each."""

    learning_rate: float
    damping: float
    most_damping: float
    inner_learning_rate: float


@dataclass(frozen=True)
class LogBatch:
    """A batch of the log: each member's rows, the Teacher's scores, and the Bridge's weights.

    The Teacher may have scored only the first rows, which then stand for all.
    """

    rows: Rows
    mask: Tensor
    teacher_scores: Tensor
    weights: BridgeWeights

    def terms(self, output: Output) -> LossTerms:
        n_labelled = self.teacher_scores.shape[3]
        errors = losses.factual_loss(output.scores, self.rows)
        gap = losses.teacher_gap(output.first(n_labelled), self.teacher_scores)
        label_errors = losses.pseudo_label_loss(gap, self.weights.teacher)
        return {
            "prediction": weighted_mean(self.weights.factual * errors, self.mask),
            "pseudo_label": weighted_mean(label_errors, self.mask[:, :n_labelled]),
        }

    def loss(self, output: Output) -> Tensor:
        return total(self.terms(output))


class BiLevel:
    """`decision_mask` marks each member's rows of the experiment.

    `bias` is each offer's average gap from the Teacher, for a Target whose calibration will remove
    it anyway. It is set aside, so that the gates need not fight it.
    """

    def __init__(
        self,
        target: Network,
        teacher: Network,
        bridge: Bridge,
        decision: DecisionLoss,
        decision_mask: Tensor,
        settings: TrainingSettings,
        bridge_settings: BridgeSettings,
    ) -> None:
        self.target, self.teacher, self.bridge = target, teacher, bridge
        self.decision, self.decision_mask = decision, decision_mask
        self.bias = torch.zeros_like(teacher(decision.rows.features[:1]).scores.detach())
        self.solver: dict[str, Tensor] = {}
        self._settings, self._bridge_settings = settings, bridge_settings
        self._optimiser = Adam(bridge.parameters())
        self._damping = self.bias.new_full((len(decision_mask),), bridge_settings.damping)
        self.state = [
            *bridge.parameters(),
            *self._optimiser.state,
            self._damping,
            self.bias,
            decision.shadow_prices,
        ]

    def loss(self, rows: Rows, mask: Tensor) -> LossTerms:
        """The Target's loss on a batch of the log.

        Pseudo-labels carry no noise, so an eighth of the batch measures their loss well enough.
        """
        n_labelled = max(len(rows) // 8, _LEAST_PSEUDO_LABELLED)
        with torch.no_grad():
            log_batch = self._log_batch(rows.first(n_labelled), mask)
            weights = log_batch.weights._replace(factual=self.bridge.row_weights(rows))
            log_batch = replace(log_batch, rows=rows, weights=weights)
        return log_batch.terms(self.target(rows.features))

    def update_bridge(self, rows: Rows, mask: Tensor) -> None:
        surrogate = self._surrogate(self._log_batch(rows, mask))
        self._optimiser.step(surrogate, self._bridge_settings.learning_rate, clip=True)

    def _log_batch(self, rows: Rows, mask: Tensor) -> LogBatch:
        with torch.no_grad():
            teacher_scores = self.teacher(rows.features).scores + self.bias
        return LogBatch(rows, mask, teacher_scores, self.bridge(rows))

    def _surrogate(self, log_batch: LogBatch) -> Tensor:
        """A number whose gradient in the Bridge's parameters is the hypergradient."""
        experiment = self.decision.rows
        settings = self._settings
        chosen = torch.randperm(len(experiment), device=self.decision_mask.device)[
            :_UPPER_BATCH_SIZE
        ]
        features = experiment.features.index_select(0, chosen)

        def decision_loss(scores: Tensor) -> Tensor:
            return self.decision.loss(scores - self.bias, chosen, self.decision_mask)

        if settings.hypergradient == "last-layer":
            with torch.no_grad():
                on_log = self.target(log_batch.rows.features)
                on_experiment = self.target(features)
            scores = on_experiment.scores.requires_grad_()
            (slope,) = torch.autograd.grad(decision_loss(scores).sum(), scores)
            damping = self._bridge_settings.damping
            surrogate, size = last_layer_surrogate(log_batch, on_log, on_experiment, slope, damping)
            self.solver = {"solution_norm": size}
            return surrogate

        def lower(network: Scorer) -> Tensor:
            return log_batch.loss(network(log_batch.rows.features))

        def upper(network: Scorer) -> Tensor:
            return decision_loss(network(features).scores)

        rate = self._bridge_settings.inner_learning_rate
        if settings.hypergradient == "explicit":
            return explicit(self.target, lower, upper, rate)
        surrogate, solve = implicit(
            self.target, lower, upper, rate, settings.inner_steps, settings.cg_steps, self._damping
        )
        factor = torch.where(solve.met_negative_curvature, 2, 1)
        self._damping.mul_(factor).clamp_(max=self._bridge_settings.most_damping)
        self.solver = {
            "cg_residual": solve.residual,
            "curvature": solve.curvature,
            "solution_norm": solve.solution.norm(dim=1),
            "negative_curvature": solve.met_negative_curvature.float(),
            "damping": self._damping,
        }
        return surrogate


def last_layer_surrogate(
    log_batch: LogBatch, output: Output, on_experiment: Output, upper_slope: Tensor, damping: float
) -> tuple[Tensor, Tensor]:
    """Minus (the lower loss's slope in the scores) · (their response to v), and ‖v‖."""
    rows, weights = log_batch.rows, log_batch.weights
    with torch.no_grad():
        share = (log_batch.mask / log_batch.mask.sum(1, keepdim=True).clamp(min=1))[:, None, None]
        curvature = score_curvature(output, rows, weights.factual, weights.teacher) * share
    response, size = last_layer_response(output, curvature, on_experiment, upper_slope, damping)
    scores = output.scores.detach().requires_grad_()
    lower_loss = log_batch.loss(replace(output, scores=scores)).sum()
    (slope,) = torch.autograd.grad(lower_loss, scores, create_graph=True)
    return -(slope * response).sum(), size
