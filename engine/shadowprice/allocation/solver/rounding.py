"""From shares of offers to one offer each, with every limit kept exactly."""

import math

import numpy as np
import scipy
import torch
from torch import Tensor

from shadowprice.allocation.solver.frontier import with_rounding
from shadowprice.allocation.solver.relaxation import Problem, relax
from shadowprice.data.sampling import evenly_spread

# People to look among and moves to consider, at first and if that finds no plan.
_SEARCHES = ((20_000, 120), (2_000_000, 3_000))


def solve(problem: Problem) -> tuple[Tensor, Tensor] | None:
    """Each person's offer and each limit's price; None if no plan keeps the limits."""
    if problem.revenue.amax(0).isinf().any() or (relaxed := relax(problem)).excess > 0.5:
        return None
    arm = round_at_random(relaxed.shares, problem.group)
    surplus = problem.surplus(relaxed.prices)
    loss = (surplus.gather(0, arm[None]) - surplus).scatter_(0, arm[None], math.inf)
    for n_people, n_moves in _SEARCHES:
        rows = loss.amin(0).topk(min(n_people, len(arm)), largest=False).indices
        repaired = _repair(problem, arm, rows, loss[:, rows], n_moves)
        if repaired is not None and (_room(problem, repaired) >= 0).all():
            return repaired, relaxed.prices
    return None


def round_at_random(shares: Tensor, group: Tensor) -> Tensor:
    """Evenly spread draws, in a fixed random order, keep each group's totals near its shares."""
    largest, arm = shares.max(0)
    split = (largest < 1).nonzero()[:, 0]
    split = split[torch.randperm(len(split), generator=torch.Generator().manual_seed(0))]
    split = split[group[split].argsort(stable=True)]
    draws = torch.from_numpy(evenly_spread(len(split)))
    arm[split] = (shares[:, split].cumsum(0)[:-1] < draws).sum(0)
    return arm


def as_shares(problem: Problem, arm: Tensor) -> Tensor:
    return torch.zeros_like(problem.revenue).scatter_(0, arm[None], 1)


def _room(problem: Problem, arm: Tensor) -> Tensor:
    bound = problem.limits.bound
    return with_rounding(bound) - problem.usage(as_shares(problem, arm))


def _repair(
    problem: Problem, arm: Tensor, rows: Tensor, loss: Tensor, n_moves: int
) -> Tensor | None:
    """Branch and bound over the moves that lose least: overall, and each way for every limit."""
    near = problem[rows]
    now = arm[rows][None]
    limits = problem.limits
    units = problem.units[1]
    room = _room(problem, arm) / units
    is_chosen = torch.zeros(loss.numel(), dtype=torch.bool)

    def change(k: int) -> Tensor:
        use = limits.per_person[k, :, None] + limits.per_cost[k, :, None] * near.cost
        use = near.by_choice(use)
        return ((use - use.gather(0, now)) * limits.member[k, near.group] / units[k]).flatten()

    def choose(ranks: Tensor, most: float) -> None:
        ranks, moves = ranks.topk(min(int(most), len(ranks)), largest=False)
        is_chosen[moves[ranks.isfinite()]] = True

    choose(loss.flatten(), n_moves)
    for k, gap in enumerate(room.tolist()):
        # A limit that is passed, or nearly met, gets more moves to choose from.
        n_more = 4 * abs(gap) if gap < 50 else 0
        for way in (change(k), -change(k)):
            ranks = torch.where(way > 0, loss.flatten() / way, math.inf)
            choose(ranks, n_moves / 12 + n_more)
    moves = is_chosen.nonzero()[:, 0]
    offer, person = moves // len(rows), moves % len(rows)
    gain = (near.revenue[offer, person] - near.revenue[now[0, person], person]).numpy()
    # A fixed last variable holds the whole plan's value, to which the gap is then relative.
    whole = problem.revenue.gather(0, arm[None]).sum().abs()
    changes = np.stack([change(k)[moves].numpy() for k in range(len(room))])
    _, mover = np.unique(person.numpy(), return_inverse=True)
    one_each = scipy.sparse.coo_array(
        (np.ones(len(mover)), (mover, np.arange(len(mover)))), (len(mover) + 1, len(mover) + 1)
    )
    solved = scipy.optimize.milp(
        -np.r_[gain, float(whole)] / problem.units[0],
        integrality=1,
        bounds=scipy.optimize.Bounds(np.r_[0 * gain, 1], 1),
        constraints=[
            scipy.optimize.LinearConstraint(one_each, ub=1),
            # Scaled up, so that the solver's tolerance is far below a cent.
            scipy.optimize.LinearConstraint(
                1e4 * np.c_[changes, np.zeros(len(room))], ub=1e4 * room.numpy()
            ),
        ],
        options={"mip_rel_gap": 2e-4, "node_limit": 500},
    )
    if solved.x is None:
        return None
    is_taken = torch.from_numpy(solved.x[:-1] > 0.5)
    return arm.index_put((rows[person[is_taken]],), offer[is_taken])
