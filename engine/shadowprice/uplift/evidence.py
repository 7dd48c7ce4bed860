"""Score the experiment's rows out of fold, as the evidence for every plan."""

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.widening import instability_of
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.data.dataset import Study
from shadowprice.data.sampling import generator
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.context import MethodResult
from shadowprice.uplift.core.model import UpliftModel

_COMPARED_ROWS = 2_048
_LEAST_UNITS_FOR_A_LEVEL = 20


def gather_evidence(study: Study, fold: Tensor, result: MethodResult) -> Evidence:
    rows = study.experiment
    predictions = result.model.predict_out_of_fold(rows.features, fold)
    without_log, shut_gates = (
        x.predict_out_of_fold(rows.features, fold) if x else None
        for x in (result.without_log, result.shut_gates)
    )
    return Evidence(
        predictions=predictions,
        features=torch.tensor(rows.features),
        arm=torch.tensor(rows.arm),
        revenue=torch.tensor(rows.revenue),
        cost=torch.tensor(rows.cost),
        probability=torch.tensor(study.probability),
        person=torch.tensor(rows.person).unique(return_inverse=True)[1],
        fold=fold.cpu(),
        without_log=without_log,
        shut_gates=shut_gates,
        others=None if study.others is None else torch.tensor(study.others),
        stratum_level=_stratum_levels(study, predictions),
        instability=torch.full((len(rows),), _instability(result.model, rows.features)),
    )


def _instability(model: UpliftModel, features: np.ndarray) -> float:
    sample = features[generator("instability").permutation(len(features))[:_COMPARED_ROWS]]
    return instability_of(score_rows(model, torch.from_numpy(sample).to(model.device))[:, 0])


def _stratum_levels(study: Study, predictions: Predictions) -> Tensor | None:
    """That one wave sold more is known, and so no noise. A small stratum's level is not."""
    if not study.stratum.any():
        return None
    rows, stratum, weight = study.experiment, study.stratum, 1 / study.probability
    residual = rows.revenue - pick(predictions.revenue, torch.tensor(rows.arm)).numpy()
    totals = np.bincount(stratum, weight)
    level = np.bincount(stratum, weight * residual) / totals.clip(1e-12)
    n_units = np.bincount(np.unique(np.c_[stratum, rows.person], axis=0)[:, 0])
    return torch.tensor(np.where(n_units >= _LEAST_UNITS_FOR_A_LEVEL, level, 0)[stratum])
