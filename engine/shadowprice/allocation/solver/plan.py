"""Who gets which offer, and what that is predicted to add up to."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.errors import InputError


class PredictedTotals(NamedTuple):
    """Sums over people, at one budget or along many: they add up across pieces of an audience.

    `extra` is revenue over the control's, and `counts` has the offers on its last axis.
    """

    spend: Tensor
    extra: Tensor
    extra_squares: Tensor
    counts: Tensor

    @classmethod
    def of(cls, predictions: Predictions, arm: Tensor) -> "PredictedTotals":
        extra = pick(predictions.extra_revenue, arm).double()
        counts = arm.bincount(minlength=predictions.cost.shape[1])
        return cls(pick(predictions.cost, arm).double().sum(), extra.sum(), extra @ extra, counts)

    @classmethod
    def summed(cls, pieces: Iterable["PredictedTotals"]) -> "PredictedTotals":
        return cls(*(torch.stack(parts).sum(0) for parts in zip(*pieces, strict=True)))

    def moved(self, people: Predictions, source: Tensor, target: Tensor) -> "PredictedTotals":
        before, after = PredictedTotals.of(people, source), PredictedTotals.of(people, target)
        return PredictedTotals(
            *(x + (new - old) for x, old, new in zip(self, before, after, strict=True))
        )


@dataclass(frozen=True)
class Plan:
    """The figures are at hand. Each person's offer is worked out on request, piece by piece.

    The solver was given the `allowance`: the budget less what is `held_back`.
    """

    budget: float
    shadow_price: float
    totals: PredictedTotals
    arms: Callable[[], Iterable[Tensor]]
    rule_prices: dict[str, float] = field(default_factory=dict)
    held_back: float = 0.0

    @property
    def allowance(self) -> float:
        return self.budget - self.held_back

    @property
    def spend(self) -> float:
        """The predicted total, which only rounding could take past the budget."""
        return min(float(self.totals.spend), self.budget)

    @cached_property
    def arm(self) -> Tensor:
        return torch.cat([*self.arms()]).long()


def require_finite(budget: float) -> None:
    if not math.isfinite(budget):
        raise InputError(f"The budget is {budget}. Give a finite amount.")
