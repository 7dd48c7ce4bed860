"""Several files with the same columns, as one table."""

import hashlib

import numpy as np
import pyarrow as pa

from shadowprice.data.parsing import as_text, parse_seconds
from shadowprice.data.roles import is_named_like_id
from shadowprice.data.table import JoinedFile, Table
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.roles import ColumnRoles


def join_tables(tables: list[Table], roles: ColumnRoles, is_experiment: bool) -> Table:
    """Each file is read by its own spelling of numbers and dates.

    A column that only some experiments have is blank for the others, and so can still show how
    their offers were given. One that only some logs have is left out.
    """
    names = [table.name for table in tables]
    names = [
        f"{name} {place}" if names.count(name) > 1 else name for place, name in enumerate(names, 1)
    ]
    fingerprints = [table.fingerprint for table in tables]
    if repeated := [
        name for name, x in zip(names, fingerprints, strict=True) if fingerprints.count(x) > 1
    ]:
        raise InputError(f"{' and '.join(repeated)} hold the same rows. Give each file once.")

    needed = [roles.treatment, roles.revenue, roles.cost, roles.redeemed]
    if is_experiment:
        needed += [*roles.outcomes, *(roles.features or ())]
    for table in tables:
        for column in filter(None, needed):
            table.find(column)
    plain = [
        x
        for table in tables
        for x in table.columns
        if not any(t.has(x) and t.is_nested(x) for t in tables)
    ]
    partial = [x for x in plain if not all(table.has(x) for table in tables)]
    kept = {column_key(x) for x in (roles.id, roles.time) if x}
    columns = [x for x in plain if is_experiment or x not in partial or column_key(x) in kept]
    labelled = {column_key(x) for x in (roles.treatment, roles.id, roles.cluster) if x}
    cells = {
        column: _joined(tables, column, key in labelled or is_named_like_id(column))
        for key, column in {column_key(x): x for x in reversed(columns)}.items()
    }

    fingerprint = hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()
    joined = Table(" + ".join(names), pa.table(dict(reversed(cells.items()))), fingerprint)
    joined.files = tuple(
        JoinedFile(name, x.n_rows, x.fingerprint) for name, x in zip(names, tables, strict=True)
    )
    joined.footer = tuple(line for table in tables for line in table.footer)
    joined.partial = tuple(x for x in joined.columns if x in partial)
    return joined


def _joined(tables: list[Table], column: str, is_text: bool) -> pa.ChunkedArray:
    holders = [x for x in tables if x.has(column) and x.raw(column).null_count < x.n_rows]
    kinds = {"text"} if is_text else {table.kind(column) for table in holders}

    def read(table: Table) -> pa.Array:
        if kinds == {"number"}:
            return pa.array(table.numbers(column, is_feature=True), from_pandas=True)
        if kinds == {"date"}:
            seconds = 86_400 * table.days(column) + parse_seconds(table.raw(column))
            whole = pa.array(np.nan_to_num(seconds).astype(np.int64), mask=np.isnan(seconds))
            return whole.cast(pa.timestamp("s"))
        return as_text(table.raw(column))

    parts = {id(table): read(table) for table in holders}
    stored = next((part.type for part in parts.values()), pa.string())
    return pa.chunked_array([parts.get(id(x), pa.nulls(x.n_rows, stored)) for x in tables])
