"""Limits for more people than memory holds.

A sample gives the prices nearly. At those, nearly everyone's choice is clear, and is fixed as they
stream past. Only the people who are closest to another choice are solved exactly, with what is left
of each limit. If that moves the prices enough to matter, it is all done again from the new ones.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from shadowprice.allocation.solver.relaxation import Problem, relax
from shadowprice.allocation.solver.rounding import as_shares, round_at_random, solve

_CHUNK_ROWS, _CHUNK_CELLS = 2**17, 2**21
_MOST_ROUNDS = 4
_TEMPERATURE, _TOLERANCE = 1e-4, 1e-4


@dataclass(frozen=True)
class StreamedProblem:
    """`part` gives the problem of some ascending rows, with the limits of everyone."""

    part: Callable[[Tensor], Problem]
    group: Tensor
    n_choices: int

    def __len__(self) -> int:
        return len(self.group)

    def sample(self, n_people: int) -> Problem:
        """It stands for everyone, and holds enough of each small group."""
        sizes = self.group.bincount().double()
        chance = _quotas(sizes, n_people).float()
        rng = torch.Generator().manual_seed(0)
        drawn = [
            x[torch.rand(len(x), generator=rng) < chance[self.group[x]]] for x in self.chunks()
        ]
        sample = self.part(torch.cat(drawn))
        counts = sample.group.bincount(minlength=len(sizes))
        return replace(sample, weight=(sizes / counts)[sample.group])

    def chunks(self) -> Iterator[Tensor]:
        size = min(_CHUNK_ROWS, _CHUNK_CELLS // self.n_choices)
        return (torch.arange(x, min(x + size, len(self))) for x in range(0, len(self), size))


def solve_streamed(problem: StreamedProblem, most_at_once: int) -> tuple[Tensor, Tensor] | None:
    """As `solve`, to which a problem of at most so many people goes whole."""
    if len(problem) <= most_at_once:
        return solve(problem.part(torch.arange(len(problem))))
    # A sample's prices misplace about 1 / √size of the people, and the close ones must cover that.
    size = int((5 * len(problem)) ** (2 / 3))
    sample = problem.sample(size)
    if sample.revenue.amax(0).isinf().any():
        return None
    prices, best = relax(sample).prices, None
    for n_round in range(1, _MOST_ROUNDS + 1):
        if not (screened := _screen(problem, prices, sample.units[0], size << n_round)):
            return None
        arm, rows, used = screened
        close = problem.part(rows)
        close = close.bounded(close.limits.bound - used)
        if not (solved := solve(close)):
            prices = prices.lerp(relax(close).prices, 0.5)
            continue
        arm[rows] = solved[0].to(arm)
        total, lost = _worth(problem, arm, solved[1])
        if best is None or total > best[0]:
            best = total, arm, solved[1]
        if lost <= _TOLERANCE * abs(total):
            break
        prices = prices.lerp(solved[1], 0.5)
    return best and best[1:]


def _quotas(sizes: Tensor, n_people: int) -> Tensor:
    """The share of each group to take, for about this many people."""
    return (n_people / 4 / len(sizes) / sizes).clamp(n_people / float(sizes.sum())).clamp(max=1)


def _screen(
    problem: StreamedProblem, prices: Tensor, unit: float, n_close: int
) -> tuple[Tensor, Tensor, Tensor] | None:
    """Everyone's choice, the rows that are left open, and what the others use of each limit."""
    quotas = _quotas(problem.group.bincount().double(), n_close)
    arm = torch.empty(len(problem), dtype=torch.int16)
    open_rows, used = [], torch.zeros_like(prices)
    rng = torch.Generator().manual_seed(0)
    for rows in problem.chunks():
        part = problem.part(rows)
        surplus = part.surplus(prices) / (_TEMPERATURE * unit)
        first, second = surplus.topk(2, dim=0).values
        if first.isinf().any():
            return None
        shares = (surplus - first).clamp_(min=-50).softmax(0).float()
        chosen = round_at_random(shares, part.group)
        # The noise parts ties, so that the open rows are from all over.
        order = (first - second + torch.rand(len(rows), generator=rng)).argsort()
        order = order[part.group[order].argsort(stable=True)]
        group = part.group[order]
        place = torch.arange(len(rows)) - torch.searchsorted(group, group)
        is_open = torch.empty(len(rows), dtype=torch.bool)
        is_open[order] = place < quotas[group] * group.bincount()[group]
        arm[rows] = chosen.to(arm)
        open_rows.append(rows[is_open])
        used += part.usage(as_shares(part, chosen) * ~is_open)
    return arm, torch.cat(open_rows), used


def _worth(problem: StreamedProblem, arm: Tensor, prices: Tensor) -> tuple[float, float]:
    """A plan's revenue, and the most that any other could add: its gap to the dual bound."""
    total, bound = 0.0, 0.0
    for rows in problem.chunks():
        part = problem.part(rows)
        total += float(part.revenue.gather(0, arm[rows].long()[None]).sum())
        bound += float(part.surplus(prices).amax(0).sum())
    return total, bound + float(prices @ part.limits.bound) - total
