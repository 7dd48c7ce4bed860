"""The one policy-value estimator: what the experiment says that a plan is worth, a head.

A plan is replayed on each fold of the experiment, by that fold's own out-of-fold scores and at the
plan's own spend. Folds are cut separately because a fold whose training rows were lucky has
unlucky rows itself, and one ranking across folds would favour exactly those.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from shadowprice.allocation.evidence import Evidence
from shadowprice.allocation.frontier import Frontier, Predictions, pick
from shadowprice.allocation.untargeted import Untargeted


class Measure(NamedTuple):
    """A mean a head and its variance, at one spend or along many."""

    mean: Tensor
    variance: Tensor


@dataclass(frozen=True)
class Value:
    """`overspend` is the true cost less the predicted cost."""

    overspend: Measure
    extra_revenue: Measure
    gain_over_untargeted: Measure


class Valuer:
    """`weights`, with mean 1, make the experiment's people resemble an audience."""

    def __init__(self, evidence: Evidence, weights: Tensor | None = None) -> None:
        self.evidence = evidence
        self._weights = torch.ones(len(evidence)).double() if weights is None else weights
        self._person_weights = torch.bincount(evidence.person, self._weights)
        self._has_repeats = len(self._person_weights) < len(evidence)

        scores = evidence.doubly_robust()
        self.extra, self.cost = scores.extra_revenue, scores.cost
        self.overspend = scores.cost - evidence.predictions.cost
        self.untargeted = Untargeted(self.mean(self.extra), self.mean(self.cost))

        ranking = _never_satisfied(evidence.predictions)
        weight = self._weights[:, None]
        weighted = Predictions(ranking.revenue * weight, ranking.cost * weight)
        folds = [(evidence.fold == fold).nonzero()[:, 0] for fold in evidence.fold.unique()]
        self._folds = [(rows, Frontier(weighted[rows])) for rows in folds]

    def mean(self, values: Tensor) -> Tensor:
        return self._weights @ values / len(values)

    def measure(self, terms: Tensor) -> Measure:
        """The mean of one term a row, with a variance that goes by person."""
        mean = self.mean(terms)
        by_person = torch.bincount(self.evidence.person, self._weights * (terms - mean))
        return Measure(mean, by_person.square().sum() / len(terms) ** 2)

    def arms(self, spend: float) -> Tensor:
        """Each experiment row's offer when the plan spends this much a head."""
        arm = torch.empty_like(self.evidence.arm)
        for rows, frontier in self._folds:
            arm[rows] = frontier.arms(int(frontier.cuts(spend * self._weights[rows].sum())))
        return arm

    def at(self, spend: float) -> Value:
        arm = self.arms(spend)
        extra, cost = pick(self.extra, arm), pick(self.cost, arm)
        true_spend = self.mean(cost)
        shares = self.untargeted.shares(true_spend[None])[0]
        # The rival spends what the plan truly spends, so an error in cost moves it along its line.
        surplus = cost - self.cost @ shares
        rival = self.extra @ shares + self.untargeted.slope(float(true_spend)) * surplus
        gain = Measure(self.mean(extra - self.extra @ shares), self.measure(extra - rival).variance)
        revenue = self.measure(extra)
        unseen = self._unseen_variance(self.mean((arm != 0).double()))
        return Value(
            overspend=self.measure(pick(self.overspend, arm)),
            extra_revenue=Measure(revenue.mean, revenue.variance + unseen),
            gain_over_untargeted=Measure(gain.mean, gain.variance + unseen),
        )

    def advantage(self, arm: Tensor, rival: Tensor, slope: float) -> Measure:
        """One plan's revenue less another's at equal true spend; `slope` prices any gap in cost."""
        worth = self.extra - slope * self.cost
        return self.measure(pick(worth, arm) - pick(worth, rival))

    def marginal_return(self, low_spend: float, high_spend: float) -> Measure | None:
        """The curve's slope between two spends; None if the experiment shows no cost between."""
        low, high = self.arms(low_spend), self.arms(high_spend)
        extra, cost = (pick(values, high) - pick(values, low) for values in (self.extra, self.cost))
        price = self.measure(cost)
        if price.mean <= 2 * price.variance.sqrt():
            return None
        slope = self.mean(extra) / price.mean
        unseen = self._unseen_variance(self.mean((low != high).double()))
        return Measure(
            slope, (self.measure(extra - slope * cost).variance + unseen) / price.mean**2
        )

    def trace(self, values: Tensor, spends: Tensor) -> Measure:
        """`measure` of the plan's pick of `values` (rows × offers), at every spend in one pass."""
        person, weighted = self.evidence.person, values * self._weights[:, None]
        total, square, cross = torch.zeros(3, len(spends)).double()
        for rows, frontier in self._folds:
            cuts = frontier.cuts(spends * self._weights[rows].sum())
            sums = frontier.moments(
                weighted[rows], cuts, person[rows] if self._has_repeats else None
            )
            total, square = total + sums[0], square + sums[1]
            person_weight = self._person_weights[person[rows], None]
            if self._has_repeats or self._weights.std() > 0:
                cross = cross + frontier.moments(weighted[rows] * person_weight, cuts)[0]
            else:
                cross = total
        mean = total / len(values)
        spread = square - 2 * mean * cross + mean**2 * self._person_weights.square().sum()
        return Measure(mean, spread.clamp(min=0) / len(values) ** 2)

    def trace_extra_revenue(self, spends: Tensor) -> Measure:
        revenue = self.trace(self.extra, spends)
        is_offer = (torch.arange(self.extra.shape[1]) != 0).double().expand_as(self.extra)
        unseen = self._unseen_variance(self.trace(is_offer, spends).mean)
        return Measure(revenue.mean, revenue.variance + unseen)

    def _unseen_variance(self, share_moved: Tensor) -> Tensor:
        """The variance of one more typical outcome, so that seeing no purchase is not certainty."""
        evidence = self.evidence
        surprise = evidence.revenue - evidence.revenue.median()
        typical = (surprise / evidence.probability).square().sum() / surprise.count_nonzero()
        return typical * (share_moved > 0) / len(evidence) ** 2


def _never_satisfied(predictions: Predictions) -> Predictions:
    """The same order of upgrades, carried on past the last one that looks useful.

    A fold must spend as much as the plan that it stands for, even if its own model would stop.
    """
    revenue, cost = predictions.revenue.double(), predictions.cost.double()
    revenue_range, cost_range = ((x.amax(1) - x.amin(1)).mean() for x in (revenue, cost))
    return Predictions(revenue + 10 * (revenue_range / cost_range).nan_to_num(0, 0) * cost, cost)
