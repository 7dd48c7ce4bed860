"""Score the experiment's rows out of fold, as the evidence for every plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.widening import instability_of
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.sampling import generator
from shadowprice.data.tails import capped
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.context import MethodResult
from shadowprice.uplift.core.model import UpliftModel
from shadowprice.uplift.core.splits import N_FOLDS, Splits

_COMPARED_ROWS, _GUESSED_ROWS = 2_048, 60_000
_RIDGES = np.logspace(0, 7, 8)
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
        **_observed(study),
        fold=fold.cpu(),
        without_log=without_log,
        shut_gates=shut_gates,
        stratum_level=_stratum_levels(study, predictions.revenue),
        instability=torch.full((len(rows),), _instability(result.model, rows.features)),
    )


def evidence_for(
    study: Study,
    predictions: Predictions,
    features: np.ndarray,
    guess: Tensor,
    instability: float,
    fold: Tensor | None = None,
) -> Evidence:
    """For a model that was made elsewhere. With no `fold`, its rows are ranked as one."""
    rows = study.experiment
    return Evidence(
        predictions=predictions,
        features=torch.tensor(features),
        **_observed(study),
        fold=torch.zeros(len(rows), dtype=torch.long) if fold is None else fold,
        stratum_level=_stratum_levels(study, guess),
        instability=torch.full((len(rows),), instability),
        guess=guess,
    )


def guess_revenue(study: Study, predicted: Sequence[Predictions]) -> Tensor:
    """Each offer's revenue, by a cross-fitted ridge regression on the features and predictions."""
    from sklearn.linear_model import RidgeCV  # Slow to import, and seldom needed.

    rows, n_arms = study.experiment, len(study.offers)
    shared = np.column_stack([rows.features, *(_tamed(x.revenue[:, :1]) for x in predicted)])
    uplifts = np.column_stack([_tamed(x.extra_revenue[:, 1:]) for x in predicted])
    fold = folds_of(study)
    guess = np.empty((len(rows), n_arms))
    for held in range(N_FOLDS):
        is_held, known = fold == held, np.flatnonzero(fold != held)
        known = generator("guess").permutation(known)[:_GUESSED_ROWS]
        arm, revenue = rows.arm[known], capped(rows.revenue[known])
        centred = revenue - arm_means(revenue, arm, n_arms)[arm]
        level = RidgeCV(_RIDGES).fit(shared[known], centred).predict(shared)
        for offer in range(n_arms):
            own = known[arm == offer]
            guess[is_held, offer] = level[is_held] + revenue.mean()
            if len(own) > 2:
                model = RidgeCV(_RIDGES).fit(uplifts[own], revenue[arm == offer] - level[own])
                guess[is_held, offer] = level[is_held] + model.predict(uplifts[is_held])
    return torch.tensor(guess).float()


def folds_of(study: Study, seed: int = 0) -> np.ndarray:
    return Splits.deal(study, seed, torch.device("cpu")).fold.numpy()


def _tamed(scores: Tensor) -> np.ndarray:
    """In standard units, with no outlier for a straight line to follow."""
    values = scores.double().numpy()
    values = values.clip(*np.quantile(values, [0.005, 0.995], axis=0))
    return (values - values.mean(0)) / values.std(0).clip(1e-12)


def _observed(study: Study) -> dict[str, Any]:
    rows = study.experiment
    return {
        "arm": torch.tensor(rows.arm),
        "revenue": torch.tensor(rows.revenue),
        "cost": torch.tensor(rows.cost),
        "probability": torch.tensor(study.probability),
        "person": torch.tensor(rows.person).unique(return_inverse=True)[1],
        "others": None if study.others is None else torch.tensor(study.others),
    }


def _instability(model: UpliftModel, features: np.ndarray) -> float:
    sample = features[generator("instability").permutation(len(features))[:_COMPARED_ROWS]]
    return instability_of(score_rows(model, torch.from_numpy(sample).to(model.device))[:, 0])


def _stratum_levels(study: Study, guess: Tensor) -> Tensor | None:
    """That one wave sold more is known, and so no noise. A small stratum's level is not."""
    if not study.stratum.any():
        return None
    rows, stratum, weight = study.experiment, study.stratum, 1 / study.probability
    residual = rows.revenue - pick(guess, torch.tensor(rows.arm)).numpy()
    totals = np.bincount(stratum, weight)
    level = np.bincount(stratum, weight * residual) / totals.clip(1e-12)
    n_units = np.bincount(np.unique(np.c_[stratum, rows.person], axis=0)[:, 0])
    return torch.tensor(np.where(n_units >= _LEAST_UNITS_FOR_A_LEVEL, level, 0)[stratum])
