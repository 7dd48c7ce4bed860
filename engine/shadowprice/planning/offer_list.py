"""A plan's list, piece by piece."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from torch import Tensor

from shadowprice.allocation.constraints.constraint_set import Slice
from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.plan import Plan
from shadowprice.planning.audience import ROW, Audience
from shadowprice.runs.uplift_run import UpliftRun


def list_pieces(
    run: UpliftRun, audience: Audience, knapsack: Knapsack, plan: Plan, drawn: Slice | None
) -> Iterator[pa.Table]:
    """`knapsack` is the audience's, at the prices that were planned with."""
    labels = pa.array([x.label if x.stored_as is None else x.stored_as for x in run.offers])
    picks = knapsack.workers.ask(_picked, knapsack.pieces, plan.arms())
    start = 0
    for ids, (arm, revenue, cost) in zip(audience.ids(), picks, strict=True):
        columns = {
            audience.id_column or ROW: ids,
            "treatment": labels.take(arm),
            "expected_revenue": revenue if run.predicts_revenue else pa.nulls(len(arm), "float32"),
            "expected_cost": cost,
        }
        if drawn:
            rows = slice(start, start + len(arm))
            is_drawn = drawn.arm[rows] >= 0
            n_eligible = drawn.n_eligible[rows]
            columns |= {
                "randomised": is_drawn,
                "propensity": pa.array(1 / n_eligible.clip(1), mask=~is_drawn),
                "eligible_offers": n_eligible,
            }
        start += len(arm)
        yield pa.table(columns)


def _picked(piece: SolvedPiece, arm: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    revenue = pick(piece.predictions.revenue, arm.long())
    cost = pick(piece.predictions.cost, arm.long())
    return arm.numpy(), revenue.numpy(), cost.numpy()
