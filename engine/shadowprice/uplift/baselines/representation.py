"""Debiasing by representation: CFR (Shalit et al., 2017) and DragonNet (Shi et al., 2019)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from shadowprice.training.folds import weighted_mean
from shadowprice.training.layers import Linear
from shadowprice.training.loss_terms import LossTerms
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.losses import factual_loss, propensity_loss
from shadowprice.uplift.core.networks import PAPER_WIDTHS
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

# Distances between rows (members × rows × rows), and each offer's and the batch's shares of them.
Imbalance = Callable[[Tensor, Tensor, Tensor], Tensor]

_BALANCED_ROWS = 256
_SINKHORN_ROUNDS = 10


def mmd(distance: Tensor, of_offer: Tensor, of_batch: Tensor) -> Tensor:
    """The squared maximum mean discrepancy, with a Gaussian kernel of the median width."""
    is_pair = (of_batch.mT * of_batch > 0).triu(1)
    pairs = distance.detach().where(is_pair, torch.nan).flatten(1)
    width = pairs.nanmedian(1).values.nan_to_num(1)[:, None, None]
    gap = of_offer - of_batch
    return (gap @ (-(distance / width).square() / 2).exp() * gap).sum(2)


def wasserstein(distance: Tensor, of_offer: Tensor, of_batch: Tensor) -> Tensor:
    """The cost of a Sinkhorn transport plan, which is itself held fixed."""
    with torch.no_grad():
        # The batch's own mean distance serves every offer, so that they can share one kernel.
        usual = (of_batch @ distance @ of_batch.mT).clamp(min=1e-6)
        kernel = (-10 * distance / usual).exp() + 1e-12
        left = of_offer
        for _ in range(_SINKHORN_ROUNDS):
            right = of_batch / (left @ kernel + 1e-30)
            left = of_offer / (right @ kernel + 1e-30)
    return (left @ (kernel * distance) * right).sum(2)


def imbalance_of(
    measure: Imbalance, hidden: Tensor, arm: Tensor, mask: Tensor, n_arms: int
) -> Tensor:
    """How far each offer's people lie from the batch's, on the unit sphere, on average."""
    points = normalize(hidden.float(), dim=1)
    distance = (2 - 2 * points.mT @ points).clamp(min=1e-6).sqrt()
    members = (arm == torch.arange(n_arms, device=arm.device)[:, None]) & mask[:, None]
    of_offer, of_batch = (normalize(x.float(), p=1, dim=2) for x in (members, mask[:, None]))
    return weighted_mean(measure(distance, of_offer, of_batch), (members.sum(2) > 1).float())


def fit_cfr(measure: Imbalance, weight: float, context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    trainer.network = trainer.model.use_heads()
    source = trainer.table()
    counts = source.rows.arm.bincount(minlength=trainer.n_arms)
    balance = len(source.rows) / (trainer.n_arms * counts)
    few = slice(_BALANCED_ROWS)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        output = trainer.network(rows.features)
        imbalance = imbalance_of(
            measure, output.hidden[..., few], rows.arm[few], mask[:, few], trainer.n_arms
        )
        errors = factual_loss(output.scores, rows) * balance[rows.arm]
        return {"prediction": weighted_mean(errors, mask), "imbalance": weight * imbalance}

    return trainer.train(source, loss)


def fit_dragonnet(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    propensity_head = Linear(N_FOLDS, PAPER_WIDTHS[-1], trainer.n_arms, gain=0.1)
    epsilon = nn.ParameterList([torch.zeros(N_FOLDS, 2, trainer.n_arms, 1)])

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        output = trainer.network(rows.features)
        log_propensity = propensity_head(output.hidden.float()).log_softmax(1)
        targeted = output.scores + epsilon[0] / log_propensity.exp().clamp(min=0.01)[:, None]
        return {
            "prediction": weighted_mean(factual_loss(output.scores, rows), mask),
            "targeted": weighted_mean(factual_loss(targeted, rows), mask),
            # The squared errors carry a half, so the cross-entropy does too.
            "propensity": weighted_mean(propensity_loss(log_propensity, rows) / 2, mask),
        }

    return trainer.train(trainer.table(), loss, propensity_head, epsilon)
