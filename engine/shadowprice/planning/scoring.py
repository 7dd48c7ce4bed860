"""Score people with a run."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from shadowprice.cluster.connection import people_and_workers
from shadowprice.conversion.network import ConversionNetwork
from shadowprice.data.io.writing import check_output, write_table
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import Oddities
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.data.spilling import kept
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.planning import PredictOptions
from shadowprice.planning.audience import ROW, id_column_of, ids_of, pieces_of
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.loading import load_any
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.training.device import placed
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.model import UpliftModel


def score_people(options: PredictOptions) -> tuple[pa.Table, list[Notice]]:
    """As an Arrow table, which need not fit in memory. It is written to `out`, if that is given."""
    if options.out:
        check_output(Path(options.out), options.people)
    opened = load_any(options.run)
    device = "cpu" if options.ray else options.device
    if isinstance(opened, ConversionRun):
        encoder = opened.record.encoder
        score = partial(_rates, placed(opened.model, device))
    elif isinstance(opened, UpliftRun):
        first = "revenue" if opened.predicts_revenue else "score"
        encoder = opened.encoder
        score = partial(_outcomes, opened.model_on(device), opened.outcome, first, opened.labels)
    else:
        raise InputError("Only runs from `train` and `cvr` predict. For bids, use `bid score`.")
    table, workers = people_and_workers(options.people, options.ray, options.encoding)
    id_column = id_column_of(table, opened.record.roles.id)

    def score_piece(piece: Table) -> tuple[pa.Table, Oddities]:
        features, found = encoder.encode_piece(piece)
        return pa.table({id_column or ROW: ids_of(piece, id_column), **score(features)}), found

    scored = workers.map(score_piece, pieces_of(table, encoder))
    parts, oddities = zip(*kept(scored), strict=True)
    cells = pa.concat_tables(parts, promote_options="permissive")
    if options.out:
        write_table(cells, Path(options.out))
    return cells, encoder.notices(table, oddities)


def _outcomes(
    model: UpliftModel, outcome: PrimaryOutcome, first: str, labels: list[str], features: np.ndarray
) -> dict[str, np.ndarray]:
    predictions = model.predict(features)
    levels, cost = predictions.revenue.numpy(), predictions.cost.numpy()
    if first == "revenue":  # A score is no level, and more of it is always better.
        # Far from 0, float32 would round the offers' effects away.
        levels = outcome.from_gain(levels.astype(float) if outcome.origin else levels)
    return {
        f"{name}_{label}": values[:, arm]
        for arm, label in enumerate(labels)
        for name, values in ((first, levels), ("cost", cost))
    }


def _rates(model: ConversionNetwork, features: np.ndarray) -> dict[str, np.ndarray]:
    rows = torch.from_numpy(features).to(model.start.device)
    ctr, cvr = score_rows(model.rates, rows).numpy(force=True)
    return {"ctr": ctr, "cvr": cvr, "ctcvr": ctr * cvr}
