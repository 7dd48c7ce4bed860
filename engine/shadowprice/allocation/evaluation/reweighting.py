"""The experiment, made to stand for an audience."""

from dataclasses import replace

import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.evaluation.untargeted import OfferMeans
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.checks.shift import Shift

MAX_UNCOVERED = 0.1


class ReweightedExperiment:
    """`served` are the served model's predictions for the experiment's own people.

    That model saw their rows, so it is no evidence. It only says how an audience differs from them.
    `scale` turns a predicted difference into a real one, since a user's scores may be in any unit.
    """

    def __init__(self, evidence: Evidence, served: Predictions, shift: Shift) -> None:
        weights = None if shift.weights is None else torch.tensor(shift.weights)

        def planning_by(predictions: Predictions) -> PolicyValueEstimator:
            return PolicyValueEstimator(replace(evidence, predictions=predictions), weights)

        self.is_covering = shift.uncovered <= MAX_UNCOVERED and not evidence.is_thin.any()
        self.estimator = PolicyValueEstimator(evidence, weights)
        self.without_log = planning_by(evidence.without_log) if evidence.without_log else None
        self.scale = 1.0 if evidence.guess is None else _calibration_slope(self.estimator)
        self.served = served
        self.served_plans = planning_by(served)
        self.served_extra = served.extra_revenue.double()
        self.served_means = OfferMeans(
            self.estimator.mean(self.served_extra), self.estimator.mean(served.cost.double())
        )


def _calibration_slope(estimator: PolicyValueEstimator) -> float:
    """Of measured on predicted uplift, between people."""
    predicted = estimator.evidence.predictions.extra_revenue.double()
    predicted = predicted - estimator.mean(predicted)
    products, squares = ((predicted * x).sum(1) for x in (estimator.extra, predicted))
    return float((estimator.mean(products) / estimator.mean(squares)).nan_to_num(0).clamp(min=0))
