"""A plan's list, piece by piece."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from torch import Tensor

from shadowprice.allocation.constraints.slices import Slice
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.plan import Plan
from shadowprice.planning.audience import ROW, Audience
from shadowprice.planning.figures import PlanFigures

PLAN_SPEND, PLAN_EXTRA = "plan_spend", "plan_extra_revenue"


def list_pieces(
    audience: Audience, knapsack: Knapsack, plan: Plan, drawn: Slice | None, figures: PlanFigures
) -> Iterator[pa.Table]:
    """`knapsack` is the audience's, at the prices that were planned with.

    A list with a slice will be measured, so it carries the totals that its plan promised.
    """
    run, outcome = audience.run, audience.run.outcome
    labels = pa.array([x.label if x.stored_as is None else x.stored_as for x in run.offers])
    picks = knapsack.workers.ask(_picked, knapsack.pieces, plan.arms())
    start = 0
    for ids, (arm, revenue, cost) in zip(audience.ids(), picks, strict=True):
        # Beside a far origin, float32 would lose the offers' effects.
        level = outcome.from_gain(revenue.astype(float) if outcome.origin else revenue)
        columns = {
            audience.id_column or ROW: ids,
            "treatment": labels.take(arm),
            "expected_revenue": level if run.predicts_revenue else pa.nulls(len(arm), "float32"),
            "expected_cost": cost,
        }
        if drawn:
            rows = slice(start, start + len(arm))
            is_drawn = drawn.arm[rows] >= 0
            columns |= {
                "randomised": is_drawn,
                "propensity": pa.array(drawn.propensity[rows], mask=~is_drawn),
                "eligible_offers": drawn.n_eligible[rows],
                PLAN_SPEND: np.full(len(arm), figures.spend.estimate),
                PLAN_EXTRA: np.full(len(arm), figures.extra_revenue.estimate),
            }
        start += len(arm)
        yield pa.table(columns)


def _picked(piece: SolvedPiece, arm: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    revenue = pick(piece.predictions.revenue, arm.long())
    cost = pick(piece.predictions.cost, arm.long())
    return arm.numpy(), revenue.numpy(), cost.numpy()
