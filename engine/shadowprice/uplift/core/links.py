"""How a network's raw score becomes a mean, and the loss that goes with it.

All three links are canonical, so the loss's slope in the score is mean − outcome, and a fit is
right on average whatever the outcome's real distribution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import softplus

LinkName = Literal["identity", "log", "logit"]

# Outcomes are scaled to mean 1 under the log link, so these bounds are far beyond any real score.
_LOWEST, _HIGHEST = -15.0, 9.0


@dataclass(frozen=True)
class Link:
    """`curvature` is the loss's second derivative in the score, as a function of the mean."""

    mean: Callable[[Tensor], Tensor]
    score: Callable[[Tensor], Tensor]
    curvature: Callable[[Tensor], Tensor]
    loss: Callable[[Tensor, Tensor], Tensor]


def _poisson_loss(score: Tensor, outcome: Tensor) -> Tensor:
    score = score.clamp(min=_LOWEST)
    return score.exp() - outcome * score


LINKS: dict[LinkName, Link] = {
    "identity": Link(
        mean=lambda score: score,
        score=lambda mean: mean,
        curvature=torch.ones_like,
        loss=lambda score, outcome: (score - outcome).square() / 2,
    ),
    "log": Link(
        mean=lambda score: score.clamp(_LOWEST, _HIGHEST).exp(),
        score=lambda mean: mean.clamp(min=1e-3).log(),
        curvature=lambda mean: mean,
        loss=_poisson_loss,
    ),
    "logit": Link(
        mean=lambda score: score.clamp(min=_LOWEST).sigmoid(),
        score=lambda mean: mean.logit(1e-4),
        curvature=lambda mean: mean * (1 - mean),
        loss=lambda score, outcome: softplus(score) - outcome * score,
    ),
}
