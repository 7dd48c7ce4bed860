"""Several methods' plans on the same experiment rows, at equal true spend."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.metrics import ranking_metrics
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.solver.frontier import Predictions, pick

_USUAL_SHARES = (0.15, 0.3, 0.5)
_CURVE_POINTS = 21
_SEARCH_POINTS = 401


@dataclass(frozen=True)
class MethodScore:
    """One entry's figures per customer, averaged over the seeds and the budgets.

    The intervals are paired with the reference, and hold for all the entries at once.
    """

    name: str
    extra_revenue: float
    gain_over_reference: Interval
    relative_eom: Interval | None
    aucc: float | None
    qini: float | None
    curve: list[float]


@dataclass(frozen=True)
class League:
    """`standings` are best first. `contenders` are the leader and all it does not clearly beat."""

    reference: str
    budgets: list[float]
    curve_budgets: list[float]
    untargeted_curve: list[float]
    standings: list[MethodScore]
    contenders: list[str]

    @property
    def winner(self) -> str | None:
        return self.contenders[0] if len(self.contenders) == 1 else None


def rank(
    entries: dict[str, list[Evidence]],
    reference: str,
    budgets: list[float] | None = None,
    origin: float | None = 0,
) -> League:
    """`entries` holds one `Evidence` for each seed. All are measured by the reference's scores."""
    common = PolicyValueEstimator(entries[reference][0])
    cheapest, dearest = map(float, common.mean(common.cost).aminmax())
    budgets = budgets or [cheapest + share * (dearest - cheapest) for share in _USUAL_SHARES]
    curve_budgets = np.linspace(cheapest, dearest, _CURVE_POINTS)
    search = torch.linspace(
        cheapest - (dearest - cheapest) / 2, 2 * dearest - cheapest, _SEARCH_POINTS
    ).double()
    robust = Predictions(common.extra, common.cost)
    observed = common.evidence.inverse_weighted()

    def spends_for(estimator: PolicyValueEstimator, cost: Tensor, targets: object) -> Tensor:
        """The predicted spends at which the measured cost meets each target."""
        measured = estimator.trace(cost, search).mean.cummax(0).values
        return torch.tensor(np.interp(np.asarray(targets), measured, search))

    reach = 0.15 * (dearest - cheapest)
    slopes = [
        common.marginal_return(common.arms(x - reach), common.arms(x + reach)) for x in budgets
    ]
    prices = [max(0, float(slope.mean)) if slope else 0 for slope in slopes]

    def row_terms(estimator: PolicyValueEstimator, scores: Predictions) -> Tensor:
        """Each row's revenue at the budgets, with any gap in cost priced in."""
        spends = spends_for(estimator, scores.cost, budgets)
        terms = []
        for spend, budget, price in zip(spends.tolist(), budgets, prices, strict=True):
            arm = estimator.arms(spend)
            terms.append(pick(scores.revenue, arm) - price * (pick(scores.cost, arm) - budget))
        return torch.stack(terms).mean(0)

    value, eom, curves = {}, {}, {}
    for name, seeds in entries.items():
        estimators = [PolicyValueEstimator(evidence) for evidence in seeds]
        value[name], eom[name] = (
            torch.stack([row_terms(v, x) for v in estimators]) for x in (robust, observed)
        )
        traced = [
            v.trace(robust.revenue, spends_for(v, robust.cost, curve_budgets)).mean
            for v in estimators
        ]
        curves[name] = torch.stack(traced).mean(0).tolist()

    critical = common.critical_between_models.at(is_paired=True, comparisons=len(entries) - 1)

    def paired(terms: Tensor, baseline: Tensor, unit: float = 1, offset: float = 0) -> Interval:
        gaps = (terms - baseline) / unit
        by_rows = common.measure(gaps.mean(0))
        by_seeds = gaps.mean(1).var() / len(gaps) if len(gaps) > 1 else 0
        return Interval.around(
            offset + float(by_rows.mean), float(by_rows.variance + by_seeds), critical
        )

    # EOM is a level, so a ratio needs the outcome's own origin. With None there is no ratio.
    base = 0 if origin is None else origin + float(eom[reference].mean())
    order = sorted(entries, key=lambda name: -float(value[name].mean()))
    scores = [
        MethodScore(
            name,
            float(value[name].mean()),
            paired(value[name], value[reference]),
            paired(eom[name], eom[reference], base, 1) if base > 0 else None,
            *_mean_ranking_metrics(entries[name]),
            curves[name],
        )
        for name in order
    ]
    contenders = [
        name for name in order if (paired(value[order[0]], value[name]).low or 0) <= 1e-12
    ]
    untargeted = common.untargeted.shares(torch.tensor(curve_budgets)) @ common.mean(common.extra)
    return League(
        reference, budgets, curve_budgets.tolist(), untargeted.tolist(), scores, contenders
    )


def _mean_ranking_metrics(seeds: list[Evidence]) -> tuple[float | None, float | None]:
    if seeds[0].predictions.cost.shape[1] > 2:
        return None, None
    areas, qinis = zip(*map(ranking_metrics, seeds), strict=True)
    area = None if None in areas else float(np.mean(areas))
    return area, float(np.mean(qinis))
