"""Result tables as CSV, Parquet or Excel. A file appears whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import duckdb
import pandas as pd
import xlsxwriter

from shadowprice.data.reading import split_part
from shadowprice.errors import InputError

MAX_SHEET_ROWS = 1_048_575
_SUFFIXES = (".xlsx", ".csv", ".parquet")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"-\d+(?:\.\d+)?"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file name, and rename it to `path` if all goes well."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"{path} cannot be written: {error}. Choose another place.") from error
    finally:
        if draft.exists():
            draft.unlink()


def check_output(path: Path, *inputs: object, suffixes: tuple[str, ...] = _SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        *others, last = suffixes
        choices = f"{', '.join(others)} or {last}" if others else last
        raise InputError(f"{path}: end the output file's name in {choices}.")
    named = (
        Path(source).expanduser() for source in inputs if isinstance(source, str | os.PathLike)
    )
    for file in (file for file, _ in map(split_part, named) if file.exists()):
        if path.exists() and path.samefile(file):
            raise InputError(f"{path} is the input file. Choose another name for the output.")
        if path.suffix.lower() == ".parquet" and path.resolve().is_relative_to(file.resolve()):
            raise InputError(f"{path} would become part of the input folder. Put it elsewhere.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    check_output(path)
    with replacing(path) as draft, duckdb.connect() as db:
        if path.suffix.lower() == ".parquet":
            db.from_df(frame).write_parquet(str(draft))
        elif path.suffix.lower() == ".xlsx":
            _write_workbook(frame, draft)
        else:
            db.from_df(_without_formulas(frame)).write_csv(str(draft))


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table{suffix}"
        write_table(frame, path)
        return path.read_bytes()


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    """Text is written as text, and so are numbers too long for a spreadsheet to keep."""
    if len(frame) > MAX_SHEET_ROWS:
        raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet instead.")

    def cell(value: object) -> object:
        is_exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
        return None if pd.isna(value) else value if is_exact else str(value)

    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        # Otherwise '{=1+1}' would still be taken for a formula.
        sheet.add_write_handler(str, type(sheet).write_string)
        rows = zip(*(values.tolist() for _, values in frame.items()), strict=True)
        for number, row in enumerate(chain([frame.columns], rows)):
            sheet.write_row(number, 0, map(cell, row))


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Put ' before any text that a spreadsheet would run."""

    def as_text(cells: pd.Series) -> pd.Series:
        is_formula = cells.str.match(_FORMULA, na=False) & ~cells.str.fullmatch(_NUMBER, na=False)
        return cells.mask(is_formula, "'" + cells)

    safe = frame.copy()
    for name, cells in frame.items():
        if pd.api.types.is_string_dtype(cells):
            safe[name] = as_text(cells)
    return safe.set_axis(as_text(frame.columns.to_series()), axis="columns")
