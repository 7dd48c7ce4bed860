"""Carry the experiment over to a model of the log: CausE (Bonner and Vasile, 2018), and
distillation of labels or features (Liu et al., 2020)."""

import torch
from torch import Tensor

from shadowprice.training.folds import weighted_mean
from shadowprice.training.layers import Linear
from shadowprice.uplift.core.context import FitContext
from shadowprice.uplift.core.losses import factual_loss, squared_gap
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.networks import PAPER_WIDTHS
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

_HEAD_PULL, _LABEL_PULL, _FEATURE_PULL = 1.0, 0.5, 0.1


def fit_cause(context: FitContext) -> UpliftModel:
    """One trunk; the log's last layer is pulled toward the experiment's."""
    trainer = PaperTrainer(context)
    own_head = trainer.network.tower.head
    experiment_head = Linear(N_FOLDS, PAPER_WIDTHS[-1], 2 * trainer.n_arms, gain=0.1)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        output, is_experiment = (
            trainer.network(rows.features),
            rows.index < len(trainer.experiment.rows),
        )
        theirs = experiment_head(output.hidden.float()).view_as(output.scores)
        errors = factual_loss(torch.where(is_experiment, theirs, output.scores), rows)
        pairs = zip(own_head.parameters(), experiment_head.parameters(), strict=True)
        apart = torch.cat([ours - fixed.detach() for ours, fixed in pairs], 2).abs().mean((1, 2))
        by_source = weighted_mean(errors, mask & is_experiment) + weighted_mean(
            errors, mask & ~is_experiment
        )
        return by_source + _HEAD_PULL * apart

    return trainer.train(
        trainer.table("both"), loss, experiment_head, validate=trainer.experiment.validator()
    )


def fit_kd_label(context: FitContext) -> UpliftModel:
    trainer = PaperTrainer(context)
    teacher = trainer.warm_up("Teacher", trainer.new_network(), trainer.experiment).requires_grad_(
        False
    )

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        scores = trainer.network(rows.features).scores
        apart = squared_gap(scores, teacher(rows.features).scores, rows).mean(1)
        return weighted_mean(factual_loss(scores, rows) + _LABEL_PULL * apart, mask)

    return trainer.train(trainer.table("log"), loss, validate=trainer.experiment.validator())


def fit_kd_feature(context: FitContext) -> UpliftModel:
    trainer = PaperTrainer(context)
    teacher = trainer.warm_up("Teacher", trainer.new_network(), trainer.experiment).requires_grad_(
        False
    )
    mapping = Linear(N_FOLDS, PAPER_WIDTHS[-1], PAPER_WIDTHS[-1])

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        output = trainer.network(rows.features)
        apart = (mapping(output.hidden.float()) - teacher(rows.features).hidden).square().mean(
            1
        ) / 2
        return weighted_mean(factual_loss(output.scores, rows) + _FEATURE_PULL * apart, mask)

    return trainer.train(
        trainer.table("log"), loss, mapping, validate=trainer.experiment.validator()
    )
