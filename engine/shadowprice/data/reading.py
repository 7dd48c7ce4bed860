"""The one reader: a CSV file, a Parquet file or a data frame becomes a `Table`."""

import csv
import glob
import gzip
import hashlib
import io
import os
import re
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import charset_normalizer
import duckdb
import pandas as pd
import pyarrow as pa

from shadowprice.data.table import MAX_COLUMNS, Table
from shadowprice.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Table

PARQUET_SUFFIXES = (".parquet", ".pq")
_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1_000_000
_HEAD_ROWS = 200


def read_table(source: Source, encoding: str | None = None) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return _read_frame(source)
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    try:
        fingerprint = fingerprint_of(path)
        if path.suffix.lower() in PARQUET_SUFFIXES:
            with duckdb.connect() as db:
                cells = db.read_parquet(_literal(path), hive_partitioning=False).to_arrow_table()
            return Table(path.name, cells, fingerprint)
        return _read_csv(path, encoding, fingerprint)
    except (duckdb.Error, csv.Error, OSError, EOFError) as error:
        cause = re.sub(r"^\w[\w ]* Error: |Possible (fixes|Solution).*", "", str(error), flags=re.S)
        raise InputError(
            f"{path.name} cannot be read: {' '.join(cause.split())[:400]}. "
            "Correct it, or export it again as CSV or Parquet."
        ) from error


def fingerprint_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _literal(path: Path) -> str:
    """DuckDB takes every path as a pattern."""
    return glob.escape(str(path.resolve()))


def _read_frame(frame: pd.DataFrame) -> Table:
    # Objects, categories, periods and the like become text, as they would in a file.
    columns = [
        pa.array(values.astype("string") if values.dtype.kind == "O" else values)
        for _, values in frame.items()
    ]
    cells = pa.table(columns, names=[str(name) for name in frame.columns])
    hashes = pd.util.hash_pandas_object(cells.to_pandas(), index=False).to_numpy()
    return Table("the data frame", cells, hashlib.sha256(hashes.tobytes()).hexdigest())


def _read_csv(path: Path, encoding: str | None, fingerprint: str) -> Table:
    text = _decode(path, encoding).replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"\n +(?=\n|$)", "\n", text)
    separator, header, body_start = _find_header(text[:_HEAD_CHARACTERS], path.name)
    slots = [f"c{index}" for index in range(len(header))]
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
        # Blank lines stand in for the header, so that DuckDB's errors count the user's lines.
        copy = Path(folder) / "table.csv"
        copy.write_bytes(("\n" * text.count("\n", 0, body_start) + text[body_start:]).encode())
        del text
        rows = db.read_csv(
            _literal(copy),
            columns=dict.fromkeys(slots, "VARCHAR"),
            sep=separator,
            quotechar='"',
            escapechar='"',
            header=False,
            auto_detect=False,
        )
        cells = rows.filter(" OR ".join(f"trim({slot}) <> ''" for slot in slots)).to_arrow_table()
    names = [name.strip() or f"column {index + 1}" for index, name in enumerate(header)]
    kept = [i for i, name in enumerate(header) if name or cells[i].null_count < len(cells)]
    return Table(path.name, cells.rename_columns(names).select(kept), fingerprint, separator)


def _decode(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    if path.suffix.lower() == ".gz":
        content = gzip.decompress(content)
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(content, cp_isolation=encodings).best()
    if match is None:
        raise InputError(
            f"{path.name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as CSV in UTF-8 or as Parquet, or name its encoding with --encoding."
        )
    return str(match)


def _find_header(head: str, name: str) -> tuple[str, list[str], int]:
    """The separator, the header's cells and where the data starts, below any title rows."""

    def split(separator: str) -> list[tuple[list[str], int]]:
        lines = io.StringIO(head)
        rows = islice(csv.reader(lines, delimiter=separator), _HEAD_ROWS)
        return [(row, lines.tell()) for row in rows if any(cell.strip() for cell in row)]

    def usual_width(separator: str) -> tuple[bool, int, int]:
        widths = Counter(len(row) for row, _ in split(separator))
        count, width = max(((n, width) for width, n in widths.items()), default=(0, 0))
        return width > 1, count, width

    separator = max(_SEPARATORS, key=usual_width)
    *_, width = usual_width(separator)
    if width > MAX_COLUMNS:
        raise InputError(f"{name}: it has {width:,} columns. Keep at most {MAX_COLUMNS:,}.")
    rows = split(separator)
    filled = [sum(bool(cell.strip()) for cell in row) for row, _ in rows]
    for (row, end), n_filled in zip(rows, filled, strict=True):
        if n_filled > max(filled) / 2:
            return separator, row, end
    raise InputError(f"{name} is empty. Export it again with a header and its rows.")
