"""Rules applied to an audience: its people fall into groups that every rule treats alike."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from shadowprice.allocation.constraints.conditions import offers_of, people_where
from shadowprice.allocation.constraints.slices import Slice
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.relaxation import Limits, Problem
from shadowprice.data.notices import Notice
from shadowprice.data.people import People
from shadowprice.errors import InputError, quoted
from shadowprice.options.rules import Rule

MAX_RULES = 50
BUDGET, SLICE, SUPPRESSION = "the budget", "the randomised slice", "the suppression file"


class _Scope(NamedTuple):
    """The people and the offers that a rule is about."""

    rule: Rule
    members: np.ndarray
    offers: np.ndarray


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
    notices: list[Notice]

    @classmethod
    def of(
        cls,
        rules: Sequence[Rule],
        labels: list[str],
        people: People | None,
        n_people: int,
        draw: Callable[[np.ndarray], Slice] | None = None,
        is_suppressed: np.ndarray | None = None,
    ) -> "ConstraintSet":
        """`draw` makes the slice, from the offers that are open to each person."""
        if len(rules) > MAX_RULES:
            raise InputError(f"There are {len(rules):,} rules. Keep at most {MAX_RULES}.")
        scopes, notices = {}, []
        for rule in rules:
            members = np.ones(n_people, bool)
            if rule.where:
                if people is None:
                    raise InputError(f"The rule '{rule}' needs an audience from a file.")
                members, remarks = people_where(rule, people)
                notices += remarks
            scopes[str(rule)] = _Scope(rule, members, offers_of(rule, labels))
        if is_suppressed is not None:
            ban = Rule("no")
            scopes[SUPPRESSION] = _Scope(ban, is_suppressed, offers_of(ban, labels))

        pattern: np.ndarray = np.zeros(n_people, np.int64 if draw or len(scopes) > 7 else np.int8)
        for scope in scopes.values():
            pattern <<= 1
            pattern += scope.members
        drawn = draw(_open_at_random(scopes.values(), n_people, len(labels))) if draw else None
        if drawn:
            pattern = pattern * (len(labels) + 1) + drawn.arm + 1
        group = (
            pd.factorize(pattern)[0].astype(np.int32) if scopes or drawn else _one_group(n_people)
        )
        del pattern
        example = examples_of(group)

        limits, bans = {}, {}
        for name, (rule, members, is_about) in scopes.items():
            member, offers = torch.tensor(members[example]), torch.tensor(is_about)
            sign = -1.0 if rule.is_floor else 1.0
            if rule.is_ban:
                bans[name] = member[:, None] & offers
            else:
                bound = sign * rule.amount
                if rule.kind == "share":
                    bound = math.floor(round(bound * members.sum(), 6))
                limits[name] = _Limit(member, sign * offers, rule.kind == "spend", bound)
        if drawn:
            drawn_arm = torch.tensor(drawn.arm[example])[:, None]
            bans[SLICE] = (drawn_arm >= 0) & (drawn_arm != torch.arange(len(labels)))
        sizes = torch.tensor(np.bincount(group)).double()
        return cls(torch.from_numpy(group), sizes, limits, bans, drawn, len(labels), notices)

    @cached_property
    def barred(self) -> Tensor:
        """Groups × offers."""
        nothing = torch.zeros(len(self.sizes), self.n_offers, dtype=torch.bool)
        return reduce(Tensor.logical_or, self.bans.values(), nothing)

    @property
    def traits(self) -> np.ndarray:
        """Groups × flags: the limits that cover each group, and its barred offers."""
        return np.column_stack([*(x.member for x in self.limits.values()), self.barred])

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
        spends_all: bool = False,
        is_part: bool = False,
    ) -> Problem:
        """For people who stand for the audience, with its limits in proportion; or a part of it."""
        group = group.long()
        revenue, cost = (
            x.T.double().contiguous() for x in (predictions.extra_revenue, predictions.cost)
        )
        if self.bans:
            revenue.masked_fill_(self.barred.T[:, group], -math.inf)
        idle = _Limit(self.sizes > 0, torch.zeros(len(cost)), False, 1.0)
        limits = [*self.limits.values()] or [idle]
        member = torch.stack([limit.member for limit in limits]).double()
        weight = torch.ones(len(group)).double() if weight is None else weight
        covered = member @ (
            self.sizes if is_part else torch.bincount(group, weight, len(self.sizes))
        )
        share = (covered / (member @ self.sizes)).nan_to_num(1)
        offers = torch.stack([limit.offers for limit in limits]).double()
        is_spend = torch.tensor([[limit.is_spend] for limit in limits])
        bound = torch.tensor([limit.bound for limit in limits], dtype=torch.float64) * share
        is_exact = (torch.arange(len(bound)) == 0) & spends_all
        rows = Limits(member, offers * ~is_spend, offers * is_spend, bound, is_exact)
        return Problem(revenue, cost, group, weight, rows)


def _one_group(n_people: int) -> np.ndarray:
    """Zeros that are never written to take no memory."""
    return np.zeros(n_people, np.int32)


def examples_of(group: np.ndarray) -> np.ndarray:
    """One row of each group."""
    example = np.zeros(group.max() + 1, np.int32)
    example[group] = np.arange(len(group), dtype=np.int32)
    return example


def _open_at_random(scopes: Iterable[_Scope], n_people: int, n_offers: int) -> np.ndarray:
    """People × offers. Nor is money spent at random where none may be."""
    is_open = np.ones((n_people, n_offers), bool)
    for rule, members, offers in scopes:
        if rule.is_ban or not (rule.is_floor or rule.amount):
            is_open &= ~np.outer(members, offers & ((np.arange(n_offers) > 0) | rule.is_ban))
    return is_open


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
