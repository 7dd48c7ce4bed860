"""Which rows belong to one person, in one table or across two.

People are numbered and counted by the 64-bit hashes of their ids, to save memory.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data import database
from shadowprice.data.parsing import NO_VALUE, SHEET_ERROR, as_text, unescaped
from shadowprice.data.table import Table

_PIECE_ROWS = 2**20
WHOLE_FLOAT = r"^(-?\d+)\.0+$"
_SPOILT = rf"^\d([.,]\d+)?[eE]\+\d+$|{SHEET_ERROR}"


def number_people(
    id_column: str | None, first: Table, second: Table | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """One number for each person across both tables. A row without an id is its own person."""
    hashes = np.concatenate(
        [id_hashes(table, id_column) for table in filter(None, (first, second))]
    )
    is_known = hashes != 0
    person = np.empty(len(hashes), np.int64)
    person[is_known], people = pd.factorize(hashes[is_known])
    person[~is_known] = len(people) + np.arange((~is_known).sum())
    return person[: first.n_rows], person[first.n_rows :]


def count_repeats(hashes: np.ndarray) -> int:
    """How many rows have the id of an earlier one."""
    hashes = np.sort(hashes)
    return int(((hashes[1:] == hashes[:-1]) & (hashes[1:] != 0)).sum())


def match_rows(
    table: Table, id_column: str, wanted: pa.Array, whose: str, remedy: str
) -> np.ndarray | None:
    """The table's row for each wanted id, or None if it has just those, in that order.

    Rows with other ids are ignored. A message about missing ids says `whose` they are, and ends
    with `remedy`.
    """
    held, sought = (id_keys(ids).to_pandas() for ids in (table.raw(id_column), wanted))
    if held.equals(sought):
        return None
    is_repeat = held.duplicated().to_numpy()
    table.refuse_rows(id_column, is_repeat, "repeats an id", "Give one row for each person.")
    rows = pd.Index(held).get_indexer(sought)
    if (is_missing := rows < 0).any():
        example = sought[is_missing].iloc[0]
        table.refuse(f"it lacks {is_missing.sum():,} of {whose}, such as '{example}'. {remedy}")
    return rows


def id_keys(values: pa.Array) -> pa.Array:
    """Text that is the same whichever type or file stored the id; null where there is none."""
    text = as_text(values)
    if pa.types.is_integer(values.type) or is_all_digits(text):
        return text
    text = pc.utf8_trim_whitespace(unescaped(text))
    if pc.any(pc.match_substring_regex(text, WHOLE_FLOAT)).as_py():
        text = pc.replace_substring_regex(text, WHOLE_FLOAT, r"\1")
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(NO_VALUE)), None, text)


def is_all_digits(text: pa.Array) -> bool:
    """Most ids are, and then need no slower look."""
    return bool(pc.all(pc.ascii_is_decimal(text)).as_py())


def require_whole_ids(table: Table, column: str) -> None:
    """An id that lost digits reaches nobody, or somebody else."""
    for piece in table.pieces(_PIECE_ROWS, only=column):
        values = piece.raw(column)
        if pa.types.is_floating(values.type):
            numbers = np.asarray(values)
            is_cut = np.abs(numbers) >= 2 ** (np.finfo(numbers.dtype).nmant + 1)
        elif pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            if is_all_digits(values):
                continue
            is_cut = np.asarray(pc.match_substring_regex(values, _SPOILT).fill_null(False))
        else:
            return
        piece.refuse_rows(column, is_cut, "has lost digits, or is an error,", "Export it as text.")


def id_hashes(table: Table, column: str | None, is_unpadded: bool = False) -> np.ndarray:
    """0 where there is no id. `is_unpadded` drops leading zeros, as a spreadsheet may."""
    hashes = np.zeros(table.n_rows, np.uint64)
    if not (column and table.has(column)):
        return hashes
    with database.connect() as db:
        for piece in table.pieces(_PIECE_ROWS, only=column):
            keys = id_keys(piece.raw(column))
            if is_unpadded:
                keys = pc.replace_substring_regex(keys, r"^0+(\d+)$", r"\1")
            ids = pa.table({"id": keys})
            found = db.from_arrow(ids).project("if(id IS NULL, 0, hash(id))")
            hashes[piece.first_row :][: piece.n_rows] = found.to_arrow_table()[0].to_numpy()
    return hashes
