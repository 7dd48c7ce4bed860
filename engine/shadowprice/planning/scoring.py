"""Score people with a run."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from shadowprice.cluster.connection import people_and_workers
from shadowprice.conversion.network import ConversionNetwork
from shadowprice.data.checks.drift import find_drift
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.writing import write_table
from shadowprice.data.keys import key_of
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import Oddities
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.data.people import People, own_cells
from shadowprice.data.spilling import kept
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.planning import PredictOptions
from shadowprice.planning.audience import pieces_of
from shadowprice.planning.doses import at_doses
from shadowprice.runs.conversion_run import ConversionRun
from shadowprice.runs.loading import load_any
from shadowprice.runs.outputs import check_output
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.training.device import placed
from shadowprice.training.scoring import score_rows
from shadowprice.uplift.core.model import UpliftModel


class Scored(NamedTuple):
    """`cells` has a row for each of the audience's, and need not fit in memory."""

    cells: pa.Table
    people: People
    kept: list[str]
    notices: list[Notice]


def score_people(options: PredictOptions) -> Scored:
    """The scores are written to `out`, if that is given."""
    check_output(options.out, options)
    opened = load_any(options.run)
    device = "cpu" if options.ray else options.device
    if isinstance(opened, ConversionRun):
        encoder = opened.record.encoder
        score = partial(_rates, placed(opened.model, device))
    elif isinstance(opened, UpliftRun):
        opened = at_doses(opened, options.doses)
        first = "revenue" if opened.predicts_revenue else "score"
        encoder = opened.encoder
        score = partial(_outcomes, opened.model_on(device), opened.outcome, first, opened.labels)
    else:
        raise InputError(
            "Only runs from `train`, `adopt` and `cvr` predict. For bids, use `bid score`."
        )
    table, workers = people_and_workers(options.people, options.ray, options.encoding)
    table = with_index(table)
    if isinstance(opened, UpliftRun):
        table = opened.scored(table)
    people = People.by_row(table, key_of(table, options.id, opened.record.roles, encoder))
    carried = people.own_columns(options.keep, [*score(np.zeros((1, encoder.width), np.float32))])
    drift = find_drift(encoder, table)
    encoder = encoder.ignoring(drift.other_units)

    id_column, key = people.id_column, people.key

    def score_piece(piece: Table) -> tuple[pa.Table, Oddities]:
        features, found = encoder.encode_piece(piece)
        own = own_cells(piece, id_column, carried)
        return pa.table({key: own[key]} | score(features) | own), found

    scored = workers.map(score_piece, pieces_of(table, encoder))
    parts, oddities = zip(*kept(scored), strict=True)
    cells = pa.concat_tables(parts, promote_options="permissive")
    if options.out:
        write_table(cells, options.out, options.overwrite)
    return Scored(cells, people, carried, [*drift.notices, *encoder.notices(table, oddities)])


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
