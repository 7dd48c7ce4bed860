"""Score people with a run."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.frontier import Predictions
from shadowprice.api.loading import RunSource, load
from shadowprice.data.notices import Notice
from shadowprice.data.reading import Source, read_table
from shadowprice.data.roles import guess_id
from shadowprice.data.table import Table
from shadowprice.data.writing import check_output, write_table
from shadowprice.errors import InputError
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.uplift_run import Run
from shadowprice.training.scoring import score_rows


@dataclass(frozen=True)
class Audience:
    """People as a run sees them. `ids` are as typed, or row numbers if the table has none."""

    ids: pd.Series
    features: np.ndarray
    predictions: Predictions
    notices: list[Notice]
    table: Table | None = None

    @classmethod
    def of_table(cls, run: Run, table: Table) -> "Audience":
        ids, notices = ids_of(table, run.record.roles.id), []
        if repeats := int(ids.dropna().duplicated().sum()):
            text = f"{table.name} repeats an id in {repeats:,} rows. Each row gets its own offer."
            notices.append(Notice("warning", text))
        features, encoded = run.record.blueprint.encoder.encode(table)
        return cls(ids, features, run.model.predict(features), notices + encoded, table)

    @classmethod
    def of_experiment(cls, run: Run) -> "Audience":
        features = run.evidence.features.numpy()
        return cls(_row_numbers(len(features)), features, run.experiment_predictions, [])


def predict(
    run: RunSource,
    people: Source,
    *,
    out: str | os.PathLike[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Revenue and cost under every offer, or conversion rates; notices are in `.attrs`."""
    if out:
        check_output(Path(out), people)
    opened = load(run)
    if isinstance(opened, ConversionRun):
        table, notices = _rates(opened, read_table(people, encoding))
    elif isinstance(opened, Run):
        table, notices = _outcomes(opened, read_table(people, encoding))
    else:
        raise InputError("Only runs from `train` and `cvr` predict. For bids, use `bid score`.")
    if out:
        write_table(table, Path(out))
    table.attrs["notices"] = notices
    return table


def ids_of(table: Table, column: str | None) -> pd.Series:
    """As typed, or row numbers if the table has none."""
    if column := column or guess_id(table):
        return table.raw(column).to_pandas(types_mapper=pd.ArrowDtype).rename(table.find(column))
    return _row_numbers(table.n_rows)


def _outcomes(run: Run, table: Table) -> tuple[pd.DataFrame, list[Notice]]:
    audience = Audience.of_table(run, table)
    first = "revenue" if run.record.predicts_revenue else "score"
    columns = {
        f"{name}_{label}": values[:, arm].numpy()
        for arm, label in enumerate(run.record.labels)
        for name, values in (
            (first, audience.predictions.revenue),
            ("cost", audience.predictions.cost),
        )
    }
    return pd.DataFrame({audience.ids.name: audience.ids, **columns}), audience.notices


def _rates(run: ConversionRun, table: Table) -> tuple[pd.DataFrame, list[Notice]]:
    ids, (features, notices) = ids_of(table, run.record.roles.id), run.record.encoder.encode(table)
    ctr, cvr = score_rows(run.model.rates, torch.from_numpy(features)).numpy()
    return pd.DataFrame({ids.name: ids, "ctr": ctr, "cvr": cvr, "ctcvr": ctr * cvr}), notices


def _row_numbers(n_rows: int) -> pd.Series:
    return pd.Series(np.arange(1, n_rows + 1), name="row")
