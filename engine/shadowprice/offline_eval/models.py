"""The policy classifier and the reward model. Each scores only requests that it never saw."""

import copy
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shadowprice.allocation.solver.frontier import of_rows
from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.encoding import Encoder
from shadowprice.progress import Reporter
from shadowprice.training.device import mixed_precision
from shadowprice.training.folds import Folds, cross_fit
from shadowprice.training.layers import choose_members
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import Embeddings, Tower

N_FOLDS = 3
_WIDTHS = (32, 32)
_STEPS, _MOST_STEPS = 750, 1_500
_ROWS_A_BATCH = 1_024
_CLASSIFIER_PENALTY, _REWARD_PENALTY, _ID_PENALTY = 0.002, 0.01, 1.0
_TEMPERATURE_REQUESTS, _SCORED_REQUESTS = 20_000, 2**13


class _EmbeddingTower(nn.Module):
    def __init__(self, encoder: Encoder, n_members: int, n_outputs: int) -> None:
        super().__init__()
        self.embeddings = Embeddings(encoder, n_members)
        self.tower = Tower(n_members, (self.embeddings.width, *_WIDTHS), n_outputs)

    def forward(self, features: Tensor) -> Tensor:
        with mixed_precision(features.device):
            return self.tower(*self.embeddings(features))[0]

    def penalty(self, strength: float, n_rows: int) -> Tensor:
        ids = _ID_PENALTY * strength / n_rows * self.embeddings.size()
        return strength / n_rows**0.5 * self.tower.size() + ids


@dataclass(frozen=True)
class Ratios:
    """How much likelier an impression is under a policy than in the log: requests × policies.

    `logged` is at the logged impression, and `own` at the policy's own. `logged_probability` is
    the classifier's probability that each policy's impression is a logged one, and `skill` is each
    request's gain in log loss over guessing.
    """

    logged: np.ndarray
    own: np.ndarray
    logged_probability: np.ndarray
    skill: np.ndarray


@dataclass(frozen=True)
class OfflineModels:
    """`features` is requests × policies × inputs."""

    encoder: Encoder
    features: Tensor
    folds: Folds
    report: Reporter

    def ratios(self) -> Ratios:
        n_requests, n_policies, _ = self.features.shape
        model = _EmbeddingTower(self.encoder, N_FOLDS, n_policies).to(self.features.device)

        def losses(network: _EmbeddingTower, rows: Tensor) -> Tensor:
            scores = network(self.features.index_select(0, rows).flatten(0, 1)).log_softmax(1)
            return -scores.unflatten(2, (-1, n_policies)).diagonal(dim1=1, dim2=3).mean(-1)

        def penalty() -> Tensor:
            return model.penalty(_CLASSIFIER_PENALTY, n_requests)

        batch_size = max(64, _ROWS_A_BATCH // n_policies)
        stage = "Telling the policies apart"
        cross_fit(model, losses, penalty, self.folds, self._steps, batch_size, stage, self.report)
        logits = self._score(model).permute(1, 2, 0)

        def log_loss(part: Tensor, temperature: float) -> Tensor:
            scaled = part.permute(2, 0, 1) / temperature  # Short axes are slow when last.
            return -scaled.log_softmax(0).diagonal(dim1=0, dim2=2).mean(1)

        sample = logits[:: n_requests // _TEMPERATURE_REQUESTS + 1]
        temperature = scipy.optimize.minimize_scalar(
            lambda t: float(log_loss(sample, t).mean()), bounds=(0.5, 5), options={"xatol": 1e-3}
        ).x
        skill = np.log(n_policies) - log_loss(logits, temperature)
        ratios = ((logits - logits[..., :1]) / temperature).clamp(max=14).exp()
        return Ratios(
            logged=ratios[:, 0].contiguous().numpy(),
            own=ratios.diagonal(dim1=1, dim2=2).contiguous().numpy(),
            logged_probability=(1 / ratios.sum(2)).contiguous().numpy(),
            skill=skill.contiguous().numpy(),
        )

    def rewards(self, reward: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One model for each row of `weights`; returns models × requests × policies.

        Rewards are scaled to 0..1 and learnt by log loss, which suits clicks and amounts alike.
        """
        least = min(reward.min(), 0)
        span = max(reward.max(), 1) - least
        label = torch.tensor((reward - least) / span).to(self.features)
        weight = torch.tensor(weights / weights.mean(1, keepdims=True)).to(label)
        weight = weight.repeat_interleave(N_FOLDS, 0)
        start = label.mean().logit()
        model = _EmbeddingTower(self.encoder, len(weight), 1).to(label.device)
        strength = _REWARD_PENALTY * float(label.std())

        def losses(network: _EmbeddingTower, rows: Tensor) -> Tensor:
            logit = network(self.features[rows, 0])[:, 0] + start
            return of_rows(weight, rows) * (softplus(logit) - label[rows] * logit)

        def penalty() -> Tensor:
            return model.penalty(strength, len(label))

        folds = self.folds.repeated(len(weights))
        stage = "Learning the rewards"
        cross_fit(model, losses, penalty, folds, self._steps, _ROWS_A_BATCH, stage, self.report)
        return least + span * (self._score(model) + start.cpu()).sigmoid().numpy()

    @property
    def _steps(self) -> int:
        return int(np.clip(_STEPS * (len(self.features) / 60_000) ** 0.5, 150, _MOST_STEPS))

    def _score(self, model: _EmbeddingTower) -> Tensor:
        """Outputs × requests × policies, each request by its own fold's members."""
        n_members, n_outputs, _ = model.tower.head.weight.shape
        scores = torch.empty(n_members // N_FOLDS * n_outputs, *self.features.shape[:2])

        def score(own: _EmbeddingTower, rows: Tensor) -> None:
            found = score_rows(own, self.features[rows].flatten(0, 1), is_narrow=True)
            scores[:, rows.cpu()] = found.view(len(scores), len(rows), -1).cpu()

        for fold in self.folds.fold.unique().tolist():
            own, rows = copy.deepcopy(model), (self.folds.fold == fold).nonzero()[:, 0]
            choose_members(own, range(fold, n_members, N_FOLDS))
            list(Workers().map(partial(score, own), rows.split(_SCORED_REQUESTS)))
        return scores
