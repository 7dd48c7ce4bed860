"""Carry the experiment over to a model of the log: CausE (Bonner and Vasile, 2018), and
distillation of labels or features (Liu et al., 2020)."""

import torch
from torch import Tensor

from shadowprice.training.folds import weighted_mean
from shadowprice.training.layers import Linear
from shadowprice.uplift.losses import factual_loss, squared_gap
from shadowprice.uplift.model import UpliftModel
from shadowprice.uplift.networks import PAPER_WIDTHS
from shadowprice.uplift.outcomes import Rows
from shadowprice.uplift.plain import Lab
from shadowprice.uplift.splits import N_FOLDS
from shadowprice.uplift.workbench import Workbench

_HEAD_PULL, _LABEL_PULL, _FEATURE_PULL = 1.0, 0.5, 0.1


def fit_cause(bench: Workbench) -> UpliftModel:
    """One trunk; the log's last layer is pulled toward the experiment's."""
    lab = Lab(bench)
    own_head = lab.network.tower.head
    experiment_head = Linear(N_FOLDS, PAPER_WIDTHS[-1], 2 * lab.n_arms, gain=0.1)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        output, is_experiment = lab.network(rows.features), rows.index < len(lab.experiment.rows)
        theirs = experiment_head(output.hidden.float()).view_as(output.scores)
        errors = factual_loss(torch.where(is_experiment, theirs, output.scores), rows)
        pairs = zip(own_head.parameters(), experiment_head.parameters(), strict=True)
        apart = torch.cat([ours - fixed.detach() for ours, fixed in pairs], 2).abs().mean((1, 2))
        by_source = weighted_mean(errors, mask & is_experiment) + weighted_mean(
            errors, mask & ~is_experiment
        )
        return by_source + _HEAD_PULL * apart

    return lab.train(lab.table("both"), loss, experiment_head, validate=lab.experiment.validator())


def fit_kd_label(bench: Workbench) -> UpliftModel:
    lab = Lab(bench)
    teacher = lab.warm_up("Teacher", lab.new_network(), lab.experiment).requires_grad_(False)

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        scores = lab.network(rows.features).scores
        apart = squared_gap(scores, teacher(rows.features).scores, rows).mean(1)
        return weighted_mean(factual_loss(scores, rows) + _LABEL_PULL * apart, mask)

    return lab.train(lab.table("log"), loss, validate=lab.experiment.validator())


def fit_kd_feature(bench: Workbench) -> UpliftModel:
    lab = Lab(bench)
    teacher = lab.warm_up("Teacher", lab.new_network(), lab.experiment).requires_grad_(False)
    mapping = Linear(N_FOLDS, PAPER_WIDTHS[-1], PAPER_WIDTHS[-1])

    def loss(rows: Rows, mask: Tensor) -> Tensor:
        output = lab.network(rows.features)
        apart = (mapping(output.hidden.float()) - teacher(rows.features).hidden).square().mean(
            1
        ) / 2
        return weighted_mean(factual_loss(output.scores, rows) + _FEATURE_PULL * apart, mask)

    return lab.train(lab.table("log"), loss, mapping, validate=lab.experiment.validator())
