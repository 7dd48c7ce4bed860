"""The experiment's rows, each scored by a model that never saw it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.data.checks.assignment import MIN_ARM_ROWS


@dataclass(frozen=True)
class Evidence:
    """One person's rows share a `fold`, and were scored by the model that left that fold out.

    `without_log` holds the scores that the same method gave from the experiment alone,
    `shut_gates` those with no Bridge, and `others` any other outcomes, rows × columns.
    `stratum_level` is how far the row's stratum lies above the predictions. `instability` is the
    share of the row's fold's scores that is noise. Predictions that were not calibrated on these
    rows only rank them, and a `guess` at each offer's revenue removes the noise in their place.
    """

    predictions: Predictions
    features: Tensor
    arm: Tensor
    revenue: Tensor
    cost: Tensor
    probability: Tensor
    person: Tensor
    fold: Tensor
    without_log: Predictions | None = None
    others: Tensor | None = None
    stratum_level: Tensor | None = None
    instability: Tensor | None = None
    shut_gates: Predictions | None = None
    guess: Tensor | None = None

    @property
    def residuals(self) -> Tensor:
        """Each row's revenue beyond what the model foresees: the noise of an experiment."""
        return self.revenue - pick(self._guessed_revenue, self.arm)

    @property
    def _guessed_revenue(self) -> Tensor:
        return self.predictions.revenue if self.guess is None else self.guess

    @property
    def counts(self) -> Tensor:
        """How many rows tell of each offer."""
        told = self.arm[self.probability.isfinite()]
        return told.bincount(minlength=self.predictions.cost.shape[1])

    @property
    def is_thin(self) -> Tensor:
        """Which offers have too few rows to be measured."""
        return self.counts < MIN_ARM_ROWS

    def __len__(self) -> int:
        return len(self.arm)

    def doubly_robust(self) -> Predictions:
        """Unbiased scores of every offer for every row; the predictions only remove noise."""
        revenue = self._guessed_revenue
        if self.stratum_level is not None:
            revenue = revenue + self.stratum_level[:, None]
        return self._scores(Predictions(revenue, self.predictions.cost))

    def inverse_weighted(self) -> Predictions:
        """The scores behind the paper's EOM: the outcome over its probability, on the row's arm."""
        nothing = torch.zeros_like(self.predictions.revenue)
        return self._scores(Predictions(nothing, nothing))

    def _scores(self, guess: Predictions) -> Predictions:
        return Predictions(
            doubly_robust(guess.revenue.double(), self.revenue, self.arm, self.probability),
            doubly_robust(guess.cost.double(), self.cost, self.arm, self.probability),
        )


def doubly_robust(
    guess: Tensor, observed: Tensor, arm: Tensor, probability: Tensor, offer_axis: int = -1
) -> Tensor:
    """The guess for every offer, with each row's own corrected by its inverse-weighted error.

    `guess` ends in rows × offers, or with `offer_axis` -2, in offers × rows.
    """
    observed = observed.unsqueeze(offer_axis)
    own = arm.unsqueeze(offer_axis).expand_as(observed)
    correction = (observed - guess.gather(offer_axis, own)) / probability.unsqueeze(offer_axis)
    return guess.scatter_add(offer_axis, own, correction)
