"""DHCL (Zhou et al., 2023): learn the return on each step up in cost directly.

For the step between two offers that are neighbours in cost, the loss is the difference between
their means of c·q² − r·q, which is least at q = Δr / 2Δc. It predicts no revenue. The network's
cost outputs are trained as usual, so that the budget can be kept.
"""

import numpy as np
import torch
from torch import Tensor

from shadowprice.data.dataset import arm_means
from shadowprice.uplift.losses import masked_mean
from shadowprice.uplift.model import Blueprint, UpliftModel
from shadowprice.uplift.networks import PaperNetwork
from shadowprice.uplift.outcomes import Rows
from shadowprice.uplift.plain import TUNE, Lab, NetworkModel
from shadowprice.uplift.workbench import Workbench

TUNE.update(dhcl=4.0)


class StepReturns(NetworkModel):
    """Hands the solver scores whose ratios are the learnt returns, counted from `level`."""

    order: Tensor
    top_return: Tensor
    level: Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.register_buffer("order", torch.arange(len(blueprint.offers)))
        self.register_buffer("top_return", torch.ones(()))
        self.register_buffer("level", torch.zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        cost = super().forward(features)[:, 1]
        returns = self.top_return * _shares(self.network(features).scores)
        gains = (returns * cost[:, self.order].diff(dim=1).clamp(min=0)).cumsum(1)
        score = self.level + torch.nn.functional.pad(gains, (0, 0, 1, 0))
        return torch.stack([score[:, self.order.argsort()], cost], 1)


def _shares(scores: Tensor) -> Tensor:
    """q for every step. It starts near a quarter, which `top_return` makes the average return."""
    return (scores[:, 0, 1:] - 1).sigmoid()


def fit_dhcl(bench: Workbench) -> UpliftModel:
    lab, data = Lab(bench, StepReturns), bench.study.experiment
    source, model = lab.experiment, lab.model
    revenue, cost = (arm_means(x, data.arm, lab.n_arms) for x in (data.revenue, data.cost))
    order = np.argsort(cost, kind="stable")
    reach = np.ptp(revenue) + data.revenue.std() / len(data) ** 0.5
    top_return = 4 * reach / (np.ptp(cost) or 1)
    model.order, model.top_return, model.level = (
        torch.tensor(x, device=bench.device)
        for x in (order, np.float32(top_return), np.float32(revenue[0]))
    )
    # Row weights: +1/p on the step's upper offer and −1/p on its lower one.
    sign = (data.arm == order[1:, None]) * 1.0 - (data.arm == order[:-1, None])
    weight = sign / bench.study.probability / data.revenue.std()
    on_cost, on_revenue = (
        torch.tensor(weight * x).to(source.rows.outcome)
        for x in (data.cost * top_return / 2, data.revenue - revenue.mean())
    )

    def errors(scores: Tensor, rows: Rows) -> Tensor:
        q = _shares(scores)
        ranking = (on_cost[:, rows.index] * q.square() - on_revenue[:, rows.index] * q).sum(1)
        return (
            TUNE["dhcl"] * ranking
            + rows.weight[1] * (rows.factual(scores[:, 1]) - rows.outcome[1]).square() / 2
        )

    held, held_mask = source.held_out()

    def validate(candidate: PaperNetwork) -> Tensor:
        return masked_mean(errors(candidate.score(held.features), held), held_mask)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        return masked_mean(errors(lab.network(rows.features).scores, rows), mask)

    return lab.train(source, loss, validate=validate)
