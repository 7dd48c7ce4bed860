"""Open a run, and score people with it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from shadowprice.allocation.frontier import Predictions
from shadowprice.data.notices import Notice
from shadowprice.data.reading import Source, read_table
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table
from shadowprice.data.writing import check_output, write_table
from shadowprice.runs.uplift_run import Run

RunSource: TypeAlias = Run | str | os.PathLike[str]


@dataclass(frozen=True)
class Audience:
    """People as a run sees them. `ids` are as typed, or row numbers if the table has none."""

    ids: pd.Series
    features: np.ndarray
    predictions: Predictions
    notices: list[Notice]

    @classmethod
    def of_table(cls, run: Run, table: Table) -> "Audience":
        ids, notices = _row_numbers(table.n_rows), []
        if column := run.record.roles.id or guess_id(table):
            ids = table.raw(column).to_pandas(types_mapper=pd.ArrowDtype).rename(table.find(column))
            if repeats := int(ids.dropna().duplicated().sum()):
                text = (
                    f"{table.name} repeats an id in {repeats:,} rows. Each row gets its own offer."
                )
                notices.append(Notice("warning", text))
        features, encoded = run.record.blueprint.encoder.encode(table)
        return cls(ids, features, run.model.predict(features), notices + encoded)

    @classmethod
    def of_experiment(cls, run: Run) -> "Audience":
        features = run.evidence.features.numpy()
        return cls(_row_numbers(len(features)), features, run.experiment_predictions, [])


def load(run: RunSource) -> Run:
    """Open a saved run."""
    return run if isinstance(run, Run) else Run.load(Path(run))


def predict(
    run: RunSource,
    people: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Each person's predicted revenue and cost under every offer; notices are in `.attrs`."""
    if out:
        check_output(Path(out), people)
    run = load(run)
    audience = Audience.of_table(run, read_table(people, encoding))
    first = "revenue" if run.record.predicts_revenue else "score"
    columns = {
        f"{name}_{label}": values[:, arm].numpy()
        for arm, label in enumerate(run.record.labels)
        for name, values in (
            (first, audience.predictions.revenue),
            ("cost", audience.predictions.cost),
        )
    }
    table = pd.DataFrame({audience.ids.name: audience.ids, **columns})
    if out:
        write_table(table, Path(out))
    table.attrs["notices"] = audience.notices
    return table


def _row_numbers(n_rows: int) -> pd.Series:
    return pd.Series(np.arange(1, n_rows + 1), name="row")
