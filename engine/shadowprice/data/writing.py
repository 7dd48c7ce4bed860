"""Result tables as CSV or Parquet. A file appears whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd

from shadowprice.errors import InputError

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


def check_output(path: Path, *inputs: object) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: end the output file's name in .csv or .parquet.")
    files = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"{path} is the input file. Choose another name for the output.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    check_output(path)
    with replacing(path) as draft, duckdb.connect() as db:
        if path.suffix.lower() == ".parquet":
            db.from_df(frame).write_parquet(str(draft))
        else:
            db.from_df(_without_formulas(frame)).write_csv(str(draft))


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table{suffix}"
        write_table(frame, path)
        return path.read_bytes()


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
