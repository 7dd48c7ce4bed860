"""CSV, however it was saved: any usual separator and encoding, under any title rows."""

import csv
import io
import re
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import duckdb
import pyarrow as pa

from shadowprice.data import database
from shadowprice.errors import InputError

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1_000_000
_HEAD_ROWS = 200
_PLAIN_HEAD_BYTES = 16_384


class _Header(NamedTuple):
    separator: str
    names: list[str]
    end: int


def read_if_plain(path: Path) -> tuple[pa.Table, str] | None:
    """A clean file needs no copy: an ASCII header in its first line, and UTF-8 below it."""
    with path.open("rb") as file:
        lines = file.readlines(_PLAIN_HEAD_BYTES)
    if len(lines) > 2 and lines[0].isascii() and b"\0" not in lines[0]:
        header = None
        with suppress(csv.Error, InputError):
            header = _find_header(b"".join(lines).decode("latin-1"), path.name)
        # DuckDB's errors come as OSError once the rows have begun to stream.
        with suppress(duckdb.Error, OSError):
            if header and header.end == len(lines[0]):
                return _read_body(path, header, skips_header=True), header.separator
    return None


def check_size(path: Path, n_bytes: int) -> None:
    """For a file that has to be cleaned in memory."""
    if n_bytes > database.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path.name} unpacks to over {database.MAX_UNPACKED_BYTES / 1e9:g} GB. A file so "
            "large must be Parquet, or plain CSV in UTF-8 with its header in the first line."
        )


def decode(content: bytes, encoding: str | None, name: str) -> str:
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = charset_normalizer.from_bytes(content, cp_isolation=encodings).best()
    if match is None:
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as CSV in UTF-8 or as Parquet, or name its encoding with --encoding."
        )
    return str(match)


def read_text(text: str, name: str) -> tuple[pa.Table, str]:
    """The cells, all as text, and the separator."""
    text = _without_empty_rows(text.replace("\r\n", "\n").replace("\r", "\n"))
    header = _find_header(text[:_HEAD_CHARACTERS], name)
    with tempfile.TemporaryDirectory() as folder:
        # Blank lines stand in for the header, so that DuckDB's errors count the user's lines.
        copy = Path(folder) / "table.csv"
        copy.write_bytes(("\n" * text.count("\n", 0, header.end) + text[header.end :]).encode())
        del text
        return _read_body(copy, header, skips_header=False), header.separator


def _without_empty_rows(text: str) -> str:
    """Lines of nothing but separators become blank, unless they are inside a quoted cell."""
    are_quotes_paired = text.count('"') % 2 == 0
    n_quotes = 0
    counted_to = 0

    def blank(line: re.Match[str]) -> str:
        nonlocal n_quotes, counted_to
        n_quotes += text.count('"', counted_to, line.start())
        counted_to = line.start()
        return line[0] if are_quotes_paired and n_quotes % 2 else "\n"

    return re.sub(r"\n[ ,;\t|]+(?=\n|$)", blank, text)


def _read_body(path: Path, header: _Header, skips_header: bool) -> pa.Table:
    slots = [f"c{index}" for index in range(len(header.names))]
    with database.connect() as db:
        rows = db.read_csv(
            database.literal(path),
            columns=dict.fromkeys(slots, "VARCHAR"),
            sep=header.separator,
            quotechar='"',
            escapechar='"',
            header=skips_header,
            auto_detect=False,
            hive_partitioning=False,
        )
        rows = rows.filter(" OR ".join(f"trim({slot}) <> ''" for slot in slots))
        cells = database.fetch(rows, path.name, path.stat().st_size)
    names = [name.strip() or f"column {index + 1}" for index, name in enumerate(header.names)]
    kept = [i for i, name in enumerate(header.names) if name or cells[i].null_count < len(cells)]
    return cells.rename_columns(names).select(kept)


def _find_header(head: str, name: str) -> _Header:
    """The separator, the header's cells and where the data starts, below any title rows."""

    def split(separator: str) -> list[tuple[list[str], int]]:
        lines = io.StringIO(head)
        rows = islice(csv.reader(lines, delimiter=separator), _HEAD_ROWS)
        return [(row, lines.tell()) for row in rows if any(cell.strip() for cell in row)]

    def usual_width(separator: str) -> tuple[bool, int, int]:
        widths = Counter[int]()
        with suppress(csv.Error):  # Under the wrong separator, a long line is one vast cell.
            widths.update(len(row) for row, _ in split(separator))
        count, width = max(((n, width) for width, n in widths.items()), default=(0, 0))
        return width > 1, count, width

    separator = max(_SEPARATORS, key=usual_width)
    *_, width = usual_width(separator)
    database.check_width(name, width)
    rows = split(separator)
    filled = [sum(bool(cell.strip()) for cell in row) for row, _ in rows]
    full = [row for row, n in zip(rows, filled, strict=True) if n > max(filled) / 2]
    for (row, end), (below, _) in pairwise([*full, ([], 0)]):
        # A short row is a title with commas in it, if the next one looks like a header.
        if len(row) >= width or not below or any(re.fullmatch(r"[-\d.,\s]+", x) for x in below):
            return _Header(separator, row, end)
    raise InputError(f"{name} is empty. Export it again with a header and its rows.")
