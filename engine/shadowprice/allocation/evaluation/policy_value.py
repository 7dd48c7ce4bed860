"""The one policy-value estimator: what the experiment says a plan is worth per customer.

A plan is replayed on each fold of the experiment, by that fold's own out-of-fold scores and at the
plan's own spend. Folds are cut separately because a fold whose training rows were lucky has
unlucky rows itself, and one ranking across folds would favour exactly those.

Every sampling variance comes from `measure`, or from `trace`, which is `measure` at many spends.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from shadowprice.allocation.evaluation.cost_errors import CostErrors
from shadowprice.allocation.evaluation.evidence import Evidence, doubly_robust
from shadowprice.allocation.evaluation.measure import Measure
from shadowprice.allocation.evaluation.untargeted import Untargeted
from shadowprice.allocation.evaluation.widening import critical_values
from shadowprice.allocation.solver.frontier import Frontier, Predictions, pick


@dataclass(frozen=True)
class PolicyValue:
    """Per customer, at one spend or along many.

    `overspend` is the true cost less the predicted cost, and `untargeted` the extra revenue of the
    best untargeted plan. A curve may leave out the gain over that plan, which it does not show.
    """

    overspend: Measure
    extra_revenue: Measure
    untargeted: Tensor
    gain_over_untargeted: Measure | None

    @classmethod
    def stacked(cls, values: Sequence["PolicyValue"]) -> "PolicyValue":
        gains = [x.gain_over_untargeted for x in values if x.gain_over_untargeted is not None]
        return cls(
            Measure.stacked(x.overspend for x in values),
            Measure.stacked(x.extra_revenue for x in values),
            torch.stack([x.untargeted for x in values]),
            Measure.stacked(gains),
        )


def under(values: Tensor, plan: Tensor) -> Tensor:
    """Each row's value under a plan, which gives it either one offer or a share of each."""
    return pick(values, plan) if plan.dim() == 1 else (values * plan).sum(1)


class PolicyValueEstimator:
    """`weights`, with mean 1, make the experiment's people resemble an audience."""

    def __init__(self, evidence: Evidence, weights: Tensor | None = None) -> None:
        self.evidence = evidence
        self.weights = torch.ones(len(evidence)).double() if weights is None else weights
        self._person_weights = torch.bincount(evidence.person, self.weights)
        self.critical = critical_values(evidence, self.weights)
        # Two models differ mostly by their noise, however stable each of them is.
        self.critical_between_models = critical_values(evidence, self.weights, instability=1)
        self._has_repeats = len(self._person_weights) < len(evidence)

        scores = evidence.doubly_robust()
        self.extra, self.cost = scores.extra_revenue, scores.cost
        self.overspend = scores.cost - evidence.predictions.cost
        self.cost_errors = CostErrors(evidence, self.overspend)
        self._is_offer = (torch.arange(self.extra.shape[1]) != 0).double().expand_as(self.extra)
        self.untargeted = Untargeted(self.mean(self.extra), self.mean(self.cost))

        ranking = _extended_ranking(evidence.predictions)
        weight = self.weights[:, None]
        weighted = Predictions(ranking.revenue * weight, ranking.cost * weight)
        folds = [(evidence.fold == fold).nonzero()[:, 0] for fold in evidence.fold.unique()]
        self._folds = [(rows, Frontier(weighted[rows])) for rows in folds]

    def mean(self, values: Tensor) -> Tensor:
        return self.weights @ values / len(values)

    def measure(self, terms: Tensor) -> Measure:
        """The mean of one term a row, with a variance that goes by person."""
        mean = self.mean(terms)
        by_person = torch.bincount(self.evidence.person, self.weights * (terms - mean))
        return Measure(mean, by_person.square().sum() / len(terms) ** 2, self.critical)

    def trace(self, values: Tensor, spends: Tensor) -> Measure:
        """`measure` of the plan's pick of `values` (rows × offers), at every spend in one pass."""
        person = self.evidence.person
        weighted = values * self.weights[:, None]
        total, square, cross = torch.zeros(3, len(spends)).double()
        for rows, frontier in self._folds:
            cuts = frontier.cuts(spends * self.weights[rows].sum())
            sums = frontier.moments(
                weighted[rows], cuts, person[rows] if self._has_repeats else None
            )
            total, square = total + sums[0], square + sums[1]
            person_weight = self._person_weights[person[rows], None]
            if self._has_repeats or self.weights.std() > 0:
                cross = cross + frontier.moments(weighted[rows] * person_weight, cuts)[0]
            else:
                cross = total
        mean = total / len(values)
        spread = square - 2 * mean * cross + mean**2 * self._person_weights.square().sum()
        return Measure(mean, spread.clamp(min=0) / len(values) ** 2, self.critical)

    def arms(self, spend: float) -> Tensor:
        """Each experiment row's offer when the plan spends this much per customer."""
        arm = torch.empty_like(self.evidence.arm)
        for rows, frontier in self._folds:
            arm[rows] = frontier.arms(int(frontier.cuts(spend * self.weights[rows].sum())))
        return arm

    def value(
        self, plan: Tensor, untargeted: Callable[[float], tuple[Tensor, float]]
    ) -> PolicyValue:
        """`untargeted` gives the baseline's shares of each offer and its slope, at a spend."""
        extra, cost = under(self.extra, plan), under(self.cost, plan)
        shares, slope = untargeted(float(self.mean(cost)))
        baseline, baseline_cost = ((x * shares).sum(1) for x in (self.extra, self.cost))
        # The baseline spends what the plan truly does, so an error in cost moves it along its line.
        variance = self.measure(extra - baseline - slope * (cost - baseline_cost)).variance
        revenue = self.measure(extra)
        unseen = self._unseen_variance(self.mean(under(self._is_offer, plan)))
        return PolicyValue(
            overspend=self.measure_overspend(plan),
            extra_revenue=Measure(revenue.mean, revenue.variance + unseen, self.critical),
            untargeted=self.mean(baseline),
            gain_over_untargeted=Measure(
                self.mean(extra - baseline), variance + unseen, self.critical
            ),
        )

    def measure_overspend(self, plan: Tensor, always_widen: bool = False) -> Measure:
        """A run of 0.2.0 keeps the interval that it had, unless told otherwise."""
        found = self.measure(under(self.overspend, plan))
        if self.evidence.instability is None and not always_widen:
            return found
        return self.cost_errors.widened(found, lambda values: self.mean(under(values, plan)))

    def trace_overspend(self, spends: Tensor) -> Measure:
        found = self.trace(self.overspend, spends)
        if self.evidence.instability is None:
            return found
        return self.cost_errors.widened(found, lambda values: self.trace(values, spends).mean)

    def advantage(self, plan: Tensor, baseline: Tensor, slope: float) -> Measure:
        """One plan's revenue less another's at equal true spend; `slope` prices any gap in cost."""
        worth = self.extra - slope * self.cost
        found = self.measure(under(worth, plan) - under(worth, baseline))
        return found._replace(critical=self.critical_between_models)

    def marginal_return(self, low: Tensor, high: Tensor) -> Measure | None:
        """The slope between two plans; None if the experiment shows no cost between them."""
        return self.ratio(*(under(x, high) - under(x, low) for x in (self.extra, self.cost)))

    def ratio(self, extra: Tensor, cost: Tensor) -> Measure | None:
        """Revenue for cost, from one term of each a row; None if the cost may be nothing."""
        price = self.measure(cost)
        if price.mean <= 2 * price.variance.sqrt():
            return None
        slope = self.mean(extra) / price.mean
        variance = self.measure(extra - slope * cost).variance + self._unseen_variance(price.mean)
        return Measure(slope, variance / price.mean**2, self.critical)

    def error_correlation(self, plan: Tensor) -> float:
        """Between a plan's errors in revenue and in spend: a sale often brings its discount."""
        extra, over = under(self.extra, plan), under(self.overspend, plan)
        a, b, both = (self.measure(x).variance for x in (extra, over, extra + over))
        product = a * self.measure_overspend(plan).variance
        return float((both - a - b) / (2 * product.sqrt())) if product > 0 else 0.0

    def other_outcome(self, observed: Tensor, plan: Tensor) -> Measure:
        """What the plan adds to another outcome of the experiment."""
        evidence = self.evidence
        n_offers = self.extra.shape[1]
        means = torch.bincount(evidence.arm, observed, n_offers) / evidence.arm.bincount()
        scores = doubly_robust(
            means.expand_as(self.extra), observed, evidence.arm, evidence.probability
        )
        found = self.measure(under(scores - scores[:, :1], plan))
        unseen = self._unseen_variance(self.mean(under(self._is_offer, plan)), observed)
        return Measure(found.mean, found.variance + unseen, self.critical)

    def trace_extra_revenue(self, spends: Tensor) -> Measure:
        revenue = self.trace(self.extra, spends)
        unseen = self._unseen_variance(self.trace(self._is_offer, spends).mean)
        return Measure(revenue.mean, revenue.variance + unseen, self.critical)

    def _unseen_variance(self, share_moved: Tensor, outcome: Tensor | None = None) -> Tensor:
        """The variance of one more typical outcome, so that seeing no purchase is not certainty."""
        evidence = self.evidence
        outcome = evidence.revenue if outcome is None else outcome
        surprise = outcome - outcome.median()
        n_surprises = surprise.count_nonzero().clamp(min=1)
        typical = (surprise / evidence.probability).square().sum() / n_surprises
        return typical * (share_moved > 0) / len(evidence) ** 2


def _extended_ranking(predictions: Predictions) -> Predictions:
    """The same order of upgrades, carried on past the last one that looks useful.

    A fold must spend as much as the plan that it stands for, even if its own model would stop.
    """
    revenue, cost = predictions.revenue.double(), predictions.cost.double()
    revenue_range, cost_range = ((x.amax(1) - x.amin(1)).mean() for x in (revenue, cost))
    return Predictions(revenue + 10 * (revenue_range / cost_range).nan_to_num(0, 0) * cost, cost)
