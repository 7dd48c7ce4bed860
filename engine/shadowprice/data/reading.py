"""The one reader: a file, a folder of Parquet or a data frame becomes a `Table`."""

import csv
import gzip
import hashlib
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from shadowprice.data import delimited
from shadowprice.data.notices import quoted
from shadowprice.data.spelling import column_key
from shadowprice.data.table import Table
from shadowprice.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Table

PARQUET, WORKBOOK = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DATABASE = (".duckdb", ".ddb", ".db")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *PARQUET, *WORKBOOK, *DATABASE)
MAX_UNPACKED_BYTES = 2 * 10**9
_UNREADABLE = (duckdb.Error, csv.Error, CalamineError, zlib.error, OSError, EOFError)


def read_table(source: Source, encoding: str | None = None) -> Table:
    """A sheet of a workbook or a table of a DuckDB file is named after a colon: `crm.db:people`."""
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _read_frame(source)
    given = Path(source).expanduser()
    path, part = split_part(given)
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Check the path.")
    try:
        with ThreadPoolExecutor(1) as beside:
            fingerprint = beside.submit(fingerprint_of, given)
            cells, separator = _read_cells(path, part, encoding)
            return Table(given.name, cells, fingerprint.result(), separator)
    except _UNREADABLE as error:
        cause = re.sub(r"^\w[\w ]* Error: |Possible (fixes|Solution).*", "", str(error), flags=re.S)
        raise InputError(
            f"{path.name} cannot be read: {' '.join(cause.split())[:400]}. "
            "Correct it, or export it again as CSV or Parquet."
        ) from error


def split_part(source: Path) -> tuple[Path, str | None]:
    name, _, part = source.name.partition(":")
    if part and name.lower().endswith((*WORKBOOK, *DATABASE)):
        return source.with_name(name), part
    return source, None


def parts_of(path: Path) -> list[str]:
    """A workbook's sheets or a database's tables; none for another file or an unreadable one."""
    try:
        if path.suffix.lower() in WORKBOOK:
            return list(_open_workbook(path).sheet_names)
        if path.suffix.lower() in DATABASE:
            with _open_database(path) as db:
                return list(_tables_of(db))
    except (*_UNREADABLE, InputError):
        pass
    return []


def fingerprint_of(source: Path) -> str:
    path, part = split_part(source)
    if part or path.is_dir():
        parts = [part, fingerprint_of(path)] if part else map(fingerprint_of, _parquet_files(path))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_cells(path: Path, part: str | None, encoding: str | None) -> tuple[pa.Table, str]:
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in PARQUET:
        return _read_parquet(path), ","
    if suffix in DATABASE:
        with _open_database(path) as db:
            tables = _tables_of(db)
            return db.sql(
                f"FROM {tables[_one_of([*tables], part, path, 'table')]}"
            ).to_arrow_table(), ","
    if suffix in WORKBOOK:
        return _read_sheet(path, part)
    if suffix == ".gz":
        with gzip.open(path) as file:
            _check_unpacked(path, sum(map(len, _blocks(file))))
            file.seek(0)
            content = file.read()
    elif not encoding and (plain := delimited.read_if_plain(path)):
        return plain
    else:
        content = path.read_bytes()
    return delimited.read_text(delimited.decode(content, encoding, path.name), path.name)


def _parquet_files(folder: Path) -> list[Path]:
    """In the order of their numbers, so that part 10 follows part 9."""
    files = (x for x in folder.rglob("[!._]*") if x.suffix.lower() in PARQUET and x.is_file())
    return sorted(files, key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), str(x)))


def _read_parquet(path: Path) -> pa.Table:
    """Inside a folder, subfolders such as `region=North` add that column."""
    files = _parquet_files(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} is a folder with no Parquet file in it. Check the path.")
    is_partitioned = path.is_dir() and "=" in str(files[0].relative_to(path).parent)
    with duckdb.connect() as db:
        names = [delimited.literal(file) for file in files]
        rows = db.read_parquet(names, hive_partitioning=is_partitioned, union_by_name=True)
        return rows.to_arrow_table()


def _open_database(path: Path) -> duckdb.DuckDBPyConnection:
    """A view in the file must not be able to read other files, or the network."""
    return duckdb.connect(path, read_only=True, config={"enable_external_access": False})


def _tables_of(db: duckdb.DuckDBPyConnection) -> dict[str, str]:
    """Each table's name for users, and quoted for SQL."""
    found = db.sql("SELECT schema, name FROM (SHOW ALL TABLES) ORDER BY ALL").fetchall()
    return {
        ".".join(names).removeprefix("main."): ".".join(
            '"{}"'.format(x.replace('"', '""')) for x in names
        )
        for names in found
    }


def _open_workbook(path: Path) -> CalamineWorkbook:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as packed:
            _check_unpacked(path, sum(member.file_size for member in packed.infolist()))
    return CalamineWorkbook.from_path(path)


def _read_sheet(path: Path, part: str | None) -> tuple[pa.Table, str]:
    """Through CSV, so that titles, blanks and spellings are read exactly as they are there."""
    book, text = _open_workbook(path), io.StringIO()
    names = [
        name for name in book.sheet_names if part is None or column_key(name) == column_key(part)
    ]
    filled = {
        name: sheet
        for name in names
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height > 1
    }
    sheet = filled[
        _one_of([*filled] or book.sheet_names * bool(part and not names), part, path, "sheet")
    ]
    rows = sheet.to_python()
    csv.writer(text).writerows(
        [int(x) if isinstance(x, float) and x.is_integer() else x for x in row] for row in rows
    )
    cells, separator = delimited.read_text(text.getvalue(), path.name)
    # Cells that the sheet holds as decimals are no matter of spelling.
    decimals = pa.array(
        [str(x) for row in rows for x in row if isinstance(x, float) and x % 1], pa.string()
    )
    for place, (name, values) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if pc.any(pc.is_in(values, decimals)).as_py():
            with suppress(pa.ArrowInvalid):
                cells = cells.set_column(place, name, values.cast(pa.float64()))
    return cells, separator


def _one_of(names: list[str], part: str | None, path: Path, what: str) -> str:
    matches = [name for name in names if part is None or column_key(name) == column_key(part)]
    if not names:
        raise InputError(f"{path.name} has no {what} with rows. Export it again with its data.")
    if len(matches) != 1:
        raise InputError(
            f"{path.name} has the {what}s {quoted(names)}. Name one, "
            f"as in '{path.name}:{names[0]}'."
        )
    return matches[0]


def _blocks(file: gzip.GzipFile) -> Iterator[bytes]:
    """Only up to just past the limit."""
    return islice(iter(lambda: file.read(10**7), b""), MAX_UNPACKED_BYTES // 10**7 + 1)


def _check_unpacked(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path.name} unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB. Save it as Parquet."
        )


def _read_frame(frame: pd.DataFrame) -> Table:
    # Objects, categories, periods and the like become text, as they would in a file.
    columns = [
        pa.array(values.astype("string") if values.dtype.kind == "O" else values)
        for _, values in frame.items()
    ]
    cells = pa.table(columns, names=[str(name) for name in frame.columns])
    hashes = pd.util.hash_pandas_object(cells.to_pandas(), index=False).to_numpy()
    return Table("the data frame", cells, hashlib.sha256(hashes.tobytes()).hexdigest())
