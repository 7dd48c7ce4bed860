"""DHCL (Zhou et al., 2023): learn the return on each step up in cost directly.

For the step between two offers that are neighbours in cost, the loss is the difference between
their means of c·q² − r·q, which is least at q = Δr / 2Δc. With only two offers it is that of
−r·logit(q) − c·log(1 − q), which is least at q = Δr / Δc. Revenue is scaled so that q, a sigmoid,
would reach 1 at `_WIDEST_RETURN` average returns.

It predicts no revenue. The network's cost outputs are trained as usual, so that the budget can be
kept, and one spare output learns each person's average revenue, which cancels from the difference
and takes most of the noise with it.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from shadowprice.data.dataset import arm_means
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loss_terms import LossTerms, total
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.model import Blueprint
from shadowprice.uplift.core.networks import PaperNetwork
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import NetworkModel, PaperTrainer

_RANKING_WEIGHT = 0.2
_WIDEST_RETURN = 10
# So that an output of 0 stands for the average return.
_FIRST_LOGIT = -math.log(_WIDEST_RETURN - 1)


class StepReturns(NetworkModel):
    """Hands the solver scores whose ratios are the learnt returns, counted from `level`."""

    order: Tensor
    usual_return: Tensor
    level: Tensor
    is_sigmoid: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.register_buffer("order", torch.arange(len(blueprint.offers)))
        self.register_buffer("usual_return", torch.ones(()))
        self.register_buffer("level", torch.zeros(()))
        self.register_buffer("is_sigmoid", torch.tensor(True))

    def load_state_dict(self, state_dict: Any, strict: bool = True, assign: bool = False) -> Any:
        """A run from 0.2.0 has no `is_sigmoid`: its outputs went through a tanh."""
        saved = {"is_sigmoid": torch.tensor(False), **state_dict}
        return super().load_state_dict(saved, strict, assign)

    def forward(self, features: Tensor) -> Tensor:
        cost = super().forward(features)[:, 1]
        returns = self.usual_return * self._returns(self.network(features).scores[:, 0, 1:])
        gains = (returns * cost[:, self.order].diff(dim=1).clamp(min=0)).cumsum(1)
        score = self.level + torch.nn.functional.pad(gains, (0, 0, 1, 0))
        return torch.stack([score[:, self.order.argsort()], cost], 1)

    def _returns(self, outputs: Tensor) -> Tensor:
        """For every step, in average returns."""
        if not self.is_sigmoid:
            return 1 + _WIDEST_RETURN * (outputs / _WIDEST_RETURN).tanh()
        # A person climbs only while every step so far clears the threshold.
        return _WIDEST_RETURN * (outputs + _FIRST_LOGIT).sigmoid().cummin(1).values


def step_losses(logits: Tensor, revenue: Tensor, cost: Tensor) -> Tensor:
    """Members × steps × rows. Its rise over a step is least at sigmoid(logit) = Δr / Δc."""
    if logits.shape[1] == 1:
        return cost * softplus(logits) - revenue * logits
    q = logits.sigmoid()
    # Scaled by the widest return, its slope at the start is about that of the loss above.
    return _WIDEST_RETURN * (cost * q.square() / 2 - revenue * q)


def fit_dhcl(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context, StepReturns)
    data = context.study.experiment
    source, model = trainer.experiment, trainer.model
    weight = context.study.weight
    revenue, cost = (
        arm_means(x, data.arm, trainer.n_arms, weight) for x in (data.revenue, data.cost)
    )
    order = np.argsort(cost, kind="stable")
    reach = np.ptp(revenue) + data.revenue.std() / len(data) ** 0.5
    usual_return = reach / (np.ptp(cost) or 1)
    model.order = torch.tensor(order, device=context.device)
    model.usual_return = torch.tensor(np.float32(usual_return), device=context.device)
    model.level = torch.tensor(np.float32(revenue[0]), device=context.device)
    # Row weights: +1/p on the step's upper offer and −1/p on its lower one.
    sign = (data.arm == order[1:, None]).astype(float) - (data.arm == order[:-1, None])
    step_weight = torch.tensor(sign / context.study.probability).to(source.rows.outcome)
    widest = _WIDEST_RETURN * usual_return
    price = torch.tensor(data.cost * widest / data.revenue.std()).to(step_weight)

    def terms(scores: Tensor, rows: Rows, mask: Tensor) -> LossTerms:
        residual = rows.outcome[0] - scores[:, 0, 0]
        logits = scores[:, 0, 1:] + _FIRST_LOGIT
        steps = step_losses(logits, residual.detach()[:, None], price[rows.index])
        cost_error = rows.weight[1] * (rows.factual(scores[:, 1]) - rows.outcome[1]).square()
        ranking = _RANKING_WEIGHT * (step_weight[:, rows.index] * steps).sum(1)
        return {
            "ranking": weighted_mean(ranking, mask),
            "prediction": weighted_mean((residual.square() + cost_error) / 2, mask),
        }

    held, held_mask = source.held_out()

    def validate(candidate: PaperNetwork) -> Tensor:
        return total(terms(candidate.score(held.features), held, held_mask))

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        return terms(trainer.network(rows.features).scores, rows, mask)

    return trainer.train(source, loss, validate=validate)
