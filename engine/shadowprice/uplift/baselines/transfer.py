"""Carry the experiment over to a model of the log: CausE (Bonner and Vasile, 2018), and
distillation of labels or features (Liu et al., 2020)."""

import torch
from torch import Tensor

from shadowprice.training.folds import weighted_mean
from shadowprice.training.layers import Linear
from shadowprice.training.loss_terms import LossTerms
from shadowprice.uplift.core.context import FitContext, MethodResult
from shadowprice.uplift.core.losses import factual_loss, squared_gap
from shadowprice.uplift.core.networks import PAPER_WIDTHS
from shadowprice.uplift.core.outcomes import Rows
from shadowprice.uplift.core.paper_trainer import PaperTrainer
from shadowprice.uplift.core.splits import N_FOLDS

_HEAD_GAP_WEIGHT = 1.0
_LABEL_WEIGHT = 0.5
_FEATURE_WEIGHT = 0.1


def fit_cause(context: FitContext) -> MethodResult:
    """One trunk; the log's last layer is penalised for its distance from the experiment's."""
    trainer = PaperTrainer(context)
    own_head = trainer.network.tower.head
    experiment_head = Linear(N_FOLDS, PAPER_WIDTHS[-1], 2 * trainer.n_arms, gain=0.1)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        output = trainer.network(rows.features)
        is_experiment = rows.index < len(trainer.experiment.rows)
        theirs = experiment_head(output.hidden.float()).view_as(output.scores)
        errors = factual_loss(torch.where(is_experiment, theirs, output.scores), rows)
        pairs = zip(own_head.parameters(), experiment_head.parameters(), strict=True)
        apart = torch.cat([ours - fixed.detach() for ours, fixed in pairs], 2).abs().mean((1, 2))
        return {
            "experiment_prediction": weighted_mean(errors, mask & is_experiment),
            "prediction": weighted_mean(errors, mask & ~is_experiment),
            "head_gap": _HEAD_GAP_WEIGHT * apart,
        }

    return trainer.train(
        trainer.table("both"), loss, experiment_head, validate=trainer.experiment.validator()
    )


def fit_kd_label(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    teacher = trainer.warm_up("Teacher", trainer.new_network(), trainer.experiment)
    teacher.requires_grad_(False)

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        scores = trainer.network(rows.features).scores
        apart = squared_gap(scores, teacher(rows.features).scores, rows).mean(1)
        return {
            "prediction": weighted_mean(factual_loss(scores, rows), mask),
            "distillation": weighted_mean(_LABEL_WEIGHT * apart, mask),
        }

    return trainer.train(trainer.table("log"), loss, validate=trainer.experiment.validator())


def fit_kd_feature(context: FitContext) -> MethodResult:
    trainer = PaperTrainer(context)
    teacher = trainer.warm_up("Teacher", trainer.new_network(), trainer.experiment)
    teacher.requires_grad_(False)
    mapping = Linear(N_FOLDS, PAPER_WIDTHS[-1], PAPER_WIDTHS[-1])

    def loss(rows: Rows, mask: Tensor) -> LossTerms:
        output = trainer.network(rows.features)
        gap = mapping(output.hidden.float()) - teacher(rows.features).hidden
        apart = gap.square().mean(1) / 2
        return {
            "prediction": weighted_mean(factual_loss(output.scores, rows), mask),
            "distillation": weighted_mean(_FEATURE_WEIGHT * apart, mask),
        }

    return trainer.train(
        trainer.table("log"), loss, mapping, validate=trainer.experiment.validator()
    )
