"""The networks. Scores are members × outcomes (revenue, cost) × offers × rows."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shadowprice.data.encoding import Encoder
from shadowprice.training.device import mixed_precision
from shadowprice.training.layers import repeat_members
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import SoftSteps, Tower, columns

PAPER_WIDTHS = (128, 64, 32)
_BASELINE_WIDTHS = (16, 16)
_EFFECT_WIDTHS = (16, 8)


@dataclass(frozen=True)
class Output:
    """`hidden` feeds the last layer. With `log_propensity`, that layer's effects are centred."""

    scores: Tensor
    hidden: Tensor
    log_propensity: Tensor | None = None

    def centre(self, values: Tensor) -> Tensor:
        return values if self.log_propensity is None else _centre(values, self.log_propensity)

    def first(self, n_rows: int) -> "Output":
        chances = None if self.log_propensity is None else self.log_propensity[..., :n_rows]
        return Output(self.scores[..., :n_rows], self.hidden[..., :n_rows], chances)


def _centre(values: Tensor, log_propensity: Tensor) -> Tensor:
    return values - (values * log_propensity.detach().exp()[:, None]).sum(2, keepdim=True)


class Network(nn.Module):
    """`forward` takes features and returns an `Output`."""

    def score(self, features: Tensor) -> Tensor:
        return score_rows(lambda chunk: self(chunk).scores, features)


class Towers(Network):
    """score = baseline(x) + effect(x, offer) − the effect's mean under the propensities.

    The baseline tower learns what people do and which offers they tend to get. The centring makes
    the small, sparse effect tower insensitive to its errors, as in the R-learner.
    """

    def __init__(self, encoder: Encoder, n_arms: int, n_members: int) -> None:
        super().__init__()
        self.steps = SoftSteps(encoder)
        self.baseline = Tower(n_members, (self.steps.width, *_BASELINE_WIDTHS), 2 + n_arms)
        self.effect = Tower(n_members, (self.steps.width, *_EFFECT_WIDTHS), 2 * n_arms)

    def forward(self, features: Tensor) -> Output:
        with mixed_precision(features.device):
            inputs = self.steps(features)
            (baseline, _), (effects, hidden) = self.baseline(inputs), self.effect(inputs)
        level, log_propensity = baseline[:, :2, None], baseline[:, 2:].log_softmax(1)
        if (copies := len(effects) // len(baseline)) > 1:
            level, log_propensity = (
                torch.cat([level] * copies),
                torch.cat([log_propensity] * copies),
            )
        scores = level + _centre(effects.unflatten(1, (2, -1)), log_propensity)
        return Output(scores, hidden, log_propensity)

    def chances(self, features: Tensor) -> Tensor:
        """The propensities, offers × rows."""
        return score_rows(lambda chunk: self(chunk).log_propensity.exp().mean(0), features)

    def start_at(self, average_scores: Tensor) -> None:
        with torch.no_grad():
            self.baseline.head.bias[:, :2, 0] = average_scores

    def penalty(self) -> Tensor:
        """The size of the towers that still learn."""
        if self.baseline.head.weight.requires_grad:
            return self.effect.size() + self.baseline.size()
        return self.effect.size()

    def branch(self, n_members: int) -> None:
        """Freeze the baseline, and copy the effect tower so that every member has its own."""
        self.baseline.requires_grad_(False)
        repeat_members(self.effect, n_members // len(self.effect.head.weight))


class PaperNetwork(Network):
    """The paper's multilayer perceptron, with one output for each outcome and offer."""

    def __init__(self, n_inputs: int, n_arms: int, n_members: int) -> None:
        super().__init__()
        self.tower = Tower(n_members, (n_inputs, *PAPER_WIDTHS), 2 * n_arms)

    def forward(self, features: Tensor) -> Output:
        with mixed_precision(features.device):
            scores, hidden = self.tower(columns(features))
        return Output(scores.unflatten(1, (2, -1)), hidden)

    def size(self) -> Tensor:
        return self.tower.size()
