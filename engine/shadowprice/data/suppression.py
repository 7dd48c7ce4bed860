"""People who must get no offer, from a file of their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.ids import id_keys, require_whole_ids
from shadowprice.data.io.frames import with_index
from shadowprice.data.keys import find_key, person_columns
from shadowprice.data.notices import Notice
from shadowprice.data.people import People
from shadowprice.data.table import Table
from shadowprice.errors import InputError


def find_suppressed(people: People, file: Table) -> tuple[np.ndarray, list[Notice]]:
    """Any doubt bars the person."""
    file, rows = with_index(file), people.rows
    theirs = _listed_column(people, file)
    ours = theirs if rows.has(theirs) else people.id_column
    if ours is None:
        raise InputError(f"{rows.name} has no ids to look for in {file.name}. Name them (--id).")
    require_whole_ids(file, theirs)
    own, held = id_keys(file.raw(theirs)), id_keys(rows.raw(ours))
    # With no header, the first id is taken for one.
    listed = pa.concat_arrays([own.drop_null(), id_keys(pa.array(file.columns)).drop_null()])
    is_named = np.asarray(pc.is_in(held, listed))

    absent = listed.filter(pc.invert(pc.is_in(listed, held)))
    absent = pa.concat_arrays([absent, pa.array(file.footer, pa.string())])
    words = _words(absent)
    is_alike = _is_among(held, pa.concat_arrays([absent, words]))
    addresses = words.filter(pc.match_substring(words, "@"))
    is_unlisted = np.array(own.is_null())
    for column in person_columns(rows, rows.columns):
        keys = id_keys(rows.raw(column))
        is_alike |= _is_among(keys, addresses)
        if file.has(column):
            others = id_keys(file.raw(column))
            is_alike |= _is_among(keys, others.filter(own.is_null()))
            is_unlisted &= np.asarray(others.is_null())
    is_blank = np.asarray(held.is_null())

    doubts = {
        "also bars {:,} rows that it names in another way, such as by letter case, leading zeros "
        "or address": is_alike & ~is_named,
        "also bars {:,} rows that have no id to look for": is_blank,
        "has {:,} rows with no id, which bar nobody": is_unlisted,
    }
    notices = [
        Notice("warning", f"{file.name} {text.format(is_so.sum())}.")
        for text, is_so in doubts.items()
        if is_so.any()
    ]
    if n_named := int(people.with_any_row(is_named).sum()):
        notices.append(Notice("info", f"{file.name} bars {n_named:,} of these people."))
    elif not is_alike.any():
        text = f"{file.name} bars nobody: none of its ids is in '{ours}'."
        notices.append(Notice("warning", text))
    return people.with_any_row(is_named | is_alike | is_blank), notices


def listed_ids(people: People, file: Table) -> dict[str, pa.Array]:
    """For people yet to come: by the audience's column, the values that bar them."""
    file, rows = with_index(file), people.rows
    theirs = _listed_column(people, file)
    listed = pa.concat_arrays([id_keys(file.raw(theirs)), id_keys(pa.array(file.columns))])
    listed = pa.concat_arrays([listed.drop_null(), pa.array(file.footer, pa.string())])
    words = _words(listed)
    ours = rows.find(theirs) if rows.has(theirs) else people.key
    found = {ours: pa.concat_arrays([listed, words])}
    for column in {*person_columns(rows, rows.columns)} - {ours}:
        others = words.filter(pc.match_substring(words, "@"))
        if file.has(column):
            unlisted = id_keys(file.raw(column)).filter(id_keys(file.raw(theirs)).is_null())
            others = pa.concat_arrays([others, unlisted.drop_null()])
        if len(others):
            found[column] = others
    return found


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


def _is_among(keys: pa.Array, listed: pa.Array) -> np.ndarray:
    """By what is left after a spreadsheet, or a person, has typed an id again."""
    ours, theirs = (pc.utf8_ltrim(pc.utf8_lower(x), "+0") for x in (keys, listed))
    return np.array(pc.is_in(ours, theirs.filter(pc.not_equal(theirs, ""))))


def _words(cells: pa.Array) -> pa.Array:
    """One cell may hold several ids, or a name beside an address."""
    return pc.split_pattern_regex(cells, r'[\s,;|"]+').flatten()
