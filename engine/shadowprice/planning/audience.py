"""People as a run sees them, scored and solved in pieces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.workers import Workers
from shadowprice.data.checks.drift import Drift, find_drift
from shadowprice.data.checks.scores import with_like_spread
from shadowprice.data.checks.shift import Shift, measure_shift
from shadowprice.data.content import row_hashes
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import number_people
from shadowprice.data.io.frames import with_index
from shadowprice.data.io.reading import read_table
from shadowprice.data.io.sources import as_several
from shadowprice.data.keys import ROW, key_of
from shadowprice.data.notices import Notice
from shadowprice.data.oddities import Oddities
from shadowprice.data.people import People, own_cells
from shadowprice.data.sampling import sample_rows
from shadowprice.data.suppression import find_suppressed
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.audience import AudienceOptions, RepeatedRow
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.core.model import UpliftModel

_LEAST_PIECES, LEAST_PIECE_ROWS = 8, 32_768


@dataclass(frozen=True)
class Audience:
    """`sample` holds the features of the people `sampled`. The experiment's own have no `people`.

    `encoder` is the run's, less any feature whose unit has changed. `suppressed` says whom each
    suppression file bars, and `absent` names the run's context that these people lack.
    """

    run: UpliftRun
    people: People | None
    encoder: Encoder
    knapsack: Knapsack
    sampled: np.ndarray
    sample: np.ndarray
    notices: list[Notice]
    repeats: RepeatedRow | None = None
    suppressed: tuple[tuple[DataFile, np.ndarray], ...] = ()
    absent: Sequence[str] = ()
    drift: Drift = field(default_factory=Drift)

    @classmethod
    def of_table(
        cls,
        run: UpliftRun,
        table: Table,
        options: AudienceOptions | None = None,
        encoding: str | None = None,
        device: str = "auto",
        workers: Workers | None = None,
    ) -> "Audience":
        options, workers = options or AudienceOptions(), workers or Workers()
        files = [read_table(source, encoding) for source in as_several(options.suppress)]
        table = run.scored(with_index(table))
        id_column = key_of(table, options.id, run.roles, run.encoder)
        people = People.by_id(table, id_column, run.encoder, options.repeats)
        table = people.table
        drift = find_drift(run.encoder, table)
        encoder = run.encoder.ignoring(drift.other_units)
        pieces = pieces_of(table, encoder)
        sampled = sample_rows(table.n_rows)
        shares = np.split(sampled, sampled.searchsorted([x.first_row for x in pieces[1:]]))
        solve = partial(_solve_piece, encoder, run.model_on(device))
        solved, remarks = workers.keep(solve, pieces, shares)
        samples, oddities = zip(*remarks, strict=True)
        notices = [*people.notices, *drift.notices, *encoder.notices(table, oddities)]
        knapsack, sample = Knapsack(solved, workers), np.concatenate(samples)
        audience = cls(run, people, encoder, knapsack, sampled, sample, notices, options.repeats)
        return replace(audience, absent=encoder.absent_from(table), drift=drift).suppressing(files)

    @classmethod
    def of_experiment(cls, run: UpliftRun) -> "Audience":
        features = run.evidence.features.numpy()
        sampled = sample_rows(len(run.evidence))
        knapsack = Knapsack.of(run.experiment_predictions)
        return cls(run, None, run.encoder, knapsack, sampled, features[sampled], [])

    def suppressing(self, files: Sequence[Table]) -> "Audience":
        suppressed, notices = [*self.suppressed], [*self.notices]
        for file in files:
            if self.people is None:
                raise InputError("A suppression file needs an audience from a file.")
            is_barred, remarks = find_suppressed(self.people, file)
            suppressed.append((DataFile.of(file), is_barred))
            notices += remarks
        return replace(self, suppressed=tuple(suppressed), notices=notices)

    @property
    def table(self) -> Table | None:
        """One row for each person."""
        return self.people.table if self.people else None

    @property
    def id_column(self) -> str | None:
        return self.people.id_column if self.people else None

    @property
    def is_suppressed(self) -> np.ndarray | None:
        return np.any([x for _, x in self.suppressed], 0) if self.suppressed else None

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
        return self.encoder.encode(self.table)[0]

    @cached_property
    def experiment_features(self) -> np.ndarray:
        """Those of the run's experiment, as far as these people have them too."""
        features = self.run.evidence.features.numpy()
        places = self.encoder.places() if self.absent else ()
        is_held = [x.name not in self.absent for x, _ in places for _ in range(x.width)]
        return features * np.array(is_held) if self.absent else features

    @cached_property
    def shift(self) -> Shift:
        """From the experiment's people. Scores are asked only where no feature is left to ask."""
        encoder, ours = self.run.encoder, self.experiment_features
        scores = [at.start for x, at in encoder.places() if x.kind == "score"]
        if scores and len(scores) + len(self.absent) == len(encoder.features):
            return measure_shift(ours, with_like_spread(ours, self.sample, scores))
        return measure_shift(ours, self.sample, [*encoder.ranks, *scores])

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

    def own_cells(self, kept: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        """The ids and these columns, for each of the knapsack's pieces."""
        if self.table is None:
            return iter([{ROW: pa.array(np.arange(1, len(self) + 1))}])
        pieces = self.table.pieces(self.knapsack.sizes[0], only=None if kept else self.id_column)
        return (own_cells(piece, self.id_column, kept) for piece in pieces)


def pieces_of(table: Table, encoder: Encoder) -> list[Table]:
    """They go by the table alone, so that any machine, or many, makes the same plan."""
    size = max(LEAST_PIECE_ROWS, math.ceil(table.n_rows / _LEAST_PIECES))
    return table.pieces(min(size, encoder.piece_rows))


def _solve_piece(
    encoder: Encoder, model: UpliftModel, piece: Table, sampled: np.ndarray
) -> tuple[SolvedPiece, tuple[np.ndarray, Oddities]]:
    features, oddities = encoder.encode_piece(piece)
    solved = SolvedPiece(model.predict(features).to(model.device)).on_cpu()
    return solved, (np.ascontiguousarray(features[sampled - piece.first_row]), oddities)
