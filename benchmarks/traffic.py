"""A policy under simulated traffic that changes half way, against an oracle."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.io.ledger import Ledger
from shadowprice.live.decider import Decider, Visit, standing
from shadowprice.live.policy import Policy

_BATCH = 10


def changed(policy: Policy, **changes: object) -> Policy:
    """Without tracing its graph again."""
    return Policy.of(policy.record.model_copy(update=changes), policy.graph)


def play(
    policy: Policy, people: pd.DataFrame, times: np.ndarray | None, ledger: Path
) -> tuple[pd.DataFrame, float]:
    """The decisions, and the share of the budget that is spent. `times` run from 0 to 1."""
    until, now = policy.record.until, [0.0]
    start = policy.record.created.timestamp()
    decider = Decider(Ledger(ledger, may_create=True), policy, lambda: now[0])
    visits = [*map(Visit, range(len(people)), people.to_dict("records"))]
    for first in range(0, len(visits), _BATCH):
        if until and times is not None:
            now[0] = start + times[first] * (until.timestamp() - start)
        decider.decide([visits[first : first + _BATCH]])
    account, _ = standing(decider.ledger)
    return pd.DataFrame(decider.ledger.entries()), account.spent / account.budget


def lasting(policy: Policy, days: float) -> Policy:
    return changed(policy, until=policy.record.created + datetime.timedelta(days))


def oracle(policy: Policy, people: pd.DataFrame, n_before: int, first_share: float) -> float:
    """The best predicted gain, if so many people get this share of the budget.

    It knows each part's people in advance, but not before the second part that they will change.
    """
    found = policy.prospects([*map(policy.read, range(len(people)), people.to_dict("records"))])
    gain, cost = torch.tensor([(x.gain, x.cost) for x in found], dtype=torch.float64).unbind(1)
    budget, total = policy.record.budget, 0.0
    parts = (slice(n_before), first_share), (slice(n_before, None), 1 - first_share)
    for rows, share in parts:
        if share:
            plan = Knapsack.of(Predictions(gain[rows], cost[rows])).plan(budget * share)
            total += float(plan.totals.extra)
    return total
