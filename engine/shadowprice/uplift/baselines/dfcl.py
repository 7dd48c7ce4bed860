"""DFCL (Zhou et al., 2024): a decision loss plus a prediction loss, on the experiment alone."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import UpperLevel
from shadowprice.uplift.baselines.published import paper_rule
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.networks import PaperNetwork
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer

_DUAL_PRICES = (0.1, 0.5, 1.0)
# The paper's α is the inverse of these. PIFD's gradients are far the larger.
_DECISION_WEIGHTS = {"ppl": 0.2, "pifd": 0.02}


def fit_dfcl(loss: Literal["ppl", "pifd"], is_dual: bool, context: FitContext) -> UpliftModel:
    """The dual losses (DPL, DIFD) use a fixed list of λ; the primal ones solve for the budget."""
    trainer = PaperTrainer(context)
    source, rule = trainer.experiment, paper_rule(loss, context.settings)
    network = trainer.warm_up("Warm start", trainer.network, source)
    if is_dual:
        rule = replace(rule, fixed_prices=_DUAL_PRICES, is_priced=True)
    judge = context.judge(source.rows, network, rule)
    balance = 1 / (
        trainer.n_arms * torch.from_numpy(context.study.probability).to(source.rows.outcome)
    )
    held = source.masks.validate.any(0).nonzero()[:, 0]

    def reprice(step: int, last_loss: Tensor) -> None:
        judge.reprice(network.score(source.rows.features[judge.pricing_rows]))

    def batch_loss(rows: Rows, mask: Tensor) -> Tensor:
        scores = network(rows.features).scores
        prediction = weighted_mean(factual_loss(scores, rows) * balance[rows.index], mask)
        return prediction + _DECISION_WEIGHTS[loss] * judge.loss(
            scores, rows.index, source.masks.train
        )

    def validate(candidate: PaperNetwork) -> Tensor:
        scores = candidate.score(source.rows.features[held])
        return -judge.value(scores, held, source.masks.validate)[1]

    return trainer.train(
        source,
        batch_loss,
        validate=validate,
        upper=UpperLevel([judge.shadow_prices], pause=reprice),
    )
