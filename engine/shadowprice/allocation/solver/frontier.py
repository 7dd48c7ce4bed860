"""The heart of the knapsack solver: the best plan for every budget, in one pass.

Each person starts on their cheapest offer and can climb the upper hull of their offers in
(cost, revenue). Taking everyone's upgrades in order of revenue per unit of cost solves the linear
relaxation at every budget, and the ratio at the cut is the shadow price λ*.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

Amount = TypeVar("Amount", float, Tensor)

# A processor wants chunks that fit its cache, and a GPU enough to keep it busy.
_CHUNK_ROWS = {"cpu": 32_768, "cuda": 2**24}
ROUNDING = 1e-10


@dataclass(frozen=True)
class Predictions:
    """Expected revenue and cost, each people × offers."""

    revenue: Tensor
    cost: Tensor

    def __len__(self) -> int:
        return len(self.revenue)

    @property
    def extra_revenue(self) -> Tensor:
        """Over the control."""
        return self.revenue - self.revenue[:, :1]

    def __getitem__(self, rows: Tensor) -> "Predictions":
        return Predictions(self.revenue.index_select(0, rows), self.cost.index_select(0, rows))

    def to(self, device: torch.device) -> "Predictions":
        return Predictions(self.revenue.to(device), self.cost.to(device))

    @classmethod
    def joined(cls, parts: Iterable["Predictions"]) -> "Predictions":
        return cls(*map(torch.cat, zip(*((x.revenue, x.cost) for x in parts), strict=True)))


def pick(values: Tensor, arm: Tensor) -> Tensor:
    """Each row's value under its own arm."""
    return values.gather(1, arm[:, None])[:, 0]


def of_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`values[..., rows]`, several times faster."""
    return values.gather(-1, rows.expand(*values.shape[:-1], -1))


def with_rounding(budget: Amount) -> Amount:
    """A sum that passes the budget by no more than this still fits."""
    return budget + ROUNDING * abs(budget)


class Frontier:
    """All useful upgrades, best first. A *cut* is a number of upgrades taken.

    Upgrade k moves person `row[k]` from offer `source[k]` to offer `target[k]`, and `spend[k]` is
    the total cost before it. `keys` rise as the ratio of revenue to cost falls.
    """

    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions
        # Tied people are taken in a fixed random order, since files are often sorted.
        device = predictions.cost.device
        rng = torch.Generator(device).manual_seed(0)
        shuffled = torch.randperm(len(predictions), generator=rng, device=device)
        self.start = torch.empty_like(shuffled)
        steps = [
            step for rows in shuffled.split(_CHUNK_ROWS[device.type]) for step in self._climb(rows)
        ]
        row, source, target, ratio, price = map(torch.cat, zip(*steps, strict=True))
        # Positive floats order as their bits do, and torch sorts integers several times faster.
        self.keys, order = (-ratio.view(torch.int32)).sort(stable=True)
        self.row, self.source, self.target, price = (
            values.index_select(0, order) for values in (row, source, target, price)
        )
        self.spend = torch.cat(
            [pick(predictions.cost, self.start).double().sum()[None], price]
        ).cumsum_(0)

    def _climb(self, rows: Tensor) -> list[tuple[Tensor, ...]]:
        """Walk these people's hulls, one upgrade at a time for all who can still gain."""
        # Offers come first, since torch is much quicker across rows than along short ones.
        revenue, cost = (
            of_rows(x.T, rows) for x in (self.predictions.revenue, self.predictions.cost)
        )
        cheapest = revenue.masked_fill(cost > cost.amin(0), -math.inf)
        arm = self.start[rows] = _best((cheapest == cheapest.amax(0)).float())[1]
        ceiling = torch.full_like(rows, torch.finfo(torch.float32).max, dtype=torch.float32)
        steps: list[tuple[Tensor, ...]] = []
        while len(rows):
            ratio, target = _best(returns_of(revenue, cost, arm))
            gains = ratio.nonzero()[:, 0]
            # Rounding must not put a person's second upgrade ahead of their first.
            rows, arm, target, ceiling = (
                x.index_select(0, gains)
                for x in (rows, arm, target, ratio.float().minimum(ceiling))
            )
            revenue, cost = (of_rows(x, gains) for x in (revenue, cost))
            price = pick(cost.T, target).double() - pick(cost.T, arm)
            steps.append((rows, arm.short(), target.short(), ceiling, price))
            arm = target
        return steps

    @property
    def ratio(self) -> Tensor:
        return (-self.keys).view(torch.float32)

    @property
    def cheapest(self) -> float:
        return float(self.spend[0])

    @property
    def dearest(self) -> float:
        """The spend after the last useful upgrade."""
        return float(self.spend[-1])

    def cuts(self, budgets: Tensor) -> Tensor:
        """The number of upgrades that each budget pays for."""
        limits = with_rounding(budgets.to(self.spend))
        return (torch.searchsorted(self.spend, limits, right=True) - 1).clamp(min=0)

    def shadow_prices(self, cuts: Tensor) -> Tensor:
        """The return on the first upgrade left out; 0 once all are taken."""
        if not len(self.keys):
            return torch.zeros_like(cuts, dtype=torch.float32)
        ratio = (-self.keys[cuts.clamp(max=len(self.keys) - 1)]).view(torch.float32)
        return ratio * (cuts < len(self.keys))

    def arms(self, cut: int) -> Tensor:
        moves = (self.target[:cut] - self.source[:cut]).long()
        return self.start.scatter_add(0, self.row[:cut], moves)

    def counts(self, cuts: Tensor) -> Tensor:
        """People on each offer at each of the ascending cuts."""
        n_arms = self.predictions.cost.shape[1]
        stretch = torch.repeat_interleave(cuts.diff(prepend=cuts.new_zeros(1))) * n_arms
        joined, left = (
            torch.bincount(stretch + arm[: len(stretch)], minlength=len(cuts) * n_arms)
            for arm in (self.target, self.source)
        )
        moved = (joined - left).view(-1, n_arms).cumsum(0)
        return torch.bincount(self.start, minlength=n_arms) + moved

    def moments(
        self, values: Tensor, cuts: Tensor, person: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The plan's total of `values` (people × offers) at each cut, and its sum of squares.

        With `person`, one person's rows are added up before they are squared.
        """
        first = pick(values, self.start).double()
        # Upgrade k is kept at k + 1, and all is done in place: new memory is the main cost here.
        before, change = (first.new_zeros(len(self.row) + 1) for _ in range(2))
        flat = values.flatten()
        size = _CHUNK_ROWS[values.device.type]
        for start in range(0, len(self.row), size):
            part = slice(start, start + size)
            own = self.row[part] * values.shape[1]
            before[1:][part], change[1:][part] = (
                flat.index_select(0, own + x[part]) for x in (self.source, self.target)
            )
        change -= before
        if person is not None:
            first = first.new_zeros(int(person.max()) + 1).index_add(0, person, first)
            mover = person[self.row]
            before[1:] = first[mover] + _running_within(mover, change[1:]) - change[1:]
        squares = before.mul_(2).add_(change).mul_(change).cumsum_(0)
        return first.sum() + change.cumsum_(0)[cuts], first.square().sum() + squares[cuts]


def returns_of(revenue: Tensor, cost: Tensor, arm: Tensor) -> Tensor:
    """Revenue per unit of cost for each move to a dearer, better offer, else 0: offers × people."""
    gain, price = ((x - x.gather(0, arm[None])).clamp_(min=0) for x in (revenue, cost))
    return (gain / price).nan_to_num_(nan=0, posinf=0).abs_()


def _best(values: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's maximum and its first place; several times faster than torch's `max`."""
    most = values.amax(0)
    countdown = torch.arange(len(values), 0, -1, dtype=values.dtype, device=values.device)[:, None]
    return most, len(values) - (values - most).sign_().add_(1).mul_(countdown).amax(0).long()


def _running_within(group: Tensor, changes: Tensor) -> Tensor:
    """Running sums that are kept separately for each group."""
    group, order = group.sort(stable=True)
    ordered = changes[order]
    running = ordered.cumsum(0)
    running -= (running - ordered)[torch.searchsorted(group, group)]
    return torch.empty_like(running).index_copy_(0, order, running)
