"""The networks. Scores are members × outcomes (revenue, cost) × offers × rows."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shadowprice.data.encoding import Encoder
from shadowprice.training.device import mixed_precision
from shadowprice.training.layers import Linear, Trunk, repeat_members
from shadowprice.training.scoring import score_rows

PAPER_WIDTHS = (128, 64, 32)
_BASELINE_WIDTHS = (16, 16)
_EFFECT_WIDTHS = (16, 8)
_N_STEPS = 5


@dataclass(frozen=True)
class Output:
    """`hidden` feeds the last layer. With `log_propensity`, that layer's effects are centred."""

    scores: Tensor
    hidden: Tensor
    log_propensity: Tensor | None = None

    def centre(self, values: Tensor) -> Tensor:
        return values if self.log_propensity is None else _centre(values, self.log_propensity)


def _centre(values: Tensor, log_propensity: Tensor) -> Tensor:
    return values - (values * log_propensity.detach().exp()[:, None]).sum(2, keepdim=True)


def columns(features: Tensor) -> Tensor:
    """Rows last, and in the precision of the products that follow."""
    device = features.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
    return features.to(dtype).T.contiguous()


class Network(nn.Module):
    """`forward` takes features and returns an `Output`."""

    def score(self, features: Tensor) -> Tensor:
        return score_rows(lambda chunk: self(chunk).scores, features)


class SoftSteps(nn.Module):
    """The inputs, and ramps along each continuous one, from which sharp rules are easy to build."""

    continuous: Tensor
    knots: Tensor

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.register_buffer("continuous", torch.tensor(encoder.continuous, dtype=torch.long))
        self.register_buffer("knots", torch.linspace(-1.2, 1.2, _N_STEPS)[:, None])
        self.width = encoder.width + len(self.continuous) * len(self.knots)

    def forward(self, features: Tensor) -> Tensor:
        inputs = columns(features)
        steps = inputs.index_select(0, self.continuous)[:, None] - self.knots.to(inputs)
        return torch.cat([inputs, steps.clamp_(-0.5, 0.5).flatten(0, 1)])


class Tower(nn.Module):
    def __init__(self, n_members: int, widths: tuple[int, ...], n_out: int) -> None:
        super().__init__()
        self.trunk = Trunk(n_members, widths, gain=0.3, activation=nn.functional.silu)
        self.head = Linear(n_members, widths[-1], n_out, gain=0.1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.trunk(inputs)
        return self.head(hidden).float(), hidden

    def size(self) -> Tensor:
        """L1 on the inputs, so that few matter; L2 above, so that scale cannot dodge the L1."""
        later = (layer.weight for layer in (*self.trunk.rest, self.head))
        squares = sum(weight.square().sum((1, 2)) for weight in later)
        return self.trunk.first.weight.abs().sum((1, 2)) + 0.3 * squares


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
        copies = len(effects) // len(baseline)
        level = baseline[:, :2, None].repeat(copies, 1, 1, 1)
        log_propensity = baseline[:, 2:].log_softmax(1).repeat(copies, 1, 1)
        scores = level + _centre(effects.unflatten(1, (2, -1)), log_propensity)
        return Output(scores, hidden, log_propensity)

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
