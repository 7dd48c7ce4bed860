"""The one knapsack solver: the best plan for every budget, in one pass.

Each person starts on their cheapest offer and can climb the upper hull of their offers in
(cost, revenue). Taking everyone's upgrades in order of revenue per unit of cost solves the linear
relaxation at every budget, and the ratio at the cut is the shadow price λ*.
"""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from shadowprice.errors import InputError

_CHUNK_ROWS = 32_768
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
        return Predictions(self.revenue[rows], self.cost[rows])


@dataclass(frozen=True)
class Plan:
    """Each person's offer. `spend` is the predicted total."""

    arm: Tensor
    budget: float
    spend: float
    shadow_price: float
    rule_prices: dict[str, float] = field(default_factory=dict)


def pick(values: Tensor, arm: Tensor) -> Tensor:
    """Each row's value under its own arm."""
    return values.gather(1, arm[:, None])[:, 0]


def require_finite(budget: float) -> None:
    if not math.isfinite(budget):
        raise InputError(f"The budget is {budget}. Give a finite amount.")


class Frontier:
    """All useful upgrades, best first. A *cut* is a number of upgrades taken.

    Upgrade k moves person `row[k]` from offer `source[k]` to offer `target[k]`, and `spend[k]` is
    the total cost before it.
    """

    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions
        # Tied people are taken in a fixed random order, since files are often sorted.
        shuffled = torch.randperm(len(predictions), generator=torch.Generator().manual_seed(0))
        shuffled = shuffled.to(predictions.cost.device)
        self.start = torch.empty_like(shuffled)
        steps = [step for rows in shuffled.split(_CHUNK_ROWS) for step in self._climb(rows)]
        row, source, target, ratio, price = map(torch.cat, zip(*steps, strict=True))
        # Positive floats order as their bits do, and torch sorts integers several times faster.
        order = torch.argsort(-ratio.view(torch.int32), stable=True)
        self.row, self.source, self.target, self.ratio, price = (
            values.index_select(0, order) for values in (row, source, target, ratio, price)
        )
        self.spend = torch.cat(
            [pick(predictions.cost, self.start).double().sum()[None], price]
        ).cumsum_(0)

    def _climb(self, rows: Tensor) -> list[tuple[Tensor, ...]]:
        """Walk these people's hulls, one upgrade at a time for all who can still gain."""
        # Offers come first, since torch is much quicker across rows than along short ones.
        revenue, cost = (
            x.index_select(0, rows).T.contiguous() for x in vars(self.predictions).values()
        )
        cheapest = revenue.masked_fill(cost > cost.amin(0), -math.inf)
        arm = self.start[rows] = _best((cheapest == cheapest.amax(0)).float())[1]
        ceiling = torch.full_like(rows, torch.finfo(torch.float32).max, dtype=torch.float32)
        steps: list[tuple[Tensor, ...]] = []
        while len(rows):
            ratio, target = _best(_returns(revenue, cost, arm))
            gains = ratio.nonzero()[:, 0]
            # Rounding must not put a person's second upgrade ahead of their first.
            rows, arm, target, ceiling = (
                x.index_select(0, gains)
                for x in (rows, arm, target, ratio.float().minimum(ceiling))
            )
            revenue, cost = (x.gather(1, gains.expand(len(x), -1)) for x in (revenue, cost))
            price = pick(cost.T, target).double() - pick(cost.T, arm)
            steps.append((rows, arm.short(), target.short(), ceiling, price))
            arm = target
        return steps

    @property
    def cheapest(self) -> float:
        return float(self.spend[0])

    @property
    def dearest(self) -> float:
        """The spend after the last useful upgrade."""
        return float(self.spend[-1])

    def cuts(self, budgets: Tensor) -> Tensor:
        """The number of upgrades that each budget pays for."""
        budgets = budgets.to(self.spend)
        limits = budgets + ROUNDING * budgets.abs()
        return (torch.searchsorted(self.spend, limits, right=True) - 1).clamp(min=0)

    def shadow_prices(self, cuts: Tensor) -> Tensor:
        """The return on the first upgrade left out; 0 once all are taken."""
        return torch.nn.functional.pad(self.ratio, (0, 1))[cuts]

    def arms(self, cut: int) -> Tensor:
        order = torch.arange(cut, device=self.row.device)
        last = torch.full_like(self.start, -1).scatter_reduce(0, self.row[:cut], order, "amax")
        arm = self.start.clone()
        arm[last >= 0] = self.target[last[last >= 0]].long()
        return arm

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
        for start in range(0, len(self.row), _CHUNK_ROWS):
            part = slice(start, start + _CHUNK_ROWS)
            own = values.index_select(0, self.row[part])
            before[1:][part], change[1:][part] = (
                pick(own, x[part].long()) for x in (self.source, self.target)
            )
        change -= before
        if person is not None:
            first = first.new_zeros(int(person.max()) + 1).index_add(0, person, first)
            mover = person[self.row]
            before[1:] = first[mover] + _running_within(mover, change[1:]) - change[1:]
        squares = before.mul_(2).add_(change).mul_(change).cumsum_(0)
        return first.sum() + change.cumsum_(0)[cuts], first.square().sum() + squares[cuts]

    def plan(self, budget: float, a_head: bool = False) -> Plan:
        """The plan for a total budget or, with `a_head`, a budget for each person."""
        require_finite(budget)
        size, unit = (len(self.start), " a head") if a_head else (1, "")
        if budget + ROUNDING * abs(budget) < self.cheapest / size:
            raise InputError(
                f"The budget {budget:,.12g} is below the cheapest possible plan, which costs "
                f"{self.cheapest / size:,.12g}{unit}. Give at least that."
            )
        budget = float(budget) * size
        cut = self.cuts(torch.tensor(budget, dtype=torch.float64))
        arm = self.arms(int(cut))
        self._spend_remainder(arm, budget - float(self.spend[cut]))
        spend = float(pick(self.predictions.cost, arm).double().sum())
        return Plan(arm, budget, min(spend, budget), float(self.shadow_prices(cut)))

    def _spend_remainder(self, arm: Tensor, remainder: float) -> None:
        """The next upgrade does not fit, but cheaper moves, on the hull or off it, still may."""
        revenue, cost = self.predictions.revenue, self.predictions.cost
        rows = torch.arange(len(arm), device=arm.device)
        for _ in range(cost.shape[1]):
            price = cost - pick(cost, arm[rows])[:, None]
            fits = (price > 0) & (price <= remainder)
            able = fits.any(1)
            rows, revenue, cost, price, fits = (x[able] for x in (rows, revenue, cost, price, fits))
            ratio, target = (_returns(revenue.T, cost.T, arm[rows]).T * fits).max(1)
            best = ratio.argsort(descending=True, stable=True)[: int((ratio > 0).sum())]
            paid = pick(price, target)[best].double()
            is_taken = paid.cumsum(0) <= remainder
            if not is_taken.any():
                return
            arm[rows[best[is_taken]]] = target[best[is_taken]]
            remainder -= float(paid[is_taken].sum())


def _returns(revenue: Tensor, cost: Tensor, arm: Tensor) -> Tensor:
    """Revenue per unit of cost for each move to a dearer, better offer, else 0: offers × people."""
    gain, price = ((x - x.gather(0, arm[None])).clamp_(min=0) for x in (revenue, cost))
    return (gain / price).nan_to_num_(nan=0, posinf=0).abs_()


def _best(values: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's maximum and its first place; several times faster than torch's `max`."""
    most, countdown = values.amax(0), torch.arange(len(values), 0, -1).to(values)[:, None]
    return most, len(values) - (values - most).sign_().add_(1).mul_(countdown).amax(0).long()


def _running_within(group: Tensor, changes: Tensor) -> Tensor:
    """Running sums that are kept separately for each group."""
    group, order = group.sort(stable=True)
    ordered = changes[order]
    running = ordered.cumsum(0)
    running -= (running - ordered)[torch.searchsorted(group, group)]
    return torch.empty_like(running).index_copy_(0, order, running)
