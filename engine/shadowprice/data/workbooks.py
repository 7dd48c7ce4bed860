"""A sheet of a workbook."""

import csv
import io
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook

from shadowprice.data import delimited
from shadowprice.data.parts import one_of
from shadowprice.data.spelling import column_key


def open_workbook(path: Path) -> CalamineWorkbook:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as packed:
            delimited.check_size(path, sum(member.file_size for member in packed.infolist()))
    return CalamineWorkbook.from_path(path)


def read_sheet(path: Path, part: str | None) -> tuple[pa.Table, str]:
    """Through CSV, so that titles, blanks and spellings are read exactly as they are there."""
    book, text = open_workbook(path), io.StringIO()
    names = [
        name for name in book.sheet_names if part is None or column_key(name) == column_key(part)
    ]
    filled = {
        name: sheet
        for name in names
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height > 1
    }
    sheet = filled[
        one_of([*filled] or book.sheet_names * bool(part and not names), part, path, "sheet")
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
