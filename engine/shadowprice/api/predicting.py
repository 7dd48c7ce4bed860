"""Score people with a run."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from shadowprice.api.audiences import ROW, as_frame, id_column_of, ids_of, pieces_of
from shadowprice.api.loading import FilePath, RunSource, load
from shadowprice.cluster.connecting import people_and_workers
from shadowprice.conversion.network import ConversionNetwork
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import Oddities
from shadowprice.data.reading import Source
from shadowprice.data.spilling import kept
from shadowprice.data.table import Table
from shadowprice.data.writing import check_output, write_table
from shadowprice.errors import InputError
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.uplift_run import Run
from shadowprice.training.device import placed
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.model import UpliftModel


def predict(
    run: RunSource,
    people: Source,
    *,
    out: FilePath | None = None,
    device: str = "auto",
    ray: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Revenue and cost under every offer, or conversion rates; notices are in `.attrs`."""
    cells, notices = predict_cells(run, people, out, device, ray, encoding)
    frame = as_frame(cells)
    frame.attrs["notices"] = notices
    return frame


def predict_cells(
    run: RunSource,
    people: Source,
    out: FilePath | None,
    device: str,
    ray: str | None,
    encoding: str | None,
) -> tuple[pa.Table, list[Notice]]:
    """The same as an Arrow table, which need not fit in memory."""
    if out:
        check_output(Path(out), people)
    opened, device = load(run), "cpu" if ray else device
    if isinstance(opened, ConversionRun):
        encoder, score = opened.record.encoder, partial(_rates, placed(opened.model, device))
    elif isinstance(opened, Run):
        record = opened.record
        first = "revenue" if record.predicts_revenue else "score"
        encoder = record.blueprint.encoder
        score = partial(_outcomes, opened.model_on(device), first, record.labels)
    else:
        raise InputError("Only runs from `train` and `cvr` predict. For bids, use `bid score`.")
    table, workers = people_and_workers(people, ray, encoding)
    id_column, oddities = id_column_of(table, opened.record.roles.id), []

    def score_piece(piece: Table) -> tuple[pa.Table, Oddities]:
        features, found = encoder.encode_piece(piece)
        return pa.table({id_column or ROW: ids_of(piece, id_column), **score(features)}), found

    scored = workers.map(score_piece, pieces_of(table, encoder))
    parts, oddities = zip(*kept(scored), strict=True)
    cells = pa.concat_tables(parts, promote_options="permissive")
    if out:
        write_table(cells, Path(out))
    return cells, encoder.notices(table, oddities)


def _outcomes(
    model: UpliftModel, first: str, labels: list[str], features: np.ndarray
) -> dict[str, np.ndarray]:
    predictions = model.predict(features)
    return {
        f"{name}_{label}": values[:, arm].numpy()
        for arm, label in enumerate(labels)
        for name, values in ((first, predictions.revenue), ("cost", predictions.cost))
    }


def _rates(model: ConversionNetwork, features: np.ndarray) -> dict[str, np.ndarray]:
    rows = torch.from_numpy(features).to(model.start.device)
    ctr, cvr = score_rows(model.rates, rows).numpy(force=True)
    return {"ctr": ctr, "cvr": cvr, "ctcvr": ctr * cvr}
