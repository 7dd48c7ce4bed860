"""Several conversion runs on one file, side by side."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from shadowprice.conversion.audit import Audit
from shadowprice.runs.conversion_run import ConversionRecord, ConversionRun
from shadowprice.runs.workspace import Workspace


def runs_on_file(workspace: Workspace, record: ConversionRecord) -> dict[Path, ConversionRecord]:
    """The runs that can stand beside this one, itself among them."""

    def labels(x: ConversionRecord) -> tuple[str, str, str]:
        return x.file.sha256, x.roles.click, x.roles.conversion

    records = {path: ConversionRecord.read(path) for path in workspace.runs("conversion").values()}
    return {path: other for path, other in records.items() if labels(other) == labels(record)}


def side_by_side(run: ConversionRun, others: Mapping[str, ConversionRun]) -> pd.DataFrame:
    """Runs on one file, and the user's own columns, all under this run's click rates."""
    audits = {name: Audit(run.evidence, x.served.rate) for name, x in others.items() if x.has_rows}
    rows = {name: _row(audit) for name, audit in (audits | run.own).items()}
    return pd.DataFrame.from_dict(rows, orient="index").sort_values("Log loss")


def _row(audit: Audit) -> dict[str, float]:
    scores = audit.scores("impressions")
    return {
        "AUC on clicks": audit.scores("clicks")["auc"],
        "AUC": scores["auc"],
        "Log loss": scores["log_loss"],
        "Calibration error": scores["calibration_error"],
        "Predicted ÷ observed": audit.calibration("impressions").ratio.estimate,
    }
