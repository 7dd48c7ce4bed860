"""A sheet of a workbook."""

import csv
import fnmatch
import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook

from shadowprice.data.io import delimited
from shadowprice.data.io.parts import one_of
from shadowprice.errors import InputError
from shadowprice.names import column_key

MAX_CELLS = 50_000_000
_STATED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def open_workbook(path: Path) -> CalamineWorkbook:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as packed:
            delimited.check_size(path, sum(member.file_size for member in packed.infolist()))
    return CalamineWorkbook.from_path(path)


def _check_extent(path: Path) -> None:
    """A sheet is read as one rectangle, so a single far-off cell could take all the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as packed:
        for name in fnmatch.filter(packed.namelist(), "xl/worksheets/*.xml"):
            with packed.open(name) as sheet:
                head = sheet.read(4_096)
                # The stated range is quick to find, but also counts cells that are only formatted.
                if 0 < _area(_STATED_CORNER.findall(head)) <= MAX_CELLS:
                    continue
                if _area(_FILLED_CELL.findall(head + sheet.read())) > MAX_CELLS:
                    raise InputError(
                        f"{path.name} has a sheet that spans over {MAX_CELLS:,} cells. Clear any "
                        "far-off cell, or save the table as CSV."
                    )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the farthest of these columns and rows."""
    letters = max((column for column, _ in cells), key=lambda x: (len(x), x), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in cells), default=0)


def read_sheet(path: Path, part: str | None) -> tuple[pa.Table, str]:
    """Through CSV, so that titles, blanks and spellings are read exactly as they are there."""
    _check_extent(path)
    book = open_workbook(path)
    names = [
        name for name in book.sheet_names if part is None or column_key(name) == column_key(part)
    ]
    filled = {
        name: sheet
        for name in names
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height > 1
    }
    # A name that matches no sheet is refused with the names of them all.
    choices = book.sheet_names if part and not names else list(filled)
    rows = filled[one_of(choices, part, path, "sheet")].to_python()
    text = io.StringIO()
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
