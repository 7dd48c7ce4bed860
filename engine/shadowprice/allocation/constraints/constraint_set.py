"""Rules applied to an audience: its people fall into groups that every rule treats alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.constraints.conditions import offers_of, rows_where
from shadowprice.allocation.constraints.slices import Slice
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.relaxation import Limits, Problem
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.options.rules import Rule

MAX_RULES = 50
BUDGET, SLICE = "the budget", "the randomised slice"


@dataclass(frozen=True)
class _Limit:
    """`offers` is negative for a floor."""

    member: Tensor
    offers: Tensor
    is_spend: bool
    bound: float


@dataclass(frozen=True)
class ConstraintSet:
    """`bans` are groups × offers, and `sizes` the audience's number of people in each group."""

    group: Tensor
    sizes: Tensor
    limits: dict[str, _Limit]
    bans: dict[str, Tensor]
    slice: Slice | None
    n_offers: int

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        labels: list[str],
        table: Table | None,
        n_people: int,
        draw: Callable[[np.ndarray], Slice] | None = None,
    ) -> "ConstraintSet":
        """`draw` makes the slice, from the offers that are open to each person."""
        if len(rules) > MAX_RULES:
            raise InputError(f"There are {len(rules):,} rules. Keep at most {MAX_RULES}.")
        holds = {}
        pattern = np.zeros(n_people, np.int64)
        for place, where in enumerate(dict.fromkeys(x.where for x in rules if x.where)):
            if table is None:
                raise InputError(f"The condition '{where}' needs an audience from a file.")
            holds[where] = rows_where(where, table)
            pattern |= holds[where].astype(np.int64) << place
        bans = [
            x
            for x in rules
            if x.kind == "no" or (x.kind, x.is_floor, x.amount) == ("count", False, 0)
        ]
        drawn = None
        if draw:
            is_open = np.ones((n_people, len(labels)), bool)
            # Nor is money spent at random where none may be.
            for rule in (x for x in rules if x in bans or (not x.is_floor and x.amount == 0)):
                offers = offers_of(rule, labels) & ((np.arange(len(labels)) > 0) | (rule in bans))
                is_open &= ~np.outer(holds[rule.where] if rule.where else True, offers)
            drawn = draw(is_open)
            pattern = pattern * (len(labels) + 1) + drawn.arm + 1
        group, _ = pd.factorize(pattern)
        example = np.zeros(group.max() + 1, int)
        example[group] = np.arange(n_people)

        limits, banned = {}, {}
        for rule in rules:
            member = torch.tensor(holds[rule.where][example] if rule.where else example >= 0)
            offers = torch.tensor(offers_of(rule, labels))
            sign = -1.0 if rule.is_floor else 1.0
            if rule in bans:
                banned[str(rule)] = member[:, None] & offers
            else:
                limits[str(rule)] = _Limit(
                    member, sign * offers, rule.kind == "spend", sign * rule.amount
                )
        if drawn:
            drawn_arm = torch.tensor(drawn.arm[example])[:, None]
            banned[SLICE] = (drawn_arm >= 0) & (drawn_arm != torch.arange(len(labels)))
        sizes = torch.tensor(np.bincount(group)).double()
        return cls(torch.tensor(group), sizes, limits, banned, drawn, len(labels))

    @property
    def names(self) -> list[str]:
        return [*self.limits, *self.bans]

    def without(self, name: str) -> "ConstraintSet":
        limits = {other: x for other, x in self.limits.items() if other != name}
        return replace(self, limits=limits, bans={k: x for k, x in self.bans.items() if k != name})

    def with_budget(self, budget: float) -> "ConstraintSet":
        """The budget is the first limit."""
        whole = _Limit(self.sizes > 0, torch.ones(self.n_offers), True, budget)
        return replace(self, limits={BUDGET: whole, **self.limits})

    def problem(
        self,
        predictions: Predictions,
        group: Tensor,
        weight: Tensor | None = None,
        fold: Tensor | None = None,
    ) -> Problem:
        """For the audience, or for other people who stand for it, with the limits in proportion.

        Each `fold` has its own limits, and spends all its budget.
        """
        revenue, cost = (
            x.T.double().contiguous() for x in (predictions.extra_revenue, predictions.cost)
        )
        if self.bans:
            revenue.masked_fill_(torch.stack([*self.bans.values()]).any(0).T[:, group], -math.inf)
        idle = _Limit(self.sizes > 0, torch.zeros(len(cost)), False, 1.0)
        limits = [*self.limits.values()] or [idle]
        n_folds = 1 if fold is None else int(fold.max()) + 1
        member = torch.stack([limit.member for limit in limits]).double()
        covered = (member @ self.sizes).repeat(n_folds)
        member = torch.block_diag(*[member] * n_folds)
        group = group if fold is None else group + fold * len(self.sizes)
        weight = torch.ones(len(group)).double() if weight is None else weight
        share = (member @ torch.bincount(group, weight, member.shape[1]) / covered).nan_to_num(1)
        offers = torch.stack([limit.offers for limit in limits] * n_folds).double()
        is_spend = torch.tensor([[limit.is_spend] for limit in limits] * n_folds)
        bound = (
            torch.tensor([limit.bound for limit in limits] * n_folds, dtype=torch.float64) * share
        )
        is_exact = (torch.arange(len(bound)) % len(limits) == 0) & (fold is not None)
        rows = Limits(member, offers * ~is_spend, offers * is_spend, bound, is_exact)
        return Problem(revenue, cost, group, weight, rows)


def conflict_among(names: list[str]) -> InputError:
    """For rules that no plan keeps together."""
    if SLICE in names:
        return InputError(
            f"The offers that {SLICE} gives at random leave no plan that keeps "
            f"{quoted(x for x in names if x != SLICE)}. Randomise fewer people (--explore or "
            "--detect), or loosen a rule."
        )
    problem = "These rules conflict" if len(names) > 1 else "No plan can keep this rule"
    return InputError(f"{problem}: {quoted(names)}. Loosen or remove one.")
