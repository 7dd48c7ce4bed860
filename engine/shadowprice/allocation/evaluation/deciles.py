"""Predicted against measured uplift, among people with like predictions."""

from dataclasses import dataclass

import torch

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.metrics import fold_ranks
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator


@dataclass(frozen=True)
class Decile:
    """Per customer. Decile 1 has the largest predictions; people who tie stay together."""

    offer: str
    decile: int
    people: int
    predicted: float
    measured: Interval


def deciles_of(estimator: PolicyValueEstimator, labels: list[str]) -> list[Decile]:
    evidence, deciles = estimator.evidence, []
    uplifts = evidence.predictions.extra_revenue
    for arm, label in enumerate(labels[1:], 1):
        tenth = 10 - (5 * fold_ranks(uplifts[:, arm], evidence.fold)).long().clamp(max=9)
        for decile in tenth.unique().tolist():
            is_in = tenth == decile
            if found := estimator.ratio(estimator.extra[:, arm] * is_in, is_in.double()):
                predicted = float(torch.mean(uplifts[is_in, arm].double()))
                deciles.append(Decile(label, decile, int(is_in.sum()), predicted, found.interval()))
    return deciles
