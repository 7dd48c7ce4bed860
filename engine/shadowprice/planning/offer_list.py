"""A plan's list, piece by piece."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from torch import Tensor

from shadowprice.allocation.solver.frontier import pick
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.plan import Plan
from shadowprice.planning.audience import ROW

if TYPE_CHECKING:
    from shadowprice.planning.campaign import Campaign


def list_pieces(campaign: "Campaign", plan: Plan) -> Iterator[pa.Table]:
    record, knapsack, audience = campaign.run.record, campaign.planner.knapsack, campaign.audience
    offers, drawn, start = record.blueprint.offers, campaign.book and campaign.book.slice, 0
    labels = pa.array([x.label if x.stored_as is None else x.stored_as for x in offers])
    picks = knapsack.workers.ask(_picked, knapsack.ledgers, plan.arms())
    for ids, (arm, revenue, cost) in zip(audience.ids(), picks, strict=True):
        columns = {
            audience.id_column or ROW: ids,
            "treatment": labels.take(arm),
            "expected_revenue": revenue
            if record.predicts_revenue
            else pa.nulls(len(arm), "float32"),
            "expected_cost": cost,
        }
        if drawn:
            is_drawn, n_eligible = (
                x[start:][: len(arm)] for x in (drawn.arm >= 0, drawn.n_eligible)
            )
            columns |= {
                "randomised": is_drawn,
                "propensity": pa.array(1 / n_eligible.clip(1), mask=~is_drawn),
                "eligible_offers": n_eligible,
            }
        start += len(arm)
        yield pa.table(columns)


def _picked(ledger: SolvedPiece, arm: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    revenue, cost = (pick(x, arm.long()).numpy() for x in vars(ledger.predictions).values())
    return arm.numpy(), revenue, cost
