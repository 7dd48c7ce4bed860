"""Several campaigns on the same people, as one problem for the one solver.

Its offers are those of every campaign in turn, controls included. A person's choice is a bundle
with one offer of each campaign, of which only so many may be other than a control.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations, product

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.constraints.constraint_set import BUDGET, ConstraintSet, examples_of
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.relaxation import Limits, Problem, relax
from shadowprice.allocation.solver.rounding import round_at_random
from shadowprice.allocation.solver.screening import StreamedProblem, solve_streamed
from shadowprice.errors import InputError, quoted

MAX_BUNDLES = 1_024
_CELLS_AT_ONCE, _SAMPLE_CELLS, _SAMPLE_PEOPLE = 10**6, 4 * 10**5, 20_000


@dataclass(frozen=True)
class Entrant:
    """A campaign. One unit of its outcome is `worth` so much money.

    Its costs are `cost_factor` times those predicted, and a net outcome has lost the share
    `earned_back` of them already.
    """

    name: str
    knapsack: Knapsack
    constraints: ConstraintSet
    worth: float
    earned_back: float = 0.0
    cost_factor: float = 1.0
    floor: float = 0.0
    ceiling: float | None = None


class JointProblem:
    """`room` is how many offers each person may get. The `is_barred` get none, whatever it is."""

    def __init__(
        self, entrants: Sequence[Entrant], room: np.ndarray, is_barred: np.ndarray
    ) -> None:
        self.entrants = entrants
        widths = [x.constraints.n_offers for x in entrants]
        self.places = [
            slice(end - n, end) for n, end in zip(widths, accumulate(widths), strict=True)
        ]
        self.arms = _bundles_of(widths, int(room.max()))
        self._bundles = torch.cat(
            [torch.eye(n)[x] for n, x in zip(widths, self.arms.T, strict=True)], 1
        ).double()

        group = pd.factorize(2 * room.astype(np.int32) + is_barred)[0]
        for rules in (x.constraints for x in entrants if len(x.constraints.sizes) > 1):
            group = pd.factorize(group * len(rules.sizes) + rules.group.numpy())[0]
        self.group, example = torch.from_numpy(group.astype(np.int32)), examples_of(group)
        self._own_groups = [x.constraints.group[example] for x in entrants]
        self._is_barred = torch.tensor(is_barred[example])
        self._room = torch.tensor(room[example])

    def solve(self, budget: float) -> tuple[Tensor, Tensor]:
        """Each person's bundle, and each limit's price. The first is the shadow price."""
        limits = self._limits(budget)
        if solved := self._solve(limits):
            return solved
        for name in [*limits]:
            if not self._solve(fewer := {x: y for x, y in limits.items() if x != name}):
                limits = fewer
        raise InputError(
            f"No plan keeps {quoted(limits) or 'these rules'} within the contact caps. Loosen one."
        )

    def choices_if_allowed(self, rows: Tensor, prices: Tensor) -> Tensor:
        """The bundles that these people would get, were they not barred."""
        best = []
        for part in rows.split(_SAMPLE_CELLS // len(self.arms)):
            problem = self._bundled(self._by_offer(part, self._limits(0), heeds_bars=False))
            best.append(problem.surplus(prices).argmax(0))
        return torch.cat(best)

    def predicted(self, budget: float) -> tuple[Tensor, Tensor, float]:
        """Quickly, on a sample: each campaign's spend and worth, and the shadow price."""
        sample = self._sample(budget)
        bundled = self._bundled(sample)
        relaxed = relax(bundled)
        given = bundled.by_offer(relaxed.shares) * sample.weight
        spend, worth = (
            (given * x.nan_to_num(neginf=0)).sum(1) for x in (sample.cost, sample.revenue)
        )
        totals = (torch.stack([x[place].sum() for place in self.places]) for x in (spend, worth))
        return next(totals), next(totals), float(relaxed.prices[0])

    def worth_without_caps(self, budget: float) -> float:
        """Each person then stands once for each campaign."""
        sample = self._sample(budget)
        parts = [self._only(sample, place).revenue for place in self.places]
        stacked = sample[torch.arange(len(sample)).repeat(len(parts))]
        stacked = replace(stacked, revenue=torch.cat(parts, 1))
        return _worth_of(stacked, relax(stacked).shares)

    def worth_in_turn(self, budget: float) -> float:
        """Each campaign takes an equal share of the money left, and the people left."""
        sample, worth = self._sample(budget), 0.0
        room, left = self._room[sample.group].clone(), budget
        for turn, place in enumerate(self.places):
            own = self._only(sample, place)
            own.revenue[place][1:].masked_fill_(room <= 0, -math.inf)
            is_own = own.limits.per_person[:, place].any(1) | own.limits.per_cost[:, place].any(1)
            bound = own.limits.bound * is_own
            later = sum(x.floor for x in self.entrants[turn + 1 :])
            bound[0] = max(
                self.entrants[turn].floor, min(left / (len(self.places) - turn), left - later)
            )
            arm = round_at_random(relax(own.bounded(bound)).shares, own.group)
            shares = torch.zeros_like(own.cost).scatter_(0, arm[None], 1)
            room -= (arm != place.start).to(room)
            worth, left = worth + _worth_of(own, shares), left - float(own.usage(shares)[0])
        return worth

    def _solve(self, limits: dict[str, Limits]) -> tuple[Tensor, Tensor] | None:
        streamed = StreamedProblem(
            lambda rows: self._bundled(self._by_offer(rows, limits)), self.group, len(self.arms)
        )
        return solve_streamed(streamed, _CELLS_AT_ONCE // len(self.arms))

    def _sample(self, budget: float) -> Problem:
        return replace(self._drawn, limits=self._joined(self._limits(budget)))

    @cached_property
    def _drawn(self) -> Problem:
        limits = self._limits(0)
        streamed = StreamedProblem(lambda rows: self._by_offer(rows, limits), self.group, 1)
        return streamed.sample(min(_SAMPLE_PEOPLE, max(_SAMPLE_CELLS // len(self.arms), 2_000)))

    @staticmethod
    def _only(problem: Problem, place: slice) -> Problem:
        revenue = torch.full_like(problem.revenue, -math.inf)
        revenue[place] = problem.revenue[place]
        return replace(problem, revenue=revenue)

    def _by_offer(
        self, rows: Tensor, limits: dict[str, Limits], heeds_bars: bool = True
    ) -> Problem:
        group, worths, costs = self.group[rows].long(), [], []
        for entrant, own in zip(self.entrants, self._own_groups, strict=True):
            found = entrant.knapsack.take(rows)
            cost = entrant.cost_factor * found.cost.T.double()
            worth = entrant.worth * found.extra_revenue.T.double()
            worth += entrant.earned_back * (cost - cost[:1])
            barred = entrant.constraints.barred[own].T.clone()
            barred[1:] |= self._is_barred & heeds_bars
            worths.append(worth.masked_fill_(barred[:, group], -math.inf))
            costs.append(cost)
        weight = torch.ones(len(rows)).double()
        return Problem(torch.cat(worths), torch.cat(costs), group, weight, self._joined(limits))

    def _bundled(self, problem: Problem) -> Problem:
        starts = torch.tensor([place.start for place in self.places])
        revenue = problem.revenue[self.arms[:, 0]]
        for offers in (self.arms + starts).T[1:]:
            revenue += problem.revenue[offers]
        is_over = self.arms.count_nonzero(1)[:, None] > self._room[problem.group]
        return replace(
            problem, revenue=revenue.masked_fill_(is_over, -math.inf), bundles=self._bundles
        )

    def _limits(self, budget: float) -> dict[str, Limits]:
        """One row each, by name. The budget comes first."""
        everyone, n_offers = torch.ones(len(self._room)), self.places[-1].stop

        def limit(
            member: Tensor, place: slice, offers: Tensor | int, is_spend: bool, bound: float
        ) -> Limits:
            uses = torch.zeros(2, 1, n_offers).double()
            uses[int(is_spend), 0, place] = offers
            bounds = torch.tensor([bound], dtype=torch.float64)
            return Limits(member.double()[None], uses[0], uses[1], bounds, torch.tensor([False]))

        limits = {BUDGET: limit(everyone, slice(None), 1, True, budget)}
        for x, place, own in zip(self.entrants, self.places, self._own_groups, strict=True):
            if x.ceiling is not None:
                limits[f"the budget of {x.name}"] = limit(everyone, place, 1, True, x.ceiling)
            if x.floor:
                limits[f"the floor of {x.name}"] = limit(everyone, place, -1, True, -x.floor)
            for name, rule in x.constraints.limits.items():
                parts = rule.member[own], place, rule.offers, rule.is_spend, rule.bound
                limits[f"{x.name}: {name}"] = limit(*parts)
        return limits

    def _joined(self, limits: dict[str, Limits]) -> Limits:
        idle = self._limits(0)[BUDGET] if not limits else None
        rows = [replace(idle, per_cost=0 * idle.per_cost)] if idle else limits.values()
        return Limits(*map(torch.cat, zip(*(vars(x).values() for x in rows), strict=True)))


def _worth_of(problem: Problem, shares: Tensor) -> float:
    return float((shares * problem.revenue.nan_to_num(neginf=0)).sum(0) @ problem.weight)


def _bundles_of(widths: list[int], most: int) -> Tensor:
    """Bundles × campaigns: the offer of each. The first bundle is all controls."""
    bundles = []
    for size in range(min(max(most, 1), len(widths)) + 1):
        for chosen in combinations(range(len(widths)), size):
            for bundle in product(
                *(range(1, n) if x in chosen else [0] for x, n in enumerate(widths))
            ):
                bundles.append(bundle)
                if len(bundles) > MAX_BUNDLES:
                    raise InputError(
                        f"A person could get over {MAX_BUNDLES:,} different sets of offers. Lower "
                        "max_offers_per_person, or use fewer campaigns or offers."
                    )
    return torch.tensor(bundles)
