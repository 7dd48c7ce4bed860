"""The experiment, made to stand for an audience."""

from dataclasses import replace

import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.checks.shift import Shift

MAX_UNCOVERED = 0.1


class ReweightedExperiment:
    """`typical` are the served model's predictions for the experiment's own people."""

    def __init__(self, evidence: Evidence, typical: Predictions, shift: Shift) -> None:
        self.is_covering = shift.uncovered <= MAX_UNCOVERED
        weights = None if shift.weights is None else torch.tensor(shift.weights)
        self.valuer, alone = PolicyValueEstimator(evidence, weights), evidence.without_log
        self.without_log = (
            PolicyValueEstimator(replace(evidence, predictions=alone), weights) if alone else None
        )
        self.typical = PolicyValueEstimator(replace(evidence, predictions=typical), weights)
        self.typical_extra = typical.extra_revenue.double()
        self.typical_means = (
            self.typical.mean(self.typical_extra),
            self.typical.mean(typical.cost.double()),
        )
