"""What a table's rows hold, whichever format they were stored in."""

from contextlib import suppress

import numpy as np
import pandas as pd

from shadowprice.data.parsing import tidy
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import column_key


def row_hashes(table: Table, id_column: str | None) -> np.ndarray:
    """A 64-bit hash of each row's values."""
    hashes = np.zeros(table.n_rows, np.uint64)
    for column in sorted(table.columns, key=column_key):
        if not table.is_nested(column):
            values = _values(table, column, is_exact=column == id_column)
            hashes = pd.util.hash_array(hashes) + pd.util.hash_array(values)
    return hashes


def _values(table: Table, column: str, is_exact: bool) -> np.ndarray:
    """Numbers go through float32, since some files keep no more."""
    with suppress(InputError):  # A column that no plan reads may hold anything.
        kind = table.kind(column)
        if kind != "text":
            values = table.days(column) if kind == "date" else table.numbers(column, True)
            return np.nan_to_num(values if is_exact else values.astype(np.float32), nan=np.pi) + 0
    return tidy(table.raw(column)).fill_null("").to_numpy(zero_copy_only=False)
