"""People as a run sees them, scored and solved in pieces."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.content import row_hashes
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import count_repeats, number_people
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import Oddities
from shadowprice.data.roles import guess_id
from shadowprice.data.sampling import sample_rows
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.model import UpliftModel

ROW = "row"
_LEAST_PIECES, LEAST_PIECE_ROWS = 8, 32_768


@dataclass(frozen=True)
class Audience:
    """`sample` holds the features of the rows `sampled`. With no `id_column`, rows are numbered."""

    run: UpliftRun
    table: Table | None
    id_column: str | None
    knapsack: Knapsack
    sampled: np.ndarray
    sample: np.ndarray
    notices: list[Notice]

    @classmethod
    def of_table(
        cls, run: UpliftRun, table: Table, device: str = "auto", workers: Workers | None = None
    ) -> "Audience":
        id_column = id_column_of(table, run.roles.id)
        notices = []
        if repeats := count_repeats(table, id_column):
            text = f"{table.name} repeats an id in {repeats:,} rows. Each row gets its own offer."
            notices.append(Notice("warning", text))
        encoder = run.encoder
        workers = workers or Workers()
        pieces = pieces_of(table, encoder)
        sampled = sample_rows(table.n_rows)
        shares = np.split(sampled, sampled.searchsorted([x.first_row for x in pieces[1:]]))
        solve = partial(_solve_piece, encoder, run.model_on(device))
        solved, remarks = workers.keep(solve, pieces, shares)
        samples, oddities = zip(*remarks, strict=True)
        notices += encoder.notices(table, oddities)
        knapsack = Knapsack(solved, workers)
        return cls(run, table, id_column, knapsack, sampled, np.concatenate(samples), notices)

    @classmethod
    def of_experiment(cls, run: UpliftRun) -> "Audience":
        features = run.evidence.features.numpy()
        sampled = sample_rows(len(run.evidence))
        knapsack = Knapsack.of(run.experiment_predictions)
        return cls(run, None, None, knapsack, sampled, features[sampled], [])

    def __len__(self) -> int:
        return len(self.knapsack)

    @property
    def predictions(self) -> Predictions:
        return self.knapsack.predictions

    @cached_property
    def features(self) -> np.ndarray:
        if len(self.sample) == len(self):
            return self.sample
        if self.table is None:
            return self.run.evidence.features.numpy()
        return self.run.encoder.encode(self.table)[0]

    @cached_property
    def hashes(self) -> np.ndarray:
        """Of each person's values."""
        if self.table is None:
            return np.arange(len(self), dtype=np.uint64)
        return row_hashes(self.table, self.id_column)

    def clusters(self, column: str) -> np.ndarray:
        """Each person's group in this column, numbered from 0. A blank is a group of its own."""
        if self.table:
            return number_people(self.table.find(column), self.table)[0]
        if column_key(column) != column_key(self.run.record.design.cluster or ""):
            raise InputError(f"A list by '{column}' needs an audience from a file.")
        return self.run.evidence.person.numpy()

    def ids(self) -> Iterator[pa.Array]:
        """For each of the knapsack's pieces."""
        if self.table is None:
            return iter([pa.array(np.arange(1, len(self) + 1))])
        pieces = self.table.pieces(self.knapsack.sizes[0], only=self.id_column)
        return (ids_of(piece, self.id_column) for piece in pieces)


def pieces_of(table: Table, encoder: Encoder) -> list[Table]:
    """They go by the table alone, so that any machine, or many, makes the same plan."""
    size = max(LEAST_PIECE_ROWS, math.ceil(table.n_rows / _LEAST_PIECES))
    return table.pieces(min(size, encoder.piece_rows))


def id_column_of(table: Table, column: str | None) -> str | None:
    return table.find(column) if column else guess_id(table)


def ids_of(table: Table, column: str | None) -> pa.Array:
    """As typed, or row numbers if the table has none."""
    return table.raw(column) if column else pa.array(table.first_row + 1 + np.arange(table.n_rows))


def as_frame(cells: pa.Table) -> pd.DataFrame:
    """The user's ids, which come first, keep their own type."""
    frame = cells.select(range(1, cells.num_columns)).to_pandas()
    name = cells.column_names[0]
    frame.insert(0, name, cells[0].to_pandas(types_mapper=None if name == ROW else pd.ArrowDtype))
    return frame


def _solve_piece(
    encoder: Encoder, model: UpliftModel, piece: Table, sampled: np.ndarray
) -> tuple[SolvedPiece, tuple[np.ndarray, Oddities]]:
    features, oddities = encoder.encode_piece(piece)
    solved = SolvedPiece(model.predict(features).to(model.device)).on_cpu()
    return solved, (np.ascontiguousarray(features[sampled - piece.first_row]), oddities)
