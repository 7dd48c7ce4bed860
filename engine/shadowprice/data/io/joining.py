"""Several files with the same columns, as one table."""

import hashlib

import numpy as np
import pyarrow as pa

from shadowprice.data.roles import is_named_like_id
from shadowprice.data.table import JoinedFile, Table
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.roles import ColumnRoles


def join_tables(tables: list[Table], roles: ColumnRoles, is_experiment: bool) -> Table:
    """Each file is read by its own spelling of numbers and dates.

    A column that only some files have is left out. But one that says how offers were given is kept,
    with blanks for the other files.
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
    optional = [roles.id, roles.time]
    if is_experiment:
        needed += [roles.cluster, *roles.outcomes, *(roles.features or ())]
        optional += [roles.propensity, roles.source, *roles.strata, *roles.after]
    for table in tables:
        for column in filter(None, needed):
            table.find(column)
    columns = [x for x in tables[0].columns if all(t.has(x) and not t.is_nested(x) for t in tables)]
    columns += [x for x in optional if x and any(table.has(x) for table in tables)]
    as_text = {column_key(x) for x in (roles.treatment, roles.id, roles.cluster) if x}
    cells = {
        column: _joined(tables, column, key in as_text or is_named_like_id(column))
        for key, column in {column_key(x): x for x in reversed(columns)}.items()
    }

    fingerprint = hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()
    joined = Table(" + ".join(names), pa.table(dict(reversed(cells.items()))), fingerprint)
    joined.files = tuple(
        JoinedFile(name, x.n_rows, x.fingerprint) for name, x in zip(names, tables, strict=True)
    )
    return joined


def _joined(tables: list[Table], column: str, is_text: bool) -> pa.ChunkedArray:
    holders = [x for x in tables if x.has(column) and x.raw(column).null_count < x.n_rows]
    kinds = {"text"} if is_text else {table.kind(column) for table in holders}

    def read(table: Table) -> pa.Array:
        if kinds == {"number"}:
            return pa.array(table.numbers(column, is_feature=True), from_pandas=True)
        if kinds == {"date"}:
            days = table.days(column)
            return pa.array(np.nan_to_num(days).astype(np.int32), mask=np.isnan(days)).cast(
                pa.date32()
            )
        return table.raw(column).cast(pa.string())

    parts = {id(table): read(table) for table in holders}
    stored = next((part.type for part in parts.values()), pa.string())
    return pa.chunked_array([parts.get(id(x), pa.nulls(x.n_rows, stored)) for x in tables])
