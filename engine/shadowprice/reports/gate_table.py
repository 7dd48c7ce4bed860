"""A run's gates, person by person."""

import numpy as np
import pandas as pd

from shadowprice.data.segments import segments_of
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.gates import GateRecord


def gates_by_offer(run: UpliftRun, gates: GateRecord) -> pd.DataFrame:
    """One row for each sampled person and offer."""
    labels = run.record.labels
    n_people = len(gates.features)
    table = pd.DataFrame(
        {
            "person": np.tile(np.arange(n_people), len(labels)),
            "offer": np.repeat(labels, n_people),
            "revenue_gate": gates.gates[0].flatten().numpy(),
            "cost_gate": gates.gates[1].flatten().numpy(),
            "teacher_lift": gates.teacher_lift.flatten().numpy(),
            "target_lift": gates.target_lift.flatten().numpy(),
        }
    )
    fixed = [offer.label for offer in run.record.blueprint.offers if offer.price is not None]
    table["cost_gate"] = table["cost_gate"].mask(table["offer"].isin(fixed))
    return table


def gate_segments(run: UpliftRun, gates: GateRecord, feature: str | None) -> pd.Series:
    """Each sampled person's segment of this feature."""
    if feature is None:
        return pd.Series("Everyone", range(len(gates.features)), "category")
    return pd.Series(segments_of(run.record.blueprint.encoder, gates.features.numpy())[feature])


def why_no_gates(run: UpliftRun) -> str:
    return run.why_no_bridge or "This run was exported without customer rows, so it shows no gates."
