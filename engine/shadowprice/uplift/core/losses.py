"""Prediction losses and decision losses. Each returns members × rows."""

import torch
from torch import Tensor

from shadowprice.uplift.core.networks import Output
from shadowprice.uplift.core.outcomes import Rows

_LEAST_MARGIN = 0.01


def factual_loss(scores: Tensor, rows: Rows) -> Tensor:
    """The error on the offer that each row really got."""
    own = rows.factual(scores)
    revenue, cost = (
        link.loss(own[:, index], rows.outcome[index]) * rows.weight[index]
        for index, link in enumerate(rows.units.links)
    )
    return revenue + cost


def propensity_loss(log_propensity: Tensor, rows: Rows) -> Tensor:
    return -rows.factual(log_propensity)


def teacher_weights(gates: Tensor, rows: Rows) -> Tensor:
    """The weight on each score's gap to the Teacher: gate², on offers that a row did not get.

    The pseudo-label is gate × Teacher + (1 − gate) × Target, so its distance from the Target is
    gate × (Teacher − Target). Detaching the Target inside the label would move the optimum.
    """
    is_other = torch.arange(gates.shape[2], device=gates.device)[:, None] != rows.arm
    return gates.square() * (_strength(rows) * is_other)


def teacher_gap(output: Output, teacher_scores: Tensor) -> Tensor:
    """Where effects are centred only they are compared: the log knows its own level best."""
    return output.centre(output.scores - teacher_scores)


def pseudo_label_loss(gap: Tensor, weights: Tensor) -> Tensor:
    return (weights * gap.square()).sum((1, 2)) / 2


def squared_gap(scores: Tensor, labels: Tensor, rows: Rows) -> Tensor:
    """The error against made-up labels, for each offer; known prices have none."""
    return ((scores - labels).square() * _strength(rows)).sum(1) / 2


def _strength(rows: Rows) -> Tensor:
    """The weight that makes a made-up label count as much as a real one."""
    return (rows.information[:, None] * (rows.units.scale != 0))[..., None]


def priced(outcomes: Tensor, shadow_prices: Tensor) -> Tensor:
    """revenue − λ × cost, as members × budgets × offers × rows."""
    return outcomes[:, None, 0] - shadow_prices[:, :, None, None] * outcomes[:, None, 1]


def ppl_loss(worth: Tensor, reward: Tensor, temperature: Tensor | float) -> Tensor:
    """Minus the reward of a softmax over the offers' predicted worth, averaged over budgets."""
    return -((worth / temperature).softmax(2) * reward).sum(2).mean(1)


def pifd_loss(worth: Tensor, arm: Tensor, value: Tensor, temperature: Tensor | float) -> Tensor:
    """The softmax against finite differences of the hard decision, averaged over budgets."""
    return ((worth / temperature).softmax(2) * finite_differences(worth, arm, value)).sum(2).mean(1)


@torch.no_grad()
def finite_differences(worth: Tensor, arm: Tensor, value: Tensor) -> Tensor:
    """The paper's G: a row's `value` over the least move of each score that wins or loses it."""
    offers = torch.arange(worth.shape[2], device=arm.device)[:, None]
    is_own = offers == arm
    own = worth.gather(2, arm.expand_as(value))
    best, leader = worth.max(2, keepdim=True)
    runner_up = worth.masked_fill(is_own, -torch.inf).amax(2, keepdim=True)
    while_chosen = torch.where(
        is_own,
        -1 / (own - runner_up).clamp(min=_LEAST_MARGIN),
        1 / (own - worth).clamp(min=_LEAST_MARGIN),
    )
    direction = (offers == leader).float() - is_own.float()
    while_passed = direction / (best - own).clamp(min=_LEAST_MARGIN)
    return value * torch.where(leader == arm, while_chosen, while_passed)
