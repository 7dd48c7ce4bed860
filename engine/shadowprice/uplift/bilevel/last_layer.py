"""The exact hypergradient of a network whose trunk is held fixed."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from shadowprice.uplift.core.networks import Output
from shadowprice.uplift.core.outcomes import Rows


def score_curvature(
    output: Output, rows: Rows, row_weights: Tensor, teacher_weights: Tensor
) -> Tensor:
    """The lower loss's second derivative in every score."""
    means = rows.factual(rows.units.means(output.scores))
    own = torch.stack([link.curvature(means[:, o]) for o, link in enumerate(rows.units.links)], 1)
    index = rows.arm.expand(*own.shape[:2], 1, -1)
    return teacher_weights.scatter_add(
        2, index, (own * rows.weight * row_weights[:, None])[:, :, None]
    )


@torch.no_grad()
def last_layer_response(
    lower: Output, curvature: Tensor, upper: Output, upper_slope: Tensor, damping: float
) -> tuple[Tensor, Tensor]:
    """Solve H v = g exactly for the last layer, and return v's effect on the scores, and ‖v‖.

    H is the lower loss's Hessian, from its `curvature` in each score, and g the decision loss's
    gradient, from its slope in each score. The hypergradient is then minus the gradient, in the
    gates, of (the lower loss's slope in the scores) · (this response).
    """
    hidden, upper_hidden = (
        pad(x.hidden.to(curvature), (0, 0, 0, 1), value=1) for x in (lower, upper)
    )
    gradient = _centre_transposed(upper, upper_slope[:, :, :, None]).flatten(1, 3) @ upper_hidden.mT
    hessian = _hessian(lower, curvature, hidden)
    hessian.diagonal(dim1=2, dim2=3).add_(damping)
    factor = torch.linalg.cholesky_ex(hessian).L
    solve = torch.linalg.solve_triangular
    halfway = solve(factor, gradient.view(*hessian.shape[:3], 1), upper=False)
    solution = solve(factor.mT, halfway, upper=True).reshape(gradient.shape)
    response = lower.centre((solution @ hidden).view_as(curvature))
    return response.nan_to_num(0, 0, 0), solution.flatten(1).norm(dim=1)


def _hessian(lower: Output, curvature: Tensor, hidden: Tensor) -> Tensor:
    """Members × blocks × weights × weights."""
    n_members, n_outcomes, n_arms, _ = curvature.shape
    n_hidden = hidden.shape[1]
    if lower.centring is None:  # Each score's weights are a block of their own.
        weighted = (curvature.flatten(1, 2)[:, :, None] * hidden[:, None]).flatten(1, 2)
        return (weighted @ hidden.mT).unflatten(1, (-1, n_hidden))
    # Centring mixes the offers, so each row's curvature becomes a matrix over them.
    coupled = curvature[:, :, :, None] * torch.eye(n_arms, device=hidden.device)[..., None]
    coupled = _centre_transposed(lower, _centre_transposed(lower, coupled).transpose(2, 3))
    products = (hidden[:, :, None] * hidden[:, None]).flatten(1, 2)
    hessian = coupled.flatten(1, 3) @ products.mT
    hessian = hessian.view(n_members, n_outcomes, n_arms, n_arms, n_hidden, n_hidden)
    return hessian.transpose(3, 4).reshape(n_members, n_outcomes, n_arms * n_hidden, -1)


def _centre_transposed(output: Output, values: Tensor) -> Tensor:
    """The transpose of `Output.centre`, on values with one more axis before the rows."""
    if output.centring is None:
        return values
    return values - output.centring.exp()[:, None, :, None] * values.sum(2, keepdim=True)
