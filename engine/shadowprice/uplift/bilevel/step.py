"""The bi-level step: the Target learns from the log, and the experiment trains the Bridge."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.options.training import TrainingSettings
from shadowprice.training.adam import Adam
from shadowprice.training.folds import weighted_mean
from shadowprice.uplift.bilevel.bridges import Bridge, BridgeWeights, Reweighting
from shadowprice.uplift.bilevel.implicit import Loss, explicit, implicit
from shadowprice.uplift.bilevel.last_layer import last_layer_response, score_curvature
from shadowprice.uplift.core import losses
from shadowprice.uplift.core.decision import DecisionLoss
from shadowprice.uplift.core.networks import Network, Output
from shadowprice.uplift.core.outcomes import Rows

_UPPER_BATCH_SIZE, BRIDGE_BATCH_SIZE = 4_096, 1_024
_LEAST_TAUGHT = 256
_DAMPING, _MOST_DAMPING = 0.01, 1.0
_INNER_LEARNING_RATE = 0.05


@dataclass(frozen=True)
class LogBatch:
    """A batch of the log: each member's rows, the Teacher's scores, and the Bridge's weights.

    The Teacher may have scored only the first rows, which then stand for all.
    """

    rows: Rows
    mask: Tensor
    teacher_scores: Tensor
    pull: BridgeWeights

    def loss(self, output: Output) -> Tensor:
        errors, n_taught = (
            losses.factual_loss(output.scores, self.rows),
            self.teacher_scores.shape[3],
        )
        gap = losses.teacher_gap(output.first(n_taught), self.teacher_scores)
        pulls = losses.pseudo_label_loss(gap, self.pull.teacher)
        factual = weighted_mean(self.pull.factual * errors, self.mask)
        return factual + weighted_mean(pulls, self.mask[:, :n_taught])


class BiLevel:
    """`judged` marks each member's rows of the experiment.

    `bias` is each offer's average gap from the Teacher, for a Target whose calibration will remove
    it anyway. It is set aside, so that the gates need not fight it.
    """

    def __init__(
        self,
        target: Network,
        teacher: Network,
        bridge: Bridge,
        judge: DecisionLoss,
        judged: Tensor,
        settings: TrainingSettings,
        bridge_learning_rate: float,
    ) -> None:
        self.target, self.teacher, self.bridge = target, teacher, bridge
        self.judge, self.judged = judge, judged
        self.bias = torch.zeros_like(teacher(judge.rows.features[:1]).scores.detach())
        self.solver: dict[str, Tensor] = {}
        self._settings, self._learning_rate = settings, bridge_learning_rate
        self._optimiser = Adam(bridge.parameters())
        self._damping = torch.full((len(judged),), _DAMPING, device=judged.device)
        self.state = [
            *bridge.parameters(),
            *self._optimiser.state,
            self._damping,
            self.bias,
            judge.shadow_prices,
        ]

    def loss(self, rows: Rows, mask: Tensor) -> Tensor:
        """The Target's loss on a batch of the log.

        Pseudo-labels carry no noise, so an eighth of the batch measures their pull well enough.
        """
        n_taught = max(len(rows) // 8, _LEAST_TAUGHT)
        with torch.no_grad():
            taught = rows if isinstance(self.bridge, Reweighting) else rows.first(n_taught)
            log_batch = replace(self._lesson(taught, mask), rows=rows)
        return log_batch.loss(self.target(rows.features))

    def teach_bridge(self, rows: Rows, mask: Tensor) -> None:
        surrogate = self._surrogate(self._lesson(rows, mask))
        self._optimiser.step(surrogate, self._learning_rate, clip=True)

    def _lesson(self, rows: Rows, mask: Tensor) -> LogBatch:
        with torch.no_grad():
            teacher_scores = self.teacher(rows.features).scores + self.bias
        return LogBatch(rows, mask, teacher_scores, self.bridge(rows))

    def _surrogate(self, log_batch: LogBatch) -> Tensor:
        """A number whose gradient in the Bridge's parameters is the hypergradient."""
        experiment, settings = self.judge.rows, self._settings
        chosen = torch.randperm(len(experiment), device=self.judged.device)[:_UPPER_BATCH_SIZE]
        features = experiment.features.index_select(0, chosen)

        def decision_loss(scores: Tensor) -> Tensor:
            return self.judge.loss(scores - self.bias, chosen, self.judged)

        if settings.hypergradient == "last-layer":
            with torch.no_grad():
                output, judged = self.target(log_batch.rows.features), self.target(features)
            scores = judged.scores.requires_grad_()
            (slope,) = torch.autograd.grad(decision_loss(scores).sum(), scores)
            surrogate, size = last_layer_surrogate(log_batch, output, judged, slope, _DAMPING)
            self.solver = {"solution_norm": size}
            return surrogate

        lower: Loss = lambda network: log_batch.loss(network(log_batch.rows.features))  # noqa: E731
        upper: Loss = lambda network: decision_loss(network(features).scores)  # noqa: E731
        if settings.hypergradient == "explicit":
            return explicit(self.target, lower, upper, _INNER_LEARNING_RATE)
        steps = settings.inner_steps, settings.cg_steps
        surrogate, solve = implicit(
            self.target, lower, upper, _INNER_LEARNING_RATE, *steps, self._damping
        )
        self._damping.mul_(1 + solve.met_negative_curvature).clamp_(max=_MOST_DAMPING)
        self.solver = {
            "cg_residual": solve.residual,
            "curvature": solve.curvature,
            "solution_norm": solve.solution.norm(dim=1),
            "negative_curvature": solve.met_negative_curvature.float(),
            "damping": self._damping,
        }
        return surrogate


def last_layer_surrogate(
    log_batch: LogBatch, output: Output, judged: Output, upper_slope: Tensor, damping: float
) -> tuple[Tensor, Tensor]:
    """Minus (the lower loss's slope in the scores) · (their response to v), and ‖v‖."""
    rows, pull = log_batch.rows, log_batch.pull
    with torch.no_grad():
        share = (log_batch.mask / log_batch.mask.sum(1, keepdim=True).clamp(min=1))[:, None, None]
        curvature = score_curvature(output, rows, pull.factual, pull.teacher) * share
    response, size = last_layer_response(output, curvature, judged, upper_slope, damping)
    scores = output.scores.detach().requires_grad_()
    lower_loss = log_batch.loss(replace(output, scores=scores)).sum()
    (slope,) = torch.autograd.grad(lower_loss, scores, create_graph=True)
    return -(slope * response).sum(), size
