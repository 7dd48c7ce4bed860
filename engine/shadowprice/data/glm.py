"""Generalised linear models with a canonical link and a Gaussian prior, by Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class GlmFit:
    """Each row's weighted `residual` and `curvature`, and the `hessian`, precede the last step."""

    coefficients: Tensor
    residual: Tensor
    curvature: Tensor
    hessian: Tensor


def fit_glm(
    inputs: Tensor,
    outcome: Tensor,
    prior_precision: Tensor,
    *,
    tolerance: float,
    most_steps: int,
    longest_step: float = 1,
    prior_mean: Tensor | None = None,
    start: Tensor | None = None,
    offset: Tensor | float = 0,
    weight: Tensor | float = 1,
    mean_of: Callable[[Tensor], Tensor] = torch.sigmoid,
    variance_of: Callable[[Tensor], Tensor] = lambda mean: mean * (1 - mean),
    estimates_dispersion: bool = False,
) -> GlmFit:
    """The posterior mode; by default, of a logistic regression. `inputs` is coefficients × rows.

    No coefficient moves by more than `longest_step` at once, since a full step can overshoot.
    """
    if prior_mean is None:
        prior_mean = torch.zeros_like(prior_precision)
    coefficients = prior_mean if start is None else start
    for _ in range(most_steps):
        mean = mean_of(coefficients @ inputs + offset)
        residual = weight * (outcome - mean)
        curvature = weight * variance_of(mean)
        if estimates_dispersion:
            dispersion = ((residual * (outcome - mean)).sum() / curvature.sum()).clamp(min=1e-6)
            residual, curvature = residual / dispersion, curvature / dispersion
        hessian = (inputs * curvature) @ inputs.T + prior_precision.diag()
        gradient = inputs @ residual - prior_precision * (coefficients - prior_mean)
        step = torch.linalg.solve(hessian, gradient)
        length = step.abs().max()
        coefficients = coefficients + step / (length / longest_step).clamp(min=1)
        if length < tolerance:
            break
    return GlmFit(coefficients, residual, curvature, hessian)
