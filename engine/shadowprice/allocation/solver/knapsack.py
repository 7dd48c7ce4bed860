"""The plan for a whole audience, from the frontiers of its pieces.

The pieces may be in memory, on disk or on other machines. Only their summaries meet: a search
over the sum of those finds the one shadow price, and with it each piece's part of the budget.
"""

from collections.abc import Iterator
from functools import cached_property, partial, reduce
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import Predictions, pick, returns_of, with_rounding
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.plan import Plan, PredictedTotals, require_finite
from shadowprice.allocation.solver.workers import Workers
from shadowprice.errors import InputError

_NEXT_IN_LINE, _LEAST_NEXT_IN_A_PIECE = 4_096, 64


class Knapsack:
    """`pieces` are the handles that `workers` gave for each `SolvedPiece`."""

    def __init__(self, pieces: list[Any], workers: Workers) -> None:
        self.pieces, self.workers = pieces, workers
        summaries = list(workers.map(SolvedPiece.summary, pieces))
        self.sizes = [x.n_people for x in summaries]
        self.cheapest = sum(x.cheapest for x in summaries)
        self.dearest = sum(x.dearest for x in summaries)
        self.mean_extra = torch.stack([x.extra for x in summaries]).sum(0) / len(self)
        self.mean_cost = torch.stack([x.cost for x in summaries]).sum(0) / len(self)

    @classmethod
    def of(cls, predictions: Predictions) -> "Knapsack":
        return cls([SolvedPiece(predictions)], Workers())

    def __len__(self) -> int:
        return sum(self.sizes)

    @cached_property
    def predictions(self) -> Predictions:
        """Everyone's, in memory."""
        return Predictions.joined(self.workers.ask(attrgetter("predictions"), self.pieces))

    def take(self, rows: Tensor) -> Predictions:
        """Those of some ascending rows, for which no others need be in memory."""
        starts = torch.tensor([0, *self.sizes]).cumsum(0)
        shares = rows.tensor_split(torch.searchsorted(rows, starts[1:-1]))
        places = [place for place, own in enumerate(shares) if len(own)]
        pieces, own = [self.pieces[x] for x in places], [shares[x] - starts[x] for x in places]
        return Predictions.joined(self.workers.ask(SolvedPiece.take, pieces, own))

    def totals(self, arm: Tensor) -> PredictedTotals:
        """Of any plan."""
        return PredictedTotals.summed(
            self.workers.ask(SolvedPiece.totals_of, self.pieces, self.split(arm))
        )

    def extra_under(self, arm: Tensor) -> Tensor:
        return torch.cat([*self.workers.ask(SolvedPiece.extra_under, self.pieces, self.split(arm))])

    def split(self, arm: Tensor) -> list[Tensor]:
        """Copies, so that a piece's task carries only its own."""
        return [x.short().clone() for x in arm.split(self.sizes)]

    def plan(self, budget: float, per_customer: bool = False) -> Plan:
        """The plan for a total budget or, with `per_customer`, a budget for each person."""
        require_finite(budget)
        size = len(self) if per_customer else 1
        if with_rounding(budget) < self.cheapest / size:
            unit = " per customer" if per_customer else ""
            raise InputError(
                f"The budget {budget:,.12g} is below the cheapest possible plan, which costs "
                f"{self.cheapest / size:,.12g}{unit}. Give at least that."
            )
        budget = float(budget) * size
        parts = self._parts(torch.tensor([budget], dtype=torch.float64))[:, 0].tolist()
        n_next = max(_NEXT_IN_LINE // len(parts), _LEAST_NEXT_IN_A_PIECE)
        cutoffs = self.workers.ask(partial(SolvedPiece.cutoff, n_next=n_next), self.pieces, parts)
        cuts, prices, by_piece, rows, arms, people = zip(*cutoffs, strict=True)
        totals = PredictedTotals.summed(by_piece)
        in_line = Predictions.joined(people)
        arm = torch.cat(arms)
        final = _spend_remainder(in_line, arm.clone(), budget - float(totals.spend))
        finals = [x.clone() for x in final.split([len(x) for x in rows])]
        offers = partial(self.workers.ask, SolvedPiece.offers, self.pieces, cuts, rows, finals)
        return Plan(budget, max(prices), totals.moved(in_line, arm, final), offers)

    def trace(self, budgets: Tensor) -> tuple[Tensor, PredictedTotals]:
        """The shadow price and the totals at each of the ascending budgets."""
        parts = [x.clone() for x in self._parts(budgets)]
        prices, totals = zip(*self.workers.map(SolvedPiece.trace, self.pieces, parts), strict=True)
        return torch.stack(prices).amax(0), PredictedTotals.summed(totals)

    def _parts(self, budgets: Tensor) -> Tensor:
        """Pieces × budgets. Upgrades that tie at the shadow price are funded in equal shares."""
        if len(self.pieces) == 1:
            return budgets[None]
        # Many budgets at once are searched in more and narrower rounds.
        bits = 8 if len(budgets) == 1 else 4
        last = torch.full((len(budgets), 1), -(2**31))
        for shift in range(32 - bits, -1, -bits):
            keys = (last + (torch.arange(2**bits) << shift)).clamp(max=0)
            fits = reduce(torch.add, self._spends(keys)) <= with_rounding(budgets)[:, None]
            last = keys.gather(1, (fits.sum(1, keepdim=True) - 1).clamp(min=0))
        below, above = torch.stack([*self._spends(torch.cat([last, last + 1], 1))]).unbind(2)
        share = ((budgets - below.sum(0)) / (above - below).sum(0)).nan_to_num(0).clamp(0, 1)
        return below + share * (above - below)

    def _spends(self, keys: Tensor) -> Iterator[Tensor]:
        return self.workers.ask(partial(SolvedPiece.spend_through, keys=keys.int()), self.pieces)


def _spend_remainder(people: Predictions, arm: Tensor, remainder: float) -> Tensor:
    """The next upgrade does not fit, but cheaper moves, on the hull or off it, still may."""
    revenue, cost = people.revenue, people.cost
    rows = torch.arange(len(arm))
    for _ in range(cost.shape[1]):
        price = cost - pick(cost, arm[rows])[:, None]
        fits = (price > 0) & (price <= remainder)
        able = fits.any(1)
        rows, revenue, cost, price, fits = (x[able] for x in (rows, revenue, cost, price, fits))
        ratio, target = (returns_of(revenue.T, cost.T, arm[rows]).T * fits).max(1)
        best = ratio.argsort(descending=True, stable=True)[: int((ratio > 0).sum())]
        paid = pick(price, target)[best].double()
        is_taken = paid.cumsum(0) <= remainder
        if not is_taken.any():
            break
        arm[rows[best[is_taken]]] = target[best[is_taken]]
        remainder -= float(paid[is_taken].sum())
    return arm
