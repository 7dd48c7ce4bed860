"""Which rows belong to one person, in one table or across two.

People are numbered and counted by the 64-bit hashes of their ids, to save memory.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data import database
from shadowprice.data.parsing import tidy
from shadowprice.data.table import Table

_PIECE_ROWS = 2**20


def number_people(
    id_column: str | None, first: Table, second: Table | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One number for each person across both tables. A row without an id is its own person."""
    hashes = np.concatenate([_hashes(table, id_column) for table in filter(None, (first, second))])
    is_known = hashes != 0
    person = np.empty(len(hashes), np.int64)
    person[is_known], people = pd.factorize(hashes[is_known])
    person[~is_known] = len(people) + np.arange((~is_known).sum())
    return person[: first.n_rows], person[first.n_rows :]


def count_repeats(table: Table, id_column: str | None) -> int:
    """How many rows have the id of an earlier one."""
    hashes = _hashes(table, id_column)
    hashes.sort()
    return int(((hashes[1:] == hashes[:-1]) & (hashes[1:] != 0)).sum())


def match_rows(
    table: Table, id_column: str, wanted: pa.Array, whose: str, remedy: str
) -> np.ndarray | None:
    """The table's row for each wanted id, or None if it has just those, in that order.

    Rows with other ids are ignored. A message about missing ids says `whose` they are, and ends
    with `remedy`.
    """
    held, sought = (as_typed(ids).to_pandas() for ids in (table.raw(id_column), wanted))
    if held.equals(sought):
        return None
    is_repeat = held.duplicated().to_numpy()
    table.refuse_rows(id_column, is_repeat, "repeats an id", "Give one row for each person.")
    rows = pd.Index(held).get_indexer(sought)
    if (is_missing := rows < 0).any():
        example = sought[is_missing].iloc[0]
        table.refuse(f"it lacks {is_missing.sum():,} of {whose}, such as '{example}'. {remedy}")
    return rows


def as_typed(values: pa.Array) -> pa.Array:
    """Text, without the ' that our CSV files put before what a spreadsheet would run."""
    text = pc.replace_substring_regex(values.cast(pa.string()), r"^'(\s*[=+\-@])", r"\1")
    return pc.utf8_trim_whitespace(text)


def _hashes(table: Table, column: str | None) -> np.ndarray:
    """0 where there is no id."""
    hashes = np.zeros(table.n_rows, np.uint64)
    if not (column and table.has(column)):
        return hashes
    with database.connect() as db:
        for piece in table.pieces(_PIECE_ROWS, only=column):
            typed = piece.raw(column)
            ids = typed.cast(pa.string())
            if not pa.types.is_integer(typed.type):
                ids = pc.if_else(tidy(ids).is_null(), None, pc.utf8_trim_whitespace(ids))
            found = db.from_arrow(pa.table({"id": ids})).project("if(id IS NULL, 0, hash(id))")
            hashes[piece.first_row :][: piece.n_rows] = found.to_arrow_table()[0].to_numpy()
    return hashes
