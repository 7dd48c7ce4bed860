"""CSV, however it was saved: any usual separator and encoding, under any title rows."""

import csv
import io
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa

from shadowprice.data import database
from shadowprice.data.io.footers import count_footer
from shadowprice.data.memory import require_memory
from shadowprice.data.parsing import unescaped
from shadowprice.drafts import draft_folder
from shadowprice.errors import InputError

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 1_000_000
_HEAD_ROWS = 200
_PLAIN_HEAD_BYTES = 16_384
_TAIL_CHARACTERS, _TAIL_ROWS = 32_768, 60
_COPIES_WHILE_CLEANING = 4


class Contents(NamedTuple):
    """What a file of any format holds."""

    cells: pa.Table
    separator: str = ","
    footer: tuple[str, ...] = ()


class _Header(NamedTuple):
    separator: str
    names: list[str]
    end: int


def read_if_plain(path: Path) -> Contents | None:
    """A clean file needs no copy: an ASCII header in its first line, and only UTF-8 rows below."""
    with path.open("rb") as file:
        lines = file.readlines(_PLAIN_HEAD_BYTES)
        if len(lines) <= 2 or not lines[0].isascii() or b"\0" in lines[0]:
            return None
        file.seek(max(len(lines[0]), path.stat().st_size - _TAIL_CHARACTERS))
        tail = file.read().decode("latin-1")
    header = None
    with suppress(csv.Error, InputError):
        header = _find_header(b"".join(lines).decode("latin-1"), path.name)
    # DuckDB's errors come as OSError once the rows have begun to stream.
    with suppress(duckdb.Error, OSError):
        if header and header.end == len(lines[0]) and not _footer(tail, header).strip():
            return Contents(_read_body(path, header, skips_header=True), header.separator)
    return None


def check_size(path: Path, n_bytes: int) -> None:
    """For a file that has to be cleaned in memory."""
    if n_bytes > database.MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path.name} unpacks to over {database.MAX_UNPACKED_BYTES / 1e9:g} GB. A file so "
            "large must be Parquet, or plain CSV in UTF-8 with its header in the first line."
        )
    remedy = "Save it as Parquet, or as plain CSV in UTF-8."
    require_memory(_COPIES_WHILE_CLEANING * n_bytes, f"Reading {path.name}", remedy)


def decode(content: bytes, encoding: str | None, name: str) -> str:
    from bs4 import UnicodeDammit  # A plain file has no need of it.

    text = None
    if encoding:
        with suppress(LookupError, UnicodeError):
            text = content.decode(encoding)
    else:
        text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text[:_HEAD_CHARACTERS]:
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as CSV in UTF-8 or as Parquet, or name its encoding with --encoding."
        )
    return text.removeprefix("\ufeff")


def read_text(text: str, name: str) -> Contents:
    """The cells are all text."""
    text = _without_empty_rows(text.replace("\r\n", "\n").replace("\r", "\n"))
    header = _find_header(text[:_HEAD_CHARACTERS], name)
    footer = _footer(text[max(header.end, len(text) - _TAIL_CHARACTERS) :], header)
    with draft_folder() as folder:
        # Blank lines stand in for the header, so that DuckDB's errors count the user's lines.
        blanks = "\n" * text.count("\n", 0, header.end)
        copy = folder / "table.csv"
        copy.write_bytes((blanks + text[header.end : len(text) - len(footer)]).encode())
        del text
        cells = _read_body(copy, header, skips_header=False)
    lines = (x.strip(header.separator) for x in footer.splitlines() if x.strip())
    return Contents(cells, header.separator, tuple(lines))


def _footer(tail: str, header: _Header) -> str:
    """The end of the text that holds no rows."""
    lines = io.StringIO(tail, newline="").readlines()
    # A line with an odd number of quotes is a part of a longer cell, so no footer is above it.
    last = [*takewhile(lambda line: line.count('"') % 2 == 0, lines[:-_TAIL_ROWS:-1])][::-1]
    rows = [*csv.reader(last, delimiter=header.separator)]
    return "".join(last[len(last) - count_footer(rows) :]) if len(rows) == len(last) else ""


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
    beside = ThreadPoolExecutor(1)
    has_apostrophe = beside.submit(_has_apostrophe, path)
    with beside, database.connect() as db:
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
        is_filled = " OR ".join(f"trim({slot}) <> ''" for slot in slots)
        # The first test is far quicker, and settles nearly every row.
        rows = rows.filter(f"CASE WHEN c0 BETWEEN '!' AND '~' THEN true ELSE {is_filled} END")
        cells = database.fetch(rows, path.name, path.stat().st_size)
    if has_apostrophe.result():
        cells = pa.table([*map(unescaped, cells.columns)], cells.column_names)
    typed = unescaped(pa.array(header.names, pa.string())).to_pylist()
    names = [name.strip() or f"column {index + 1}" for index, name in enumerate(typed)]
    kept = [i for i, name in enumerate(header.names) if name or cells[i].null_count < len(cells)]
    return cells.rename_columns(names).select(kept)


def _has_apostrophe(path: Path) -> bool:
    """Far quicker than a look at each cell."""
    with path.open("rb", buffering=0) as file:
        return any(b"'" in block for block in iter(lambda: file.read(2**18), b""))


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
