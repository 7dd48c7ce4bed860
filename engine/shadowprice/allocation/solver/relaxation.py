"""The knapsack with more limits than one, where people may be split between offers.

Each limit has a price, and each person takes the offer that is best at those prices. Softening
that choice makes the dual smooth, so Newton's method finds the prices. It is then sharpened step
by step, and people whose choice has become certain leave the problem.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import of_rows

_TEMPERATURES = [0.25, 0.05, 0.01, 2e-3, 4e-4, 1e-4]
_CHUNK_ROWS, _SAMPLE_ROWS = 16_384, 30_000
_CHUNK_CELLS = 2**19
_MOST_PRICE = 1e3
# Prices beyond this come from a limit that could hardly be met, and are a poor start.
_FAR_PRICE = 10
_MOST_STEPS = 60
_MANY_GROUPS = 128
_SURE = 1 - 1e-6
# Those who are surer than this add nothing that matters to the Hessian.
_LEAST_DOUBT = 1e-3
_ESTIMATING_TEMPERATURE = 0.01


@dataclass(frozen=True)
class Limits:
    """Limit k adds `per_person[k]` and `per_cost[k]` × cost, by offer, over its `member` groups.

    The sum may not pass `bound[k]`; a floor has all its signs turned. An exact limit must be met.
    """

    member: Tensor
    per_person: Tensor
    per_cost: Tensor
    bound: Tensor
    is_exact: Tensor


@dataclass(frozen=True)
class Problem:
    """`revenue` and `cost` are offers × people. Revenue is −∞ for an offer that is not allowed.

    With `bundles`, choices × offers, each person chooses one bundle of offers. Revenue, shares and
    plans then go by bundle, while costs and limits still go by offer.
    """

    revenue: Tensor
    cost: Tensor
    group: Tensor
    weight: Tensor
    limits: Limits
    bundles: Tensor | None = None

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, rows: Tensor | slice) -> "Problem":
        revenue, cost, group, weight = (
            x[..., rows] if isinstance(rows, slice) else of_rows(x, rows)
            for x in (self.revenue, self.cost, self.group, self.weight)
        )
        return Problem(revenue, cost, group, weight, self.limits, self.bundles)

    def bounded(self, bound: Tensor) -> "Problem":
        return replace(self, limits=replace(self.limits, bound=bound))

    def compact(self) -> "Problem":
        """Without the groups that hold nobody. With many rules, they are most of the work."""
        if self.limits.member.shape[1] < _MANY_GROUPS:
            return self
        used, group = self.group.unique(return_inverse=True)
        limits = replace(self.limits, member=self.limits.member[:, used])
        return replace(self, group=group, limits=limits)

    def surplus(self, prices: Tensor) -> Tensor:
        limits, group = self.limits, self.group.expand_as(self.cost)
        for_person, for_cost = (
            ((x.T * prices) @ limits.member).gather(1, group)
            for x in (limits.per_person, limits.per_cost)
        )
        if self.bundles is None:
            return (self.revenue - for_person).addcmul_(for_cost, self.cost, value=-1)
        return self.revenue - self.bundles @ for_person.addcmul_(for_cost, self.cost)

    def by_choice(self, values: Tensor) -> Tensor:
        """From ... × offers × people."""
        return values if self.bundles is None else self.bundles @ values

    def by_offer(self, shares: Tensor) -> Tensor:
        return shares if self.bundles is None else self.bundles.T @ shares

    def usage(self, shares: Tensor) -> Tensor:
        limits, people = self.limits, self.by_offer(shares) * self.weight
        both = torch.cat([people, people * self.cost])
        by_group = both.new_zeros(len(both), limits.member.shape[1])
        by_group.scatter_add_(1, self.group.expand_as(both), both)
        return (
            torch.cat([limits.per_person, limits.per_cost], 1) * (limits.member @ by_group.T)
        ).sum(1)

    @cached_property
    def units(self) -> tuple[float, Tensor]:
        """A typical person's range of revenue, and their typical use of each limit."""
        sample = self[:: len(self) // _SAMPLE_ROWS + 1]
        spread = sample.revenue.amax(0) - sample.revenue.nan_to_num(neginf=math.inf).amin(0)
        cost = float(sample.cost.abs().amax(0).mean()) or 1.0
        return float(spread.mean()) or 1.0, torch.where(self.limits.per_cost.any(1), cost, 1.0)


class Relaxed(NamedTuple):
    """`shares` is offers × people. `excess` is the worst overrun of a limit, in typical people."""

    shares: Tensor
    prices: Tensor
    excess: float


def relax(problem: Problem, near: Tensor | None = None) -> Relaxed:
    """Limits that cannot be met are overrun by as little as can be.

    The prices of a like problem, which lie `near` these, save the first steps.
    """
    if (stride := len(problem) // _SAMPLE_ROWS) > 1:
        sample = problem[::stride]
        near = relax(replace(sample, weight=sample.weight * stride), near).prices
    prices, temperatures = torch.zeros_like(problem.limits.bound), _TEMPERATURES
    revenue_unit, units = problem.units
    if near is not None and (near.abs() * units / revenue_unit).max() < _FAR_PRICE:
        prices, temperatures = near, _TEMPERATURES[2:]
    shares = torch.empty_like(problem.revenue)
    rest, rows = problem, torch.arange(len(problem))
    for temperature in temperatures:
        rest = rest.compact()
        prices = _newton(rest, prices, temperature, revenue_unit, units)
        soft = (rest.surplus(prices) / (temperature * revenue_unit)).softmax(0)
        is_open = soft.amax(0) < _SURE
        shares[:, rows] = soft = torch.where(is_open, soft, soft.round())
        if not is_open.any():
            break
        still_open = is_open.nonzero()[:, 0]
        rest = rest[still_open].bounded(rest.limits.bound - rest.usage(soft * ~is_open))
        rows = rows[still_open]
    excess = (problem.usage(shares) - problem.limits.bound) / units
    return Relaxed(shares, prices, float(excess.max()))


def estimate_revenue(problem: Problem, prices: Tensor, revenue_unit: float) -> float:
    """Quickly, from the `prices` of a like problem. Its small bias is alike for like problems."""
    prices = _newton(problem, prices, _ESTIMATING_TEMPERATURE, revenue_unit, problem.units[1])
    shares = (problem.surplus(prices) / (_ESTIMATING_TEMPERATURE * revenue_unit)).softmax(0)
    return float((shares * problem.revenue.nan_to_num(neginf=0)).sum(0) @ problem.weight)


def _newton(
    problem: Problem, prices: Tensor, temperature: float, revenue_unit: float, units: Tensor
) -> Tensor:
    """Minimise the softened dual within a trust region, in units where typical numbers are 1."""
    scale = (revenue_unit / units).double().numpy()

    def dual(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        value, slope, curvature = _dual(
            problem, torch.tensor(point * scale), temperature * revenue_unit
        )
        return (
            value / revenue_unit,
            slope * scale / revenue_unit,
            curvature * np.outer(scale, scale) / revenue_unit,
        )

    least = -_MOST_PRICE * problem.limits.is_exact.numpy()
    # Another problem's prices may lie beyond this one's bounds.
    point = (prices.numpy() / scale).clip(least, _MOST_PRICE)
    value, slope, curvature = dual(point)
    radius = 4 * temperature
    for _ in range(_MOST_STEPS):
        is_held = np.where(slope > 0, point <= least + 1e-12, point >= _MOST_PRICE - 1e-9)
        steepness = np.abs(slope) * ~is_held
        if (steepness <= 1e-3 * (1 + temperature * curvature.diagonal())).all() or radius < 1e-10:
            break
        ridge = (1e-3 * steepness + 1e-4) / radius + 1e-9 * curvature.diagonal().max()
        free = np.flatnonzero(~is_held)
        root = np.linalg.cholesky((curvature + np.diag(ridge))[np.ix_(free, free)])
        box = (
            np.maximum(least - point, -radius)[free],
            np.minimum(_MOST_PRICE - point, radius)[free],
        )
        step = np.zeros_like(point)
        step[free] = scipy.optimize.lsq_linear(
            root.T, -np.linalg.solve(root, slope[free]), box, method="bvls"
        ).x
        proposal = dual(point + step)
        length = np.abs(step).max()
        promised = slope @ step + step @ curvature @ step / 2
        if proposal[0] - value <= 0.1 * promised:
            if proposal[0] - value < 0.6 * promised:
                radius = max(radius, 3 * length)
            point = point + step
            value, slope, curvature = proposal
        else:
            radius = length / 4
    return torch.tensor(point * scale)


def _dual(
    problem: Problem, prices: Tensor, temperature: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """Its value, gradient and Hessian."""
    value, slope = prices @ problem.limits.bound, problem.limits.bound.clone()
    variance = prices.new_zeros(len(prices), len(prices))
    size = min(_CHUNK_ROWS, _CHUNK_CELLS // len(problem.revenue))
    for start in range(0, len(problem), size):
        part = problem[start : start + size]
        surplus = part.surplus(prices)
        best = surplus.amax(0)
        # The floor keeps exp away from its slow path.
        shares = surplus.sub_(best).div_(temperature).clamp_(min=-50).exp_()
        total = shares.sum(0)
        value = value + part.weight @ (best + temperature * total.log())
        slope -= part.usage(shares.div_(total))
        torn = (total > 1 + _LEAST_DOUBT).nonzero()[:, 0]
        variance += _variance_of_usage(part[torn], of_rows(shares, torn))
    return float(value), slope.numpy(), (variance / temperature).numpy()


def _variance_of_usage(problem: Problem, shares: Tensor) -> Tensor:
    """Limits × limits, summed over people who each draw an offer by their `shares`."""
    limits = problem.limits
    use = torch.addcmul(limits.per_person[..., None], limits.per_cost[..., None], problem.cost)
    use, given = problem.by_choice(use), problem.by_offer(shares)
    use -= torch.addmm(limits.per_person @ given, limits.per_cost, given * problem.cost)[:, None]
    use *= (shares * problem.weight).sqrt()
    spread = use.mul_(limits.member[:, None, problem.group]).flatten(1)
    return spread @ spread.T
