"""Test a run's learnt gates against fixed ones."""

from pathlib import Path

from shadowprice.options.comparison import CompareOptions
from shadowprice.runs.comparisons import Comparison
from shadowprice.runs.uplift_run import UpliftRecord
from shadowprice.uplift.core.gates import FIXED_GATES


def fixed_gate_comparison(record: UpliftRecord, files: list[Path]) -> CompareOptions:
    """The run's own tables, settings and seed, against the same with each fixed gate."""
    method = record.settings.method
    return CompareOptions(
        rct=[file.among(files) for file in record.experiments],
        obs=record.log.among(files) if record.log else None,
        **record.roles.keywords(),
        methods=[f"{method} gate={gate}" for gate in FIXED_GATES],
        reference=method,
        seeds=1,
        settings=record.settings,
    )


def better_fixed_gate(comparison: Comparison) -> str | None:
    """The best fixed gate that clearly beats the learnt ones, if there is one."""
    better = (x for x in comparison.league.standings if (x.gain_over_reference.low or 0) > 0)
    return next((entry.name.rpartition("=")[2] for entry in better), None)
