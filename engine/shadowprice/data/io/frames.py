"""A table that the caller holds in memory."""

import hashlib
import sys

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from shadowprice.data import database
from shadowprice.data.parsing import as_text
from shadowprice.data.table import Table
from shadowprice.options.types import DataFrame

NAME = "the data frame"


def read_frame(source: DataFrame) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_frame()
    cells = _from_pandas(source) if isinstance(source, pd.DataFrame) else _from_stream(source)
    table = Table(NAME, cells, "")
    plain = cells.select([x for x in table.columns if not table.is_nested(x)])
    hashes = pd.util.hash_pandas_object(plain.to_pandas(), index=False).to_numpy()
    table.fingerprint = hashlib.sha256(hashes.tobytes()).hexdigest()
    if isinstance(source, pd.DataFrame):
        table.frame = source.set_axis(table.columns, axis="columns")
    return table


def with_index(table: Table) -> Table:
    """A named index of the caller's frame may be its ids, so it becomes a column too."""
    frame = table.frame
    if frame is None:
        return table
    levels = [x for x in frame.index.names if isinstance(x, str) and not table.has(x)]
    if not levels:
        return table
    return read_frame(frame.assign(**{x: frame.index.get_level_values(x) for x in levels}))


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    columns = [_column(values) for _, values in frame.items()]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _column(values: pd.Series) -> pa.Array:
    """Objects, categories, periods and the like become text, as they would in a file."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if values.dtype.kind == "O" and infer_dtype(values.head(100).astype(object)) == "decimal":
        return as_text(pa.array(values, from_pandas=True))
    return pa.array(values.astype("string") if values.dtype.kind in "Oc" else values)


def _from_stream(source: DataFrame) -> pa.Table:
    """Through DuckDB, so that its types are those of a file."""
    stream = pa.RecordBatchReader.from_stream(source)
    with database.connect() as db:
        cells = database.fetch(db.from_arrow(stream.read_all()), NAME, sys.maxsize)
    return cells.rename_columns(stream.schema.names)
