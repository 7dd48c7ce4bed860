"""Debiasing by propensities: IPS, DR-JT (Wang et al., 2019) and LTD (Wang et al., 2021)."""

import copy

from torch import Tensor

from shadowprice.data.notices import Notice
from shadowprice.training.folds import weighted_mean
from shadowprice.training.loss_terms import LossTerms
from shadowprice.uplift.baselines.meta import MetaLearner
from shadowprice.uplift.core.context import FitContext, MethodResult, Source
from shadowprice.uplift.core.losses import factual_loss, propensity_loss, squared_gap
from shadowprice.uplift.core.networks import PaperNetwork
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import BatchLoss, PaperTrainer

_LEAST_PROPENSITY = 0.01
_VARIANCE_PENALTY = 0.1
_META_RATE = 0.001
# The joint imputer's labels are a whole error off, so a propensity that strays biases the network.
_DOUBLY_ROBUST_META_RATE = 0.0001


def fit_ips(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    source = trainer.table()
    propensities = _own_propensities(_fit_propensities(trainer, source), source.rows)
    held, held_mask = source.held_out()

    def validate(candidate: PaperNetwork) -> Tensor:
        return _ips_loss(
            candidate.score(held.features), held, held_mask, propensities[:, held.index]
        )

    return trainer.train(source, _weighted(trainer.network, propensities), validate=validate)


def fit_dr_jt(context: FitContext) -> MethodResult:
    """The network and an imputer of labels learn jointly, each with the other held fixed."""
    trainer = PaperTrainer(context)
    source = trainer.table()
    propensities = _own_propensities(_fit_propensities(trainer, source), source.rows)
    imputer = _warm_imputer(trainer, source, propensities)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        scores = trainer.network(rows.features).scores
        imputed = imputer(rows.features).scores
        return joint_losses(scores, imputed, rows, mask, propensities[:, rows.index])

    return trainer.train(source, loss, imputer)


def fit_ltd(is_doubly_robust: bool, context: FitContext) -> MethodResult:
    """The experiment's prediction error, one step ahead, keeps training the propensities."""
    trainer = PaperTrainer(context)
    log = trainer.table("log")
    propensity_model = _fit_propensities(trainer, log)
    imputer = _warm_imputer(trainer, log, _own_propensities(propensity_model, log.rows))
    rate = _DOUBLY_ROBUST_META_RATE if is_doubly_robust else _META_RATE
    meta = MetaLearner(trainer, propensity_model, rate)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        propensity = _own_propensity(propensity_model(rows.features).scores, rows)
        imputed = imputer(rows.features).scores if is_doubly_robust else None

        def lower(scores: Tensor, propensity: Tensor) -> Tensor:
            if imputed is None:
                return _ips_loss(scores, rows, mask, propensity)
            return _dr_loss(scores, imputed.detach(), rows, mask, propensity)

        variance_penalty = _VARIANCE_PENALTY * propensity.var(1).sum()
        meta.step(lambda ahead: lower(ahead(rows.features).scores, propensity), variance_penalty)
        fixed = propensity.detach()
        scores = trainer.network(rows.features).scores
        if imputed is None:
            return {"prediction": _ips_loss(scores, rows, mask, fixed)}
        return joint_losses(scores, imputed, rows, mask, fixed)

    auxiliaries = [imputer] if is_doubly_robust else []
    validate = trainer.experiment.validator()
    return trainer.train(log, loss, *auxiliaries, validate=validate, upper=meta.level)


def joint_losses(
    scores: Tensor, imputed: Tensor, rows: Rows, mask: Tensor, propensity: Tensor
) -> LossTerms:
    """The first term trains only `scores`, and the second only `imputed`.

    The imputer makes the error against its labels match the real error, which is what the doubly
    robust loss needs of it. Its labels are therefore no estimate of the outcomes.
    """
    fixed = scores.detach()
    miss = factual_loss(fixed, rows) - rows.factual(squared_gap(fixed, imputed, rows))
    return {
        "doubly_robust": _dr_loss(scores, imputed.detach(), rows, mask, propensity),
        "imputation": weighted_mean(miss.square() / propensity, mask),
    }


def _fit_propensities(trainer: PaperTrainer, source: Source) -> PaperNetwork:
    """The paper's network, whose revenue outputs serve as the offers' logits."""
    network = trainer.new_network()
    held, held_mask = source.held_out()

    def errors(scores: Tensor, rows: Rows, mask: Tensor) -> Tensor:
        return weighted_mean(propensity_loss(scores[:, 0].log_softmax(1), rows), mask)

    trainer.warm_up(
        "Propensities",
        network,
        source,
        lambda rows, mask: {"propensity": errors(network(rows.features).scores, rows, mask)},
        lambda candidate: errors(candidate.score(held.features), held, held_mask),
    )
    floored = (_own_propensities(network, held) <= _LEAST_PROPENSITY).float().mean()
    text = f"{floored:.1%} of the rows had their propensity raised to {_LEAST_PROPENSITY}."
    trainer.notices.append(Notice("info", text))
    return network


def _own_propensity(scores: Tensor, rows: Rows) -> Tensor:
    return rows.factual(scores[:, 0].softmax(1)).clamp(min=_LEAST_PROPENSITY)


def _own_propensities(network: PaperNetwork, rows: Rows) -> Tensor:
    return _own_propensity(network.score(rows.features), rows)


def _weighted(network: PaperNetwork, propensities: Tensor) -> BatchLoss:
    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        scores = network(rows.features).scores
        return {"prediction": _ips_loss(scores, rows, mask, propensities[:, rows.index])}

    return loss


def _warm_imputer(trainer: PaperTrainer, source: Source, propensities: Tensor) -> PaperNetwork:
    """Warm the main network up by IPS, and start the imputer as its copy."""
    trainer.warm_up("Warm start", trainer.network, source, _weighted(trainer.network, propensities))
    return copy.deepcopy(trainer.network)


def _ips_loss(scores: Tensor, rows: Rows, mask: Tensor, propensity: Tensor) -> Tensor:
    return weighted_mean(factual_loss(scores, rows), mask / propensity)


def _dr_loss(
    scores: Tensor, imputed: Tensor, rows: Rows, mask: Tensor, propensity: Tensor
) -> Tensor:
    guessed = squared_gap(scores, imputed, rows)
    correction = (factual_loss(scores, rows) - rows.factual(guessed)) / propensity
    return weighted_mean(guessed.sum(1) + correction, mask) / scores.shape[2]
