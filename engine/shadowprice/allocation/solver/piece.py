"""One piece of an audience, solved, and able to answer for any budget at once."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Frontier, Predictions, pick
from shadowprice.allocation.solver.plan import PredictedTotals

_UPGRADES_PER_MARK = 1_024


class PieceSummary(NamedTuple):
    """`extra` and `cost` are each offer's sums."""

    n_people: int
    cheapest: float
    dearest: float
    extra: Tensor
    cost: Tensor


class Cutoff(NamedTuple):
    """Where a budget runs out, and who is next in line: their rows, offers and predictions."""

    cut: int
    shadow_price: float
    totals: PredictedTotals
    rows: Tensor
    arm: Tensor
    next_in_line: Predictions


class SolvedPiece(Frontier):
    """A frontier with running totals at every thousandth upgrade."""

    def __init__(self, predictions: Predictions) -> None:
        super().__init__(predictions)
        marks = torch.arange(0, len(self.spend), _UPGRADES_PER_MARK, device=self.spend.device)
        totals = self._totals(marks)
        self._extra = totals.extra
        self._extra_squares = totals.extra_squares
        self._counts = totals.counts

    def summary(self) -> PieceSummary:
        extra, cost = self.predictions.extra_revenue, self.predictions.cost
        sums = (cost.new_ones(len(x), dtype=torch.float64) @ x.double() for x in (extra, cost))
        return PieceSummary(len(cost), self.cheapest, self.dearest, *sums)

    def spend_through(self, keys: Tensor) -> Tensor:
        """The spend with every upgrade up to each key: the summary that pieces merge by adding."""
        return self.spend[torch.searchsorted(self.keys, keys, right=True)]

    def cutoff(self, budget: float, n_next: int) -> Cutoff:
        cut = self.cuts(torch.tensor(budget, dtype=torch.float64))
        end = int(cut)
        mark = end // _UPGRADES_PER_MARK
        marked = mark * _UPGRADES_PER_MARK
        totals = PredictedTotals(
            self.spend[marked], self._extra[mark], self._extra_squares[mark], self._counts[mark]
        )
        row, source, target = (x[marked:end].long() for x in (self.row, self.source, self.target))
        rows, firsts = map(torch.from_numpy, np.unique(self.row[end:][:n_next], return_index=True))
        return Cutoff(
            cut=end,
            shadow_price=float(self.shadow_prices(cut)),
            totals=totals.moved(self.predictions[row], source, target),
            rows=rows,
            arm=self.source[end + firsts].long(),
            next_in_line=self.predictions[rows],
        )

    def trace(self, budgets: Tensor) -> tuple[Tensor, PredictedTotals]:
        """The shadow price and the totals at each of the ascending budgets."""
        cuts = self.cuts(budgets).cummax(0).values
        return self.shadow_prices(cuts), self._totals(cuts)

    def offers(self, cut: int, rows: Tensor, arm: Tensor) -> Tensor:
        """Everyone's offer at a cut, but for these `rows`, who get `arm`."""
        return self.arms(cut).index_put_((rows,), arm).short()

    def take(self, rows: Tensor) -> Predictions:
        return self.predictions[rows]

    def totals_of(self, arm: Tensor) -> PredictedTotals:
        return PredictedTotals.of(self.predictions, arm.long())

    def extra_under(self, arm: Tensor) -> Tensor:
        return pick(self.predictions.extra_revenue, arm.long())

    def on_cpu(self) -> "SolvedPiece":
        return copy.copy(self)  # By way of the state below.

    def _totals(self, cuts: Tensor) -> PredictedTotals:
        extra = self.moments(self.predictions.extra_revenue, cuts)
        return PredictedTotals(self.spend[cuts], *extra, self.counts(cuts))

    def __getstate__(self) -> dict[str, Any]:
        """NumPy arrays, which come back from a file or a cluster's store without a copy."""
        tensors = vars(self) | vars(self.predictions)
        return {name: x.numpy(force=True) for name, x in tensors.items() if name != "predictions"}

    def __setstate__(self, arrays: dict[str, Any]) -> None:
        tensors = {name: torch.from_numpy(x) for name, x in arrays.items()}
        self.predictions = Predictions(tensors.pop("revenue"), tensors.pop("cost"))
        vars(self).update(tensors)
