"""The networks. Scores are members × outcomes (revenue, cost) × offers × rows."""

import math
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn

from shadowprice.data.encoding import Encoder
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.training.device import mixed_precision
from shadowprice.training.layers import choose_members
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import SoftSteps, Tower, columns

PAPER_WIDTHS = (128, 64, 32)


@dataclass(frozen=True)
class TowerShape:
    """The hyperparameters that the default method needs in order to score."""

    baseline_widths: tuple[int, ...]
    effect_widths: tuple[int, ...]
    soft_steps: int
    centring: bool
    bridge_widths: tuple[int, ...] = ()

    @classmethod
    def of(cls, constants: Hyperparameters) -> "TowerShape":
        return cls(**{field.name: getattr(constants, field.name) for field in fields(cls)})


@dataclass(frozen=True)
class Output:
    """`hidden` feeds the last layer.

    `log_propensity` is there if the network learns it. If the last layer's effects are centred,
    `centring` holds the logs of the offers' weights in their mean.
    """

    scores: Tensor
    hidden: Tensor
    centring: Tensor | None = None
    log_propensity: Tensor | None = None

    def centre(self, values: Tensor) -> Tensor:
        return _centre(values, self.centring)

    def first(self, n_rows: int) -> "Output":
        """The first rows' scores, with what it takes to centre them."""
        centring = None if self.centring is None else self.centring[..., :n_rows]
        return Output(self.scores[..., :n_rows], self.hidden[..., :n_rows], centring)


def _centre(values: Tensor, centring: Tensor | None) -> Tensor:
    if centring is None:
        return values
    return values - (values * centring.detach().exp()[:, None]).sum(2, keepdim=True)


class Network(nn.Module):
    """`forward` takes features and returns an `Output`."""

    def score(self, features: Tensor) -> Tensor:
        return score_rows(lambda chunk: self(chunk).scores, features)


class Towers(Network):
    """score = baseline(x) + effect(x, offer) − the effect's mean over the offers.

    The baseline tower learns what people do and which offers they tend to get. The effect tower is
    small and sparse. A mean under the propensities, as in the R-learner, does worse with little
    overlap, where the baseline must then jump wherever the log's usual offer changes.
    """

    smoother: Tensor | None

    def __init__(
        self,
        encoder: Encoder,
        n_arms: int,
        n_members: int,
        shape: TowerShape,
        doses: Tensor | None = None,
    ) -> None:
        """`doses` are the shapes that effects are then made of."""
        super().__init__()
        if doses is not None:
            doses = 2 * doses.T @ (doses / doses.norm(dim=1, keepdim=True))
        self.register_buffer("smoother", doses, persistent=False)
        self._by_propensity = shape.centring
        self.steps = SoftSteps(encoder, shape.soft_steps)
        self.baseline = Tower(n_members, (self.steps.width, *shape.baseline_widths), 2 + n_arms)
        self.effect = Tower(n_members, (self.steps.width, *shape.effect_widths), 2 * n_arms)

    def forward(self, features: Tensor) -> Output:
        with mixed_precision(features.device):
            inputs = self.steps(features)
            baseline, _ = self.baseline(inputs)
            effects, hidden = self.effect(inputs)
        level = baseline[:, :2, None]
        log_propensity = baseline[:, 2:].log_softmax(1)
        if (copies := len(effects) // len(baseline)) > 1:
            level = torch.cat([level] * copies)
            log_propensity = torch.cat([log_propensity] * copies)
        centring = log_propensity
        if not self._by_propensity:
            centring = torch.full_like(centring, -math.log(centring.shape[1]))
        effects = effects.unflatten(1, (2, -1))
        if self.smoother is not None:
            effects = self.smoother @ effects
        return Output(level + _centre(effects, centring), hidden, centring, log_propensity)

    def propensities(self, features: Tensor) -> Tensor:
        """Offers × rows."""
        return score_rows(lambda chunk: self(chunk).log_propensity.exp().mean(0), features)

    def start_at(self, average_scores: Tensor) -> None:
        with torch.no_grad():
            self.baseline.head.bias[:, :2, 0] = average_scores

    def penalty(self, l2_weight: float) -> Tensor:
        """The size of the towers that still learn."""
        if self.baseline.head.weight.requires_grad:
            return self.effect.size(l2_weight) + self.baseline.size(l2_weight)
        return self.effect.size(l2_weight)

    def branch(self, n_members: int) -> None:
        """Freeze the baseline, and copy the effect tower so that every member has its own."""
        self.baseline.requires_grad_(False)
        n_now = len(self.effect.head.weight)
        choose_members(self.effect, [member % n_now for member in range(n_members)])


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
