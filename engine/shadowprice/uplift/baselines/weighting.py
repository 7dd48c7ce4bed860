"""Debiasing by propensities: IPS, DR-JT (Wang et al., 2019) and LTD (Wang et al., 2021)."""

import copy

from torch import Tensor

from shadowprice.data.notices import Notice
from shadowprice.training.folds import weighted_mean
from shadowprice.uplift.baselines.meta import MetaLearner
from shadowprice.uplift.core.context import FitContext, Source
from shadowprice.uplift.core.losses import factual_loss, propensity_loss, squared_gap
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.networks import PaperNetwork
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import BatchLoss, PaperTrainer

_LEAST_PROPENSITY = 0.01
_VARIANCE_PENALTY = 0.1


def fit_ips(context: FitContext) -> UpliftModel:
    trainer = PaperTrainer(context)
    source = trainer.table()
    chances = _own_chances(_fit_propensities(trainer, source), source.rows)
    held, held_mask = source.held_out()

    def validate(candidate: PaperNetwork) -> Tensor:
        return _ips_loss(candidate.score(held.features), held, held_mask, chances[:, held.index])

    return trainer.train(source, _weighted(trainer.network, chances), validate=validate)


def fit_dr_jt(context: FitContext) -> UpliftModel:
    """The imputer learns the outcomes by IPS, alongside.

    Matching imputed to real squared *errors*, as the paper does for ratings, would push each
    imputation away from its prediction by the size of the noise.
    """
    trainer = PaperTrainer(context)
    source = trainer.table()
    chances = _own_chances(_fit_propensities(trainer, source), source.rows)
    imputer = _warm_imputer(trainer, source, chances)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        scores, imputed = trainer.network(rows.features).scores, imputer(rows.features).scores
        chance = chances[:, rows.index]
        own = _dr_loss(scores, imputed.detach(), rows, mask, chance)
        return own + _ips_loss(imputed, rows, mask, chance)

    return trainer.train(source, loss, imputer)


def fit_ltd(is_doubly_robust: bool, context: FitContext) -> UpliftModel:
    """The experiment's prediction error, one step ahead, keeps training the propensities."""
    trainer = PaperTrainer(context)
    log = trainer.table("log")
    propensities = _fit_propensities(trainer, log)
    imputer = _warm_imputer(trainer, log, _own_chances(propensities, log.rows))
    meta = MetaLearner(trainer, propensities)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        chance = _chance(propensities(rows.features).scores, rows)
        imputed = imputer(rows.features).scores if is_doubly_robust else None

        def lower(scores: Tensor, chance: Tensor) -> Tensor:
            if imputed is None:
                return _ips_loss(scores, rows, mask, chance)
            return _dr_loss(scores, imputed.detach(), rows, mask, chance)

        steadiness = _VARIANCE_PENALTY * chance.var(1).sum()
        meta.step(lambda network: lower(network(rows.features).scores, chance), steadiness)
        scores, chance = trainer.network(rows.features).scores, chance.detach()
        if imputed is None:
            return lower(scores, chance)
        return lower(scores, chance) + _ips_loss(imputed, rows, mask, chance)

    return trainer.train(
        log,
        loss,
        *[imputer] * is_doubly_robust,
        validate=trainer.experiment.validator(),
        upper=meta.level,
    )


def _fit_propensities(trainer: PaperTrainer, source: Source) -> PaperNetwork:
    """The paper's network, whose revenue outputs serve as the offers' logits."""
    network, (held, held_mask) = trainer.new_network(), source.held_out()

    def errors(scores: Tensor, rows: Rows, mask: Tensor) -> Tensor:
        return weighted_mean(propensity_loss(scores[:, 0].log_softmax(1), rows), mask)

    trainer.warm_up(
        "Propensities",
        network,
        source,
        lambda rows, mask: errors(network(rows.features).scores, rows, mask),
        lambda candidate: errors(candidate.score(held.features), held, held_mask),
    )
    floored = (_own_chances(network, held) <= _LEAST_PROPENSITY).float().mean()
    text = f"{floored:.1%} of the rows had their propensity raised to {_LEAST_PROPENSITY}."
    trainer.context.notices.append(Notice("info", text))
    return network


def _chance(scores: Tensor, rows: Rows) -> Tensor:
    return rows.factual(scores[:, 0].softmax(1)).clamp(min=_LEAST_PROPENSITY)


def _own_chances(propensities: PaperNetwork, rows: Rows) -> Tensor:
    return _chance(propensities.score(rows.features), rows)


def _weighted(network: PaperNetwork, chances: Tensor) -> BatchLoss:
    return lambda rows, mask: _ips_loss(
        network(rows.features).scores, rows, mask, chances[:, rows.index]
    )


def _warm_imputer(trainer: PaperTrainer, source: Source, chances: Tensor) -> PaperNetwork:
    """Warm the main network up by IPS, and start the imputer as its copy."""
    return copy.deepcopy(
        trainer.warm_up("Warm start", trainer.network, source, _weighted(trainer.network, chances))
    )


def _ips_loss(scores: Tensor, rows: Rows, mask: Tensor, chance: Tensor) -> Tensor:
    return weighted_mean(factual_loss(scores, rows), mask / chance)


def _dr_loss(scores: Tensor, imputed: Tensor, rows: Rows, mask: Tensor, chance: Tensor) -> Tensor:
    guessed = squared_gap(scores, imputed, rows)
    correction = (factual_loss(scores, rows) - rows.factual(guessed)) / chance
    return weighted_mean(guessed.sum(1) + correction, mask) / scores.shape[2]
