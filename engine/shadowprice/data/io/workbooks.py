"""A sheet of a workbook. Where it hides rows, its name says which to read: `book.xlsx:CRM:all`."""

import csv
import io
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, CellError

from shadowprice.data.io import delimited
from shadowprice.data.io.parts import one_of
from shadowprice.data.io.sheet_markup import SheetMarkup
from shadowprice.errors import InputError, require_choice
from shadowprice.names import column_key

_VISIBLE, _ALL = _CHOICES = "visible", "all"


def parts_of(path: Path) -> list[str]:
    names = list(CalamineWorkbook.from_path(path).sheet_names)
    endings = ["", *(f":{x}" for x in _CHOICES if SheetMarkup(path).hides_rows)]
    return [name + ending for name in names for ending in endings]


def read_sheet(path: Path, part: str | None) -> delimited.Contents:
    """Through CSV, so that titles, blanks and spellings are read exactly as they are there."""
    columns = [_typed(x) for x in zip(*_chosen_rows(path, part), strict=True)]
    text = io.StringIO()
    csv.writer(text).writerows(zip(*columns, strict=True))
    contents = delimited.read_text(text.getvalue(), path.name)
    cells = contents.cells
    # Cells that the sheet holds as decimals are no matter of spelling.
    some = (x for column in columns for x in islice(filter(float.__instancecheck__, column), 50))
    decimals = pa.array([*map(str, some)], pa.string())
    for place, (name, values) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if pc.any(pc.is_in(values, decimals)).as_py():
            with suppress(pa.ArrowInvalid):
                cells = cells.set_column(place, name, values.cast(pa.float64()))
    return contents._replace(cells=cells)


def _typed(column: Sequence[Any]) -> Sequence[Any]:
    kinds = set(map(type, column))
    if CellError in kinds:
        column = [x.value if isinstance(x, CellError) else x for x in column]
    if float in kinds:
        column = [int(x) if isinstance(x, float) and x.is_integer() else x for x in column]
    return column


def _chosen_rows(path: Path, part: str | None) -> list[list[Any]]:
    wanted, _, choice = (part or "").partition(":")
    if choice:
        require_choice("choice of rows", choice, _CHOICES)
    markup = SheetMarkup(path)
    name, rows = _rows_of(markup.workbook(), wanted or None, path)
    if choice == _ALL or not markup.hides_rows:
        return rows
    sheet = markup.workbook(is_visible_only=True).get_sheet_by_name(name, load_merged_cells=False)
    visible = sheet.to_python(preserve_errors=True)
    n_hidden = _count_filled(rows) - _count_filled(visible)
    if n_hidden and not choice:
        raise InputError(
            f"{path.name}: {n_hidden:,} rows of '{name}' are hidden, as by a filter. To leave them "
            f"out, use '{path.name}:{name}:{_VISIBLE}'. To keep them, use "
            f"'{path.name}:{name}:{_ALL}'."
        )
    return visible


def _rows_of(book: CalamineWorkbook, wanted: str | None, path: Path) -> tuple[str, list[list[Any]]]:
    names = [x for x in book.sheet_names if wanted is None or column_key(x) == column_key(wanted)]
    filled = {
        name: sheet
        for name in names
        if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height > 1
    }
    # A name that matches no sheet is refused with the names of them all.
    name = one_of(book.sheet_names if wanted and not names else list(filled), wanted, path, "sheet")
    return name, filled[name].to_python(preserve_errors=True)


def _count_filled(rows: list[list[Any]]) -> int:
    return sum(any(cell != "" for cell in row) for row in rows)
