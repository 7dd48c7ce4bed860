"""DuckDB, set up to stream."""

import glob
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from shadowprice.data.spilling import kept
from shadowprice.drafts import draft_folder
from shadowprice.errors import InputError

MAX_COLUMNS = 2_000
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_PACKING = 200
_CELLS_PER_BATCH = 2**22
_SETTINGS: dict[str, Any] = {
    "enable_external_file_cache": False,
    "autoinstall_known_extensions": False,
}
_DATED = {
    "date",
    "timestamp",
    "timestamp with time zone",
    *(f"timestamp_{x}" for x in ("s", "ms", "ns")),
}
# Arrow has no plain form of these, or one that loses digits.
_AS_TEXT = {
    "interval",
    "bignum",
    "hugeint",
    "uhugeint",
    "bit",
    "time with time zone",
    "variant",
    "geometry",
}


def connect() -> duckdb.DuckDBPyConnection:
    return _in_utc(duckdb.connect(config={**_SETTINGS, "temp_directory": ""}))


def _in_utc(db: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    return db.execute("SET TimeZone = 'UTC'")


@contextmanager
def open_file(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A view in the file must not be able to read other files, or the network."""
    settings = {**_SETTINGS, "enable_external_access": False, "memory_limit": "1GB"}
    with ExitStack() as stack:
        try:
            db = duckdb.connect(path, read_only=True, config=settings)
        except (duckdb.ConnectionException, duckdb.IOException):  # Someone may have it open.
            folder = stack.enter_context(draft_folder())
            for file in files_of(path):
                shutil.copyfile(file, folder / file.name)
            db = duckdb.connect(folder / path.name, read_only=True, config=settings)
        yield stack.enter_context(_in_utc(db))


def files_of(path: Path) -> list[Path]:
    """While a database is open, its latest changes are in a log beside it."""
    log = path.with_name(f"{path.name}.wal")
    return [path, log] if log.exists() else [path]


def literal(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return glob.escape(str(path.resolve()))


def quoted_name(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def plain(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Rare types become text, and a date of 'infinity' a blank."""

    def column(name: str, kind: str) -> str:
        if kind in _DATED:
            return f"if(isfinite({name}), {name}, NULL) AS {name}"
        return f"{name}::VARCHAR AS {name}" if kind in _AS_TEXT else name

    kinds = [x.id for x in rows.types]
    if not (_DATED | _AS_TEXT) & {*kinds}:
        return rows
    return rows.project(", ".join(map(column, map(quoted_name, rows.columns), kinds)))


def fetch(rows: duckdb.DuckDBPyRelation, name: str, n_bytes: int) -> pa.Table:
    """All of the rows, mapped from disk if they are many. `n_bytes` is their source's size."""
    check_width(name, len(rows.columns))
    reader = plain(rows).to_arrow_reader(_CELLS_PER_BATCH // max(32, len(rows.columns)))

    def batches() -> Iterator[pa.RecordBatch]:
        unpacked = 0
        for batch in reader:
            unpacked += batch.get_total_buffer_size()
            check_packing(name, unpacked, n_bytes)
            yield batch

    return pa.Table.from_batches(kept(batches()), reader.schema)


def check_width(name: str, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{name}: it has {n_columns:,} columns. Keep at most {MAX_COLUMNS:,}.")


def check_packing(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_PACKING * packed):
        raise InputError(
            f"{name} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB, and over {MAX_PACKING} times "
            "its size. Check the export, or leave out constant columns."
        )
