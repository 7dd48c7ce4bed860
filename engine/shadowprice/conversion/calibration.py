"""Correct the level and the slope of predicted rates, as far as the evidence warrants."""

import numpy as np
from scipy.special import expit

_CONVERSIONS_FOR_A_SLOPE = 100


def calibrate(logit: np.ndarray, outcome: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The slope and shift for sigmoid(slope · logit + shift), by weighted log loss.

    Level and slope are each shrunk toward no change by their own sampling error, which would
    otherwise spoil a model that was right already.
    """
    centre = np.average(logit, weights=weight * expit(logit) * expit(-logit))
    has_slope = outcome.sum() >= _CONVERSIONS_FOR_A_SLOPE
    inputs = np.c_[np.ones(len(logit)), (logit - centre) * has_slope]
    weight, change = weight / weight.mean(), np.zeros(2)
    for _ in range(50):
        rate = expit(logit + inputs @ change)
        curvature = (inputs.T * weight * rate * (1 - rate)) @ inputs + 1e-6 * np.eye(2)
        step = np.linalg.solve(curvature, inputs.T @ (weight * (outcome - rate)))
        change += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    influence = np.linalg.solve(curvature, inputs.T * weight * (outcome - rate))
    level, tilt = change * (1 - (influence**2).sum(1) / (change**2 + 1e-12)).clip(0)
    tilt = max(tilt, -1)  # Rates never run against the model's own order.
    return float(1 + tilt), float(level - tilt * centre)
