"""The measures that papers report: EOM, AUCC and Qini."""

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator


def eom(estimator: PolicyValueEstimator, budget: float, useful_spends: Tensor) -> float | None:
    """Inverse-weighted revenue per customer, of the dearest plan whose observed cost fits."""
    scores = estimator.evidence.inverse_weighted()
    revenue, cost = (estimator.trace(x, useful_spends).mean for x in (scores.revenue, scores.cost))
    fits = cost <= budget + 1e-9 * abs(budget)
    return float(revenue[fits][-1]) if fits.any() else None


def ranking_metrics(evidence: Evidence) -> tuple[float | None, float]:
    """AUCC and Qini of a two-arm experiment, ranking within each fold."""
    predictions = evidence.predictions
    lift, price = (x[:, 1] - x[:, 0] for x in (predictions.revenue, predictions.cost))
    is_treated = evidence.arm == 1
    weight = 1 / evidence.probability
    by_return = fold_ranks(lift / price.clamp(1e-6), evidence.fold)
    return (
        aucc(by_return, is_treated, evidence.revenue * weight, evidence.cost * weight),
        qini(*by_uplift(evidence, 1)),
    )


def by_uplift(evidence: Evidence, offer: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The arguments of `qini`, for the rows of one offer and of the control."""
    rows = ((evidence.arm == 0) | (evidence.arm == offer)) & evidence.probability.isfinite()
    is_treated, weight = evidence.arm[rows] == offer, 1 / evidence.probability[rows]
    # Weights with mean 1 in each arm leave the usual Qini unchanged under fixed probabilities.
    relative = weight / torch.where(
        is_treated, weight[is_treated].mean(), weight[~is_treated].mean()
    )
    ranks = fold_ranks(evidence.predictions.extra_revenue[rows, offer], evidence.fold[rows])
    return ranks, is_treated, evidence.revenue[rows], relative


def aucc(score: Tensor, is_treated: Tensor, revenue: Tensor, cost: Tensor) -> float | None:
    """Area under extra revenue against extra cost, of outcomes already divided by probability.

    A random order gives about 0.5. It is undefined unless the offer adds both revenue and cost.
    """
    sign = 2 * is_treated.double() - 1
    y, x = _running_by_score(score, sign * revenue, sign * cost)
    return float(torch.trapezoid(y, x) / (x[-1] * y[-1])) if x[-1] > 0 and y[-1] > 0 else None


def qini(score: Tensor, is_treated: Tensor, revenue: Tensor, weight: Tensor) -> float:
    """Area between the Qini curve and its chord, over the number of rows squared."""
    rows, curve = qini_curve(score, is_treated, revenue, weight)
    return float((torch.trapezoid(curve, rows) - curve[-1] * rows[-1] / 2) / rows[-1] ** 2)


def qini_curve(
    score: Tensor, is_treated: Tensor, revenue: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor]:
    """The rows so far, best score first, and what the offer added to the treated among them."""
    treated, control = weight * is_treated, weight * ~is_treated
    n1, n0, s1, s0 = _running_by_score(
        score, treated, control, treated * revenue, control * revenue
    )
    return n1 + n0, s1 - s0 * (n1 / n0).nan_to_num(0, 0)


def _running_by_score(score: Tensor, *columns: Tensor) -> Tensor:
    """Running sums from 0, best score first, with one point after each group of ties."""
    group = torch.unique(-score, return_inverse=True)[1] + 1
    return torch.stack([torch.bincount(group, column.double()).cumsum(0) for column in columns])


def fold_ranks(score: Tensor, fold: Tensor) -> Tensor:
    """From 0 to 2 within each fold. Ties share their middle rank."""
    ranks = torch.empty_like(score)
    for index in fold.unique():
        own = score[fold == index]
        ordered = own.sort().values
        both_ends = torch.searchsorted(ordered, own) + torch.searchsorted(ordered, own, right=True)
        ranks[fold == index] = (both_ends / len(own)).to(ranks)
    return ranks
