"""A plan's list, piece by piece."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.plan import Plan
from shadowprice.planning.audience import Audience
from shadowprice.planning.figures import PlanFigures

PLAN_SPEND, PLAN_EXTRA = "plan_spend", "plan_extra_revenue"
COLUMNS = ("treatment", "expected_revenue", "expected_cost", "uplift", "rank")
SLICE_COLUMNS = ("randomised", "propensity", "eligible_offers", PLAN_SPEND, PLAN_EXTRA)


def list_pieces(
    audience: Audience,
    knapsack: Knapsack,
    plan: Plan,
    constraints: ConstraintSet | None,
    figures: PlanFigures,
    kept: Sequence[str],
) -> Iterator[pa.Table]:
    """`knapsack` is the audience's, at the prices that were planned with.

    A list with a slice will be measured, so it carries the totals that its plan promised.
    """
    run, outcome = audience.run, audience.run.outcome
    labels = pa.array([x.label if x.stored_as is None else x.stored_as for x in run.offers])
    ranks = _ranks(knapsack, plan, constraints)
    picks = knapsack.workers.ask(_picked, knapsack.pieces, plan.arms())
    start = 0
    for own, (arm, revenue, cost, uplift) in zip(audience.own_cells(kept), picks, strict=True):
        rows = slice(start, start + len(arm))
        # Beside a far origin, float32 would lose the offers' effects.
        level = outcome.from_gain(revenue.astype(float) if outcome.origin else revenue)
        if not run.predicts_revenue:
            level = uplift = pa.nulls(len(arm), "float32")
        key = next(iter(own))
        columns = {key: own[key], "treatment": labels.take(arm)}
        columns |= {"expected_revenue": level, "expected_cost": cost}
        if constraints and (drawn := constraints.slice):
            is_drawn = drawn.arm[rows] >= 0
            columns |= {
                "randomised": is_drawn,
                "propensity": pa.array(drawn.propensity[rows], mask=~is_drawn),
                "eligible_offers": drawn.n_eligible[rows],
                PLAN_SPEND: np.full(len(arm), figures.spend.estimate),
                PLAN_EXTRA: np.full(len(arm), figures.extra_revenue.estimate),
            }
        start += len(arm)
        yield pa.table(columns | {"uplift": uplift, "rank": ranks[rows]} | own)


def _picked(piece: SolvedPiece, arm: Tensor) -> tuple[np.ndarray, ...]:
    found = piece.predictions
    picks = (pick(x, arm.long()).numpy() for x in (found.revenue, found.cost, found.extra_revenue))
    return arm.numpy(), *picks


def _ranks(knapsack: Knapsack, plan: Plan, constraints: ConstraintSet | None) -> np.ndarray:
    """From 1: those with an offer by its return, and then the rest by their best open offer's."""
    barred: Sequence[Tensor | None] = [None] * len(knapsack.sizes)
    if constraints:
        barred = constraints.barred[constraints.group].split(knapsack.sizes)
    found = knapsack.workers.ask(_returns, knapsack.pieces, plan.arms(), barred)
    has_offer, returns = map(np.concatenate, zip(*found, strict=True))
    ranks = np.empty(len(returns), np.int32)
    n_ranked = 0
    for is_among in (has_offer, ~has_offer):
        order = _descending(returns[is_among])
        own = np.empty(len(order), np.int32)
        own[order] = np.arange(n_ranked + 1, n_ranked + 1 + len(order), dtype=np.int32)
        ranks[is_among] = own
        n_ranked += len(order)
    return ranks


def _descending(values: np.ndarray) -> np.ndarray:
    """The stable order. With the place in a key's low bits, a far quicker sort will do."""
    bits = (0 - values).view(np.int32).astype(np.int64)
    keys = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | np.arange(len(values))
    keys.sort()
    return keys.astype(np.uint32)


def _returns(piece: SolvedPiece, arm: Tensor, barred: Tensor | None) -> tuple[np.ndarray, ...]:
    """Uplift for each unit of extra cost. An offer that is free counts as nearly so."""
    cost = piece.predictions.cost
    returns = (piece.predictions.extra_revenue / (cost - cost[:, :1]).clamp(min=1e-12)).float()
    if barred is not None:
        returns = returns.masked_fill(barred, -torch.inf)
    own = torch.where(arm > 0, pick(returns, arm.long()), returns[:, 1:].amax(1))
    return (arm > 0).numpy(), own.numpy()
