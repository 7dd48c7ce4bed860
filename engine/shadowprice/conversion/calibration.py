"""Correct the level and the slope of predicted rates, as far as the evidence warrants."""

import numpy as np
import torch
from scipy.special import expit

from shadowprice.data.glm import fit_glm

_CONVERSIONS_FOR_A_SLOPE = 100


def calibrate(logit: np.ndarray, outcome: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    """The slope and shift for sigmoid(slope · logit + shift), by weighted log loss.

    Level and slope are each shrunk toward no change by their own sampling error, which would
    otherwise spoil a model that was right already.
    """
    centre = np.average(logit, weights=weight * expit(logit) * expit(-logit))
    inputs = torch.zeros(2, len(logit), dtype=torch.float64)
    inputs[0] = 1
    if outcome.sum() >= _CONVERSIONS_FOR_A_SLOPE:
        inputs[1] = torch.tensor(logit - centre)
    fit = fit_glm(
        inputs,
        torch.tensor(outcome).double(),
        prior_precision=inputs.new_full((2,), 1e-6),
        offset=torch.tensor(logit),
        weight=torch.tensor(weight / weight.mean()),
        tolerance=1e-6,
        most_steps=50,
    )
    change = fit.coefficients.numpy()
    influence = torch.linalg.solve(fit.hessian, inputs * fit.residual).numpy()
    level, tilt = change * (1 - (influence**2).sum(1) / (change**2 + 1e-12)).clip(0)
    tilt = max(tilt, -1)  # Rates never run against the model's own order.
    return float(1 + tilt), float(level - tilt * centre)
