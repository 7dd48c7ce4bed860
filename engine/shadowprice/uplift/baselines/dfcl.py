"""DFCL (Zhou et al., 2024): a decision loss plus a prediction loss, on the experiment alone."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from shadowprice.training.folds import weighted_mean
from shadowprice.training.loop import UpperLevel
from shadowprice.training.loss_terms import LossTerms
from shadowprice.uplift.baselines.published import paper_decision_settings
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.losses import factual_loss
from shadowprice.uplift.core.networks import PaperNetwork
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer

_DUAL_PRICES = (0.1, 0.5, 1.0)
# The weight of the prediction loss, by decision loss and whether it is dual. The paper tries 0.1
# to 10, and PIFD's gradients are far the larger.
_ALPHAS = {("ppl", False): 2.5, ("ppl", True): 7.5, ("pifd", False): 10, ("pifd", True): 10}


def fit_dfcl(loss: Literal["ppl", "pifd"], is_dual: bool, context: FitContext) -> MethodResult:
    """The dual losses (DPL, DIFD) use a fixed list of λ; the primal ones solve for the budget."""
    trainer = PaperTrainer(context)
    source = trainer.experiment
    settings = replace(paper_decision_settings(loss, context.settings), is_centred=False)
    network = trainer.warm_up("Warm start", trainer.network, source)
    if is_dual:
        settings = replace(settings, fixed_prices=_DUAL_PRICES, is_priced=True)
    decision = context.decision_loss(source.rows, network, settings)
    # The dual losses are added, where `decision` averages, and the squared errors carry a half.
    weight = (len(_DUAL_PRICES) if is_dual else 1) / (2 * _ALPHAS[loss, is_dual])
    # The rows' own weights already hold the part of 1 / probability that varies within an offer.
    study = context.study
    share = study.probability if study.weight is None else study.probability * study.weight
    balance = 1 / (trainer.n_arms * torch.from_numpy(share).to(source.rows.outcome))
    held = source.masks.validate.any(0).nonzero()[:, 0]

    def reprice(step: int, last_loss: Tensor) -> None:
        decision.reprice(network.score(source.rows.features[decision.pricing_rows]))

    def batch_loss(rows: Rows, mask: Tensor) -> LossTerms:
        scores = network(rows.features).scores
        prediction = weighted_mean(factual_loss(scores, rows) * balance[rows.index], mask)
        decision_loss = decision.loss(scores, rows.index, source.masks.train)
        return {"prediction": prediction, "decision": weight * decision_loss}

    def validate(candidate: PaperNetwork) -> Tensor:
        scores = candidate.score(source.rows.features[held])
        return -decision.value(scores, held, source.masks.validate)[1]

    return trainer.train(
        source,
        batch_loss,
        validate=validate,
        upper=UpperLevel([decision.shadow_prices], pause=reprice),
    )
