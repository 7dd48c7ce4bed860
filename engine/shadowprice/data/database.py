"""DuckDB, set up to stream."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from shadowprice.data.spilling import kept
from shadowprice.errors import InputError

MAX_COLUMNS = 2_000
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_PACKING = 200
_CELLS_PER_BATCH = 2**22
_SETTINGS: dict[str, Any] = {
    "enable_external_file_cache": False,
    "autoinstall_known_extensions": False,
}


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={**_SETTINGS, "temp_directory": ""})


def open_file(path: Path) -> duckdb.DuckDBPyConnection:
    """A view in the file must not be able to read other files, or the network."""
    settings = {**_SETTINGS, "enable_external_access": False, "memory_limit": "1GB"}
    return duckdb.connect(path, read_only=True, config=settings)


def literal(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return glob.escape(str(path.resolve()))


def quoted_name(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def fetch(rows: duckdb.DuckDBPyRelation, name: str, n_bytes: int) -> pa.Table:
    """All of the rows, mapped from disk if they are many. `n_bytes` is their source's size."""
    check_width(name, len(rows.columns))
    reader = rows.to_arrow_reader(_CELLS_PER_BATCH // max(32, len(rows.columns)))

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
