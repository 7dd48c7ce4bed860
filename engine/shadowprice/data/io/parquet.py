"""A Parquet file, or a folder of them."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from shadowprice.data import database
from shadowprice.data.io import delta
from shadowprice.data.spilling import kept
from shadowprice.errors import InputError
from shadowprice.names import column_key

SUFFIXES = (".parquet", ".pq")
_NO_PARTITION = ("__HIVE_DEFAULT_PARTITION__", "NULL")
_SCRATCH = re.compile(r"[._][^=]*")


def files_in(folder: Path) -> list[Path]:
    """In the order of their numbers, so that part 10 follows part 9."""
    found = (x for x in folder.rglob("*") if x.is_file())
    # Spark and notebooks keep scratch copies under such names; `_source=web` is a partition.
    files = (x for x in found if not any(map(_SCRATCH.fullmatch, x.relative_to(folder).parts)))
    return sorted(
        filter(_is_parquet, files), key=lambda x: re.sub(r"\d+", lambda n: n[0].zfill(20), str(x))
    )


def _is_parquet(file: Path) -> bool:
    """Hive and Athena give theirs no suffix."""
    with file.open("rb") as opened:
        return file.suffix.lower() in SUFFIXES or opened.read(4) == b"PAR1"


@dataclass(frozen=True)
class Shards:
    """Each file, with the rows to read of it. Subfolders such as `region=North` add that column."""

    name: str
    spans: tuple[tuple[Path, range], ...]
    folder: Path
    partitions: tuple[str, ...]

    @classmethod
    def of(cls, path: Path) -> "Shards":
        if path.is_dir():
            delta.refuse_managed(path)
        folder = path.resolve()
        files = files_in(folder) if path.is_dir() else [folder]
        if not files:
            raise InputError(f"{path} is a folder with no Parquet file in it. Check the path.")
        spans = tuple((x, range(pq.read_metadata(x).num_rows)) for x in files)
        partitions = dict.fromkeys(name for x in files for name in _partitions_of(x, folder))
        return cls(path.name, spans, folder, tuple(partitions))

    def __len__(self) -> int:
        return sum(len(rows) for _, rows in self.spans)

    def between(self, start: int, stop: int) -> "Shards":
        firsts = accumulate((len(rows) for _, rows in self.spans), initial=0)
        spans = (
            (file, rows[max(0, start - first) : max(0, stop - first)])
            for (file, rows), first in zip(self.spans, firsts, strict=False)
        )
        return replace(self, spans=tuple(span for span in spans if span[1]))

    def types(self) -> dict[str, str]:
        """By column, as all the files together have them."""
        with database.connect() as db:
            rows = self._scan(db, [file for file, _ in self.spans])
            own = zip(rows.columns, map(str, rows.types), strict=True)
        others = {name: kind for name, kind in own if not self._is_partition(name)}
        return others | dict.fromkeys(self.partitions, "VARCHAR")

    def read(self) -> pa.Table:
        """Every row of every file."""
        files = [file for file, _ in self.spans]
        n_bytes = sum(file.stat().st_size for file in files)
        with database.connect() as db:
            rows = self._scan(db, files)
            database.check_packing(self.name, len(self) * len(rows.columns), n_bytes)
            return self._with_partitions(database.fetch(rows, self.name, n_bytes))

    def read_spans(self, types: dict[str, str]) -> pa.Table:
        """These columns of the spans' rows. One that a file lacks is blank there."""
        parts = []
        with database.connect() as db:
            for file, span in self.spans:
                rows = self._scan(db, [file])
                own = {name.lower(): database.quoted_name(name) for name in rows.columns}
                if "file_row_number" in own:  # It hides DuckDB's, by which row groups are skipped.
                    rows = rows.limit(len(span), span.start)
                else:
                    rows = rows.filter(f"file_row_number BETWEEN {span[0]} AND {span[-1]}")
                sources = {x: own.get(x.lower(), "NULL") for x in types}
                wanted = (f"{sources[x]}::{types[x]} AS {database.quoted_name(x)}" for x in types)
                parts.append(database.plain(rows.project(", ".join(wanted))).to_arrow_table())
        return self._with_partitions(pa.concat_tables(parts)).select([*types])

    def _with_partitions(self, cells: pa.Table) -> pa.Table:
        """DuckDB would take them from the whole path, with the folders above ours."""
        if not self.partitions:
            return cells
        found = [_partitions_of(file, self.folder) for file, _ in self.spans]
        sizes = [len(rows) for _, rows in self.spans]
        cells = cells.select([x for x in cells.column_names if not self._is_partition(x)])
        for name in self.partitions:
            values = pa.array([x.get(name) for x in found], pa.string())
            cells = cells.append_column(name, pa.chunked_array(kept(map(pa.repeat, values, sizes))))
        return cells

    def _is_partition(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.partitions)

    def _scan(self, db: duckdb.DuckDBPyConnection, files: list[Path]) -> duckdb.DuckDBPyRelation:
        names = [database.literal(file) for file in files]
        return db.read_parquet(names, hive_partitioning=False, union_by_name=True)


def _partitions_of(file: Path, folder: Path) -> dict[str, str | None]:
    pairs = (map(unquote, x.split("=", 1)) for x in file.relative_to(folder).parts[:-1] if "=" in x)
    return {name: None if value in _NO_PARTITION else value for name, value in pairs}
