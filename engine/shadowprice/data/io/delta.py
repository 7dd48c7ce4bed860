"""A Delta table. Its folder still holds the rows that were deleted, so its log must be read."""

from pathlib import Path

import pyarrow as pa

from shadowprice.data import database
from shadowprice.errors import InputError

LOG = "_delta_log"


def is_table(path: Path) -> bool:
    return (path / LOG).is_dir()


def log_files(path: Path) -> list[Path]:
    """They say which rows it holds."""
    return sorted(x for x in (path / LOG).iterdir() if x.suffix in (".json", ".parquet"))


def read_live_rows(path: Path) -> pa.Table:
    from deltalake import DeltaTable, SessionConfig  # Slow to import, and seldom needed.
    from deltalake.exceptions import DeltaError

    n_bytes = sum(file.stat().st_size for file in path.rglob("*.parquet"))
    in_order = SessionConfig().with_target_partitions(1)
    try:
        with database.connect() as db:
            stream = DeltaTable(path.resolve()).scan(session_config=in_order)
            rows = db.from_arrow(pa.RecordBatchReader.from_stream(stream))
            return database.fetch(rows, path.name, n_bytes)
    except DeltaError as error:
        raise OSError(error) from error


def refuse_managed(folder: Path) -> None:
    """For a folder that is about to be read as plain Parquet."""
    around = [x / LOG for x in folder.resolve().parents]
    if logs := [x for x in (*around, *folder.rglob(LOG)) if x.is_dir()]:
        raise InputError(
            f"{folder.name} has files of the Delta table {logs[0].parent.name}, with rows that may "
            "have been deleted. Give that table's own folder, without --ray."
        )
    homes = folder, folder.resolve().parent
    if any((x / ".hoodie").exists() or any(x.glob("metadata/*.metadata.json")) for x in homes):
        raise InputError(
            f"{folder.name} is an Iceberg or Hudi table, whose files hold deleted rows too. Export "
            "it as Parquet."
        )
