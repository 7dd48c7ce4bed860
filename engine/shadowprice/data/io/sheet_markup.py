"""What only a workbook's XML shows: which rows are hidden, and how far apart its cells lie."""

import io
import re
import zipfile
from functools import cached_property
from pathlib import Path

from python_calamine import CalamineWorkbook

from shadowprice.data.io.delimited import check_size
from shadowprice.errors import InputError

MAX_CELLS = 50_000_000
# A sheet is read as one rectangle, so a single far-off cell could take all the memory.
_MOST_EMPTY_CELLS = 2_000_000
_SHEETS = re.compile(r"xl/worksheets/[^/]*\.xml|content\.xml")
_STATED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_ROW = re.compile(rb"<((?:\w+:)?row)\b[^>]*?(?:/>|>.*?</\1>)", re.DOTALL)
_HIDDEN_ROW = re.compile(
    rb"<((?:\w+:)?(?:table-)?row)\s[^>]*"
    rb'(?:hidden="(?:1|true)"|visibility="(?:filter|collapse)")[^>]*?(?:/>|>.*?</\1>)',
    re.DOTALL,
)


class SheetMarkup:
    """Of .xlsx and .ods. The binary formats have none."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sheets: dict[str, bytes] = {}
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as packed:
                check_size(path, sum(member.file_size for member in packed.infolist()))
                self._sheets = {
                    x: packed.read(x) for x in packed.namelist() if _SHEETS.fullmatch(x)
                }

    @cached_property
    def hides_rows(self) -> bool:
        suspects = (x for x in self._sheets.values() if b"hidden=" in x or b"visibility=" in x)
        return any(map(_HIDDEN_ROW.search, suspects))

    def workbook(self, is_visible_only: bool = False) -> CalamineWorkbook:
        sheets = {
            name: self._compact(_HIDDEN_ROW.sub(b"", sheet) if is_visible_only else sheet)
            for name, sheet in self._sheets.items()
        }
        if sheets == self._sheets:
            return CalamineWorkbook.from_path(self._path)
        copy = io.BytesIO()
        with zipfile.ZipFile(self._path) as packed, zipfile.ZipFile(copy, "w") as repacked:
            for name in packed.namelist():
                repacked.writestr(name, sheets.get(name) or packed.read(name))
        copy.seek(0)
        return CalamineWorkbook.from_filelike(copy)

    def _compact(self, sheet: bytes) -> bytes:
        if _is_too_wide_a_span(sheet):
            sheet = _without_gaps(sheet)
            if _is_too_wide_a_span(sheet):
                raise InputError(
                    f"{self._path.name} has a sheet that spans too many cells. Clear any far-off "
                    "cell, or save the table as CSV."
                )
        return sheet


def _is_too_wide_a_span(sheet: bytes) -> bool:
    most = min(MAX_CELLS, _MOST_EMPTY_CELLS + len(sheet))
    # The stated range is quick to find, but also counts cells that are only formatted.
    is_stated_small = 0 < _area(_STATED_CORNER.findall(sheet[:4_096])) <= most
    return not is_stated_small and _area(_FILLED_CELL.findall(sheet)) > most


def _without_gaps(sheet: bytes) -> bytes:
    """The filled rows, one below the other."""
    n_rows = 0

    def moved(row: re.Match[bytes]) -> bytes:
        nonlocal n_rows
        if not _FILLED_CELL.search(row[0]):
            return b""
        n_rows += 1
        return re.sub(rb'(<[\w:]+\s(?:[^>]*\s)?r="[A-Z]*)\d+', rb"\g<1>%d" % n_rows, row[0])

    return _STATED_CORNER.sub(b'dimension ref="A1"', _ROW.sub(moved, sheet))


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """From A1 to the farthest of these columns and rows."""
    letters = max((column for column, _ in cells), key=lambda x: (len(x), x), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
    return width * max((int(row) for _, row in cells), default=0)
