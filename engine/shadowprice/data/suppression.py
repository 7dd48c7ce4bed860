"""People who must get no offer, from a file of their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.ids import id_keys, require_whole_ids
from shadowprice.data.keys import find_key
from shadowprice.data.notices import Notice
from shadowprice.data.people import People
from shadowprice.data.table import Table
from shadowprice.errors import InputError


def find_suppressed(people: People, file: Table) -> tuple[np.ndarray, list[Notice]]:
    """Any doubt bars the person."""
    theirs = _listed_column(people, file)
    ours = theirs if people.rows.has(theirs) else people.id_column
    if ours is None:
        raise InputError(
            f"{people.rows.name} has no ids to look for in {file.name}. Name their column (--id)."
        )
    require_whole_ids(file, theirs)
    listed = id_keys(file.raw(theirs))
    if len(file.columns) == 1:  # It may have no header, and begin with an id.
        listed = pa.concat_arrays([listed, id_keys(pa.array(file.columns))])
    listed, held = listed.drop_null(), id_keys(people.rows.raw(ours))

    is_named = np.asarray(pc.is_in(held, listed))
    absent = listed.filter(pc.invert(pc.is_in(listed, held)))
    is_alike = np.asarray(pc.is_in(_loosely(held), _loosely(absent))) & ~is_named
    is_blank = np.asarray(held.is_null())
    remarks = {
        "have an id that it holds in another letter case, or with other leading zeros": is_alike,
        f"have no '{ours}' to look for in it": is_blank,
    }
    notices = [
        Notice("warning", f"{file.name} also bars {is_so.sum():,} rows that {what}.")
        for what, is_so in remarks.items()
        if is_so.any()
    ]
    if n_named := int(people.with_any_row(is_named).sum()):
        notices.append(Notice("info", f"{file.name} bars {n_named:,} of these people."))
    elif not is_alike.any():
        text = f"{file.name} bars nobody: none of its ids is in '{ours}'."
        notices.append(Notice("warning", text))
    return people.with_any_row(is_named | is_alike | is_blank), notices


def _listed_column(people: People, file: Table) -> str:
    if people.id_column and file.has(people.id_column):
        return people.id_column
    if len(file.columns) == 1:
        return file.columns[0]
    try:
        column = find_key(file, None)
    except InputError:
        column = None
    return column or file.refuse(f"no column is clearly its ids. Name that one '{people.key}'.")


def _loosely(keys: pa.Array) -> pa.Array:
    """What is left after a spreadsheet, or a person, has typed an id again."""
    return pc.utf8_ltrim(pc.utf8_lower(keys), "+0")
