"""The one reader: a file, a folder or a data frame becomes a `Table`."""

import csv
import gzip
import hashlib
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
from python_calamine import CalamineError

from shadowprice.data import database
from shadowprice.data.io import delimited, delta, frames, parquet, workbooks
from shadowprice.data.io.decisions import Decisions
from shadowprice.data.io.delimited import Contents
from shadowprice.data.io.parts import DATABASE, WORKBOOK, one_of, split_part
from shadowprice.data.io.warehouse import read_warehouse
from shadowprice.data.table import Table
from shadowprice.errors import InputError, is_out_of_memory
from shadowprice.options.addresses import Address
from shadowprice.options.types import DataFrame, Source

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *parquet.SUFFIXES, *WORKBOOK, *DATABASE)
_UNREADABLE = (
    duckdb.Error,
    pa.ArrowException,
    csv.Error,
    CalamineError,
    zlib.error,
    zipfile.BadZipFile,
    OSError,
    EOFError,
)


def read_table(source: Source, encoding: str | None = None) -> Table:
    """A sheet of a workbook or a table of a DuckDB file is named after a colon: `crm.db:people`."""
    if isinstance(source, Table):
        return source
    if isinstance(source, DataFrame):
        with _naming_causes(frames.NAME):
            return frames.read_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A {type(source).__name__} cannot be read. Give a path, or a data frame that speaks "
            "Arrow."
        )
    if decisions := Decisions.at(source):
        return decisions.reported().rows()
    if address := Address.of(source):
        return read_warehouse(address)
    given = Path(source).expanduser()
    path, part = split_part(given)
    with _reading(path), ThreadPoolExecutor(1) as beside:
        fingerprint = beside.submit(fingerprint_of, given)
        cells, separator, footer = _read_cells(path, part, encoding)
        table = Table(given.name, cells, fingerprint.result(), separator)
        table.footer = footer
        if path.is_dir() and not delta.is_table(path):
            spans = parquet.Shards.of(path).spans
            table.shards = {
                os.path.relpath(file, path.resolve()): len(rows) for file, rows in spans
            }
        return table


def read_lazily(path: Path) -> Table:
    """Parquet, of which nothing is read until it is needed, and then only the piece that asks."""
    path = path.expanduser()
    with _reading(path):
        if not (path.is_dir() or path.suffix.lower() in parquet.SUFFIXES):
            raise InputError(f"{path.name}: Ray reads only Parquet. Convert it, or go without.")
        shards = parquet.Shards.of(path)
        return _LazyTable(path.resolve(), shards, shards.types(), is_all=True)


class _LazyTable(Table):
    def __init__(
        self, path: Path, shards: parquet.Shards, types: dict[str, str], is_all: bool = False
    ) -> None:
        self._path = path
        self._shards = shards
        self._types = types
        self._is_all = is_all
        self._describe(path.name, [*types], len(shards), ",")

    @cached_property
    def cells(self) -> pa.Table:
        with _reading(self._path):
            return self._shards.read() if self._is_all else self._shards.read_spans(self._types)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        return fingerprint_of(self._path)

    def _piece(self, start: int, stop: int, columns: list[str]) -> Table:
        piece = _LazyTable(
            self._path, self._shards.between(start, stop), {x: self._types[x] for x in columns}
        )
        # The first rows settle any doubt about spelling, for every worker alike.
        piece._whole = _LazyTable(self._path, self._shards.between(0, 2**18), self._types)
        return piece


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Check the path.")
    with _naming_causes(path.name):
        yield


@contextmanager
def _naming_causes(name: str) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        if is_out_of_memory(error):
            raise
        cause = re.sub(r"^\w[\w ]* Error: |Possible (fixes|Solution).*", "", str(error), flags=re.S)
        raise InputError(
            f"{name} cannot be read: {' '.join(cause.split())[:400]}. "
            "Correct it, or export it again as CSV or Parquet."
        ) from error


def parts_of(path: Path) -> list[str]:
    """A workbook's sheets or a database's tables; none for another file or an unreadable one."""
    try:
        if path.suffix.lower() in WORKBOOK:
            return workbooks.parts_of(path)
        if path.suffix.lower() in DATABASE:
            with database.open_file(path) as db:
                return list(_tables_of(db))
    except (*_UNREADABLE, InputError):
        pass
    return []


def fingerprint_of(source: Path) -> str:
    path, part = split_part(source)
    if part:
        return _fingerprint_of_parts([part, fingerprint_of(path)])
    if path.is_dir():
        files = delta.log_files(path) if delta.is_table(path) else parquet.files_in(path)
        return _fingerprint_of_parts([*map(_digest, files)])
    digests = [*map(_digest, database.files_of(path))]
    return _fingerprint_of_parts(digests) if len(digests) > 1 else digests[0]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint_of_parts(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()


def _read_cells(path: Path, part: str | None, encoding: str | None) -> Contents:
    suffix = path.suffix.lower()
    if delta.is_table(path):
        return Contents(delta.read_live_rows(path))
    if path.is_dir() or suffix in parquet.SUFFIXES:
        return Contents(parquet.Shards.of(path).read())
    if suffix in DATABASE:
        with database.open_file(path) as db:
            tables = _tables_of(db)
            rows = db.sql(f"FROM {tables[one_of([*tables], part, path, 'table')]}")
            return Contents(database.fetch(rows, path.name, path.stat().st_size))
    if suffix in WORKBOOK:
        return workbooks.read_sheet(path, part)
    if suffix == ".gz":
        with gzip.open(path) as file:
            delimited.check_size(path, sum(map(len, _blocks(file))))
            file.seek(0)
            content = file.read()
    elif not encoding and (plain := delimited.read_if_plain(path)):
        return plain
    else:
        delimited.check_size(path, path.stat().st_size)
        content = path.read_bytes()
    return delimited.read_text(delimited.decode(content, encoding, path.name), path.name)


def _tables_of(db: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """Each table's name for users, and quoted for SQL."""
    found = db.sql("SELECT database, schema, name FROM (SHOW ALL TABLES) ORDER BY ALL").fetchall()
    return {
        ".".join(names[1:]).removeprefix("main."): ".".join(map(database.quoted_name, names))
        for names in found
    }


def _blocks(file: gzip.GzipFile) -> Iterator[bytes]:
    """Only up to just past the limit."""
    return islice(iter(lambda: file.read(10**7), b""), database.MAX_UNPACKED_BYTES // 10**7 + 1)
