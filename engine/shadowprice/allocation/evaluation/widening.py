"""The critical values that an experiment's design and its cross-fitting call for.

A fold's plan is learnt from the other folds, so the folds' errors are correlated. To first order,
the noise that a plan learns makes the estimate a U-statistic over pairs of folds, whose variance is
twice what the usual formula gives. Only the part of a plan that is linear in that noise counts.
For a cut at the normal quantile z that treats a share q, that is φ(z)² / q of the variance of its
extra revenue, and φ(z)² / (q (1 − q)) of that of its gain over a random list. The largest values
over all budgets are used, times the share of the scores that is noise.
"""

import math

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.interval import CriticalValues

_LINEAR_SHARE, _PAIRED_LINEAR_SHARE = 0.405, 2 / math.pi
# A run of 0.2.0 did not record its instability, and keeps the intervals that it had.
_UNRECORDED = CriticalValues(1.15, 1.25)


def critical_values(
    evidence: Evidence, weights: Tensor, instability: float | None = None
) -> CriticalValues:
    if evidence.instability is None:
        return _UNRECORDED
    noise = float(evidence.instability.mean()) if instability is None else instability
    return CriticalValues(
        widening=math.sqrt(1 + _LINEAR_SHARE * noise),
        paired_widening=math.sqrt(1 + _PAIRED_LINEAR_SHARE * noise),
        degrees_of_freedom=_degrees_of_freedom(evidence, weights),
    )


def instability_of(revenue: Tensor) -> float:
    """The share of noise in predicted effects, from each fold's model: folds × offers × people.

    Each model leaves out one fold, so this is the jackknife's variance over the whole variance.
    """
    effects = (revenue[:, 1:] - revenue[:, :1]).double()
    effects = effects - effects.mean(2, keepdim=True)
    noise, whole = (len(effects) - 1) * effects.var(0).mean(), effects.square().mean()
    return float(noise / whole) if noise < whole else 1.0


def _degrees_of_freedom(evidence: Evidence, weights: Tensor) -> float:
    """Satterthwaite's, as if each person or cluster had one error. Few or uneven ones give few."""
    squares = torch.bincount(evidence.person, weights / evidence.probability).square()
    effective = float(squares.sum() ** 2 / squares.square().sum())
    return max(2.0, effective - evidence.predictions.cost.shape[1])
