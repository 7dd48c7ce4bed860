"""Which rows belong to one person."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.spelling import tidy
from shadowprice.data.table import Table


def number_people(
    id_column: str | None, first: Table, second: Table | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One number for each person across both tables. A row without an id is its own person."""
    ids = pa.concat_arrays(
        [
            pc.utf8_trim_whitespace(table.raw(id_column).cast(pa.string()))
            if id_column and table.has(id_column)
            else pa.nulls(table.n_rows, pa.string())
            for table in filter(None, (first, second))
        ]
    )
    codes = pc.if_else(tidy(ids).is_null(), None, ids).dictionary_encode().indices
    known = codes.fill_null(-1).to_numpy()
    person = np.where(known < 0, known.max() + np.cumsum(known < 0), known)
    return person[: first.n_rows], person[first.n_rows :]
