"""A simulated world of any width and length, written piece by piece."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.worlds import N_NUMBERS, draw_world
from shadowprice.data.simulator import Simulated

_PIECE_ROWS = 250_000
_FIRST_IDS = {"experiment": 10**10, "log": 2 * 10**10, "audience": 3 * 10**10}


def draw_wide(source: str, n_rows: int, n_features: int, seed: int, piece: int = 0) -> Simulated:
    """The `doses` world, with five offers, padded with features that mean nothing."""
    world = draw_world("doses", seed, source, n_rows, piece)
    rng = np.random.default_rng([seed, piece, _FIRST_IDS[source]])
    noise = rng.standard_normal((n_rows, n_features - N_NUMBERS - 2), np.float32).round(2)
    ids = _FIRST_IDS[source] + piece * _PIECE_ROWS + np.arange(n_rows)
    parts = pd.Series(ids, name="customer_id"), world.table, pd.DataFrame(noise).add_prefix("z")
    return Simulated(pd.concat(parts, axis="columns"), world.revenue, world.cost)


def write_wide(path: Path, source: str, n_rows: int, n_features: int, seed: int) -> Path:
    """A folder of Parquet. One that is there already is kept, since large ones take minutes."""
    path.mkdir(parents=True, exist_ok=True)
    for piece, start in enumerate(range(0, n_rows, _PIECE_ROWS)):
        if not (file := path / f"part-{piece}.parquet").exists():
            table = draw_wide(
                source, min(_PIECE_ROWS, n_rows - start), n_features, seed, piece
            ).table
            table = table.astype(dict.fromkeys(table.select_dtypes("float64"), "float32"))
            pq.write_table(pa.table(table), file, use_dictionary=["city", "tier", "offer"])
    return path
