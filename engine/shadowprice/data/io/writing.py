"""Result tables as CSV, Parquet or Excel."""

import re
from itertools import chain
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data import database
from shadowprice.data.io.files import replacing, unwritable
from shadowprice.data.io.warehouse import write_warehouse
from shadowprice.data.parsing import FORMULA
from shadowprice.drafts import draft_folder
from shadowprice.errors import InputError
from shadowprice.options.addresses import Address
from shadowprice.options.types import FilePath

MAX_SHEET_ROWS = 1_048_575
TABLES = (".xlsx", ".csv", ".parquet")
_NUMBER = r"-\d+(\.\d+)?"


def check_suffix(path: Path, suffixes: tuple[str, ...] = TABLES) -> None:
    if path.suffix.lower() not in suffixes:
        *others, last = suffixes
        choices = f"{', '.join(others)} or {last}" if others else last
        raise InputError(f"{path}: end the output file's name in {choices}.")


def write_table(table: pd.DataFrame | pa.Table, out: FilePath, overwrite: bool = False) -> None:
    """A file is always replaced, and a database's table only with `overwrite`."""
    cells = (
        table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
    )
    if address := Address.of(out):
        write_warehouse(cells, address, overwrite)
        return
    path = Path(out)
    check_suffix(path)
    try:
        with replacing(path) as draft, database.connect() as db:
            if path.suffix.lower() == ".parquet":
                db.from_arrow(cells).write_parquet(str(draft), use_tmp_file=False)
            elif path.suffix.lower() == ".xlsx":
                _write_workbook(cells, draft)
            else:
                _without_formulas(db.from_arrow(cells)).write_csv(str(draft), use_tmp_file=False)
    except duckdb.IOException as error:
        raise unwritable(path, error) from error


def table_bytes(frame: pd.DataFrame | pa.Table, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with draft_folder() as folder:
        path = folder / f"table{suffix}"
        write_table(frame, path)
        return path.read_bytes()


def _write_workbook(cells: pa.Table, path: Path) -> None:
    """Text is written as text, and so are numbers too long for a spreadsheet to keep."""
    import xlsxwriter  # Slow to import, and seldom needed.

    if len(cells) > MAX_SHEET_ROWS:
        raise InputError(f"A sheet holds {MAX_SHEET_ROWS:,} rows. Write CSV or Parquet instead.")

    def cell(value: object) -> object:
        if pd.isna(value) is True:  # For a list, it is an array.
            return None
        is_exact = isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
        return value if is_exact else str(value)

    rows = zip(*(values.to_pylist() for values in cells.columns), strict=True)
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    try:
        with (
            draft_folder() as scratch,
            path.open("wb") as file,
            xlsxwriter.Workbook(file, options | {"tmpdir": str(scratch)}) as book,
        ):
            sheet = book.add_worksheet()
            # Otherwise '{=1+1}' would still be taken for a formula.
            sheet.add_write_handler(str, type(sheet).write_string)
            for number, row in enumerate(chain([cells.column_names], rows)):
                sheet.write_row(number, 0, map(cell, row))
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _is_formula(text: str) -> bool:
    return pc.match_substring_regex(text, FORMULA).as_py() and not re.fullmatch(_NUMBER, text)


def _without_formulas(rows: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Put ' before any text that a spreadsheet would run, in the header too."""

    def column(name: str, kind: str) -> str:
        cell = database.quoted_name(name)
        header = database.quoted_name(f"'{name}" if _is_formula(name) else name)
        if kind != "VARCHAR" and not kind.startswith("ENUM"):
            return f"{cell} AS {header}"
        formula = FORMULA.replace("'", "''")
        runs = f"regexp_matches({cell}, '{formula}') AND NOT regexp_full_match({cell}, '{_NUMBER}')"
        # The first test is far quicker, and settles nearly every cell.
        is_plain = f"{cell} BETWEEN '0' AND ':' OR {cell} BETWEEN 'A' AND '~'"
        cases = f"WHEN {is_plain} THEN {cell} WHEN {runs} THEN '''' || {cell} ELSE {cell}"
        return f"CASE {cases} END AS {header}"

    return rows.project(", ".join(map(column, rows.columns, map(str, rows.types))))
