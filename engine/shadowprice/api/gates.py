"""Inspect a run's Bridge, and test it against fixed gates."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from shadowprice.api.background import Setup
from shadowprice.api.comparing import Contest
from shadowprice.data.describing import segments_of
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.uplift_run import Record, Run
from shadowprice.uplift.gates import FIXED_GATES, GateRecord


def gate_table(run: Run, gates: GateRecord) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each sampled person and offer; and those people's features, by person."""
    labels, n_people = run.record.labels, len(gates.features)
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
    return table, pd.DataFrame(
        segments_of(run.record.blueprint.encoder, gates.features.numpy()), index=range(n_people)
    )


def why_no_gates(run: Run) -> str:
    record = run.record
    if not run.has_rows:
        return "This run was exported without customer rows, so it shows no gates."
    if record.log is None:
        return "This run has no Bridge, because it learnt from the experiment alone, with no log."
    if record.settings.bridge == "reweighting":
        return "This run's Bridge weights the log's rows, so it has no gates."
    return f"This run has no Bridge: the method '{record.settings.method}' does not use one."


def fixed_gate_contest(record: Record) -> Contest:
    """The run's own settings and seed, against the same with each fixed gate."""
    method = record.settings.method
    entries = tuple(f"{method} gate={gate}" for gate in FIXED_GATES)
    return Contest(
        entries, seeds=1, settings=replace(record.settings, device="auto"), reference=method
    )


def better_fixed_gate(comparison: Comparison) -> str | None:
    """The best fixed gate that clearly beats the learnt ones, if there is one."""
    better = (x for x in comparison.league.standings if (x.gain_over_reference.low or 0) > 0)
    return next((standing.name.rpartition("=")[2] for standing in better), None)


def setup_of(record: Record, files: list[Path]) -> Setup:
    """Find the very files that a run learnt from."""
    return Setup(
        experiment=record.experiment.among(files),
        log=record.log.among(files) if record.log else None,
        roles=record.roles,
    )
