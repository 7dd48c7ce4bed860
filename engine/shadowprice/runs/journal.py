"""A standing programme's record of its sends, which is what keeps it from sending twice."""

import datetime
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.io.files import naming_faults, replacing
from shadowprice.errors import InputError
from shadowprice.runs.documents import Document


@dataclass(frozen=True)
class Promise:
    """What one campaign was to spend and earn in a send, and the features that had `drifted`."""

    offers: int
    spend: Interval
    extra_revenue: Interval
    drifted: list[str]
    trained: datetime.datetime


class SendRecord(Document):
    """`send` is the first day of its slot. It `is_delivered` once its list has been written."""

    if_damaged = "is damaged. Restore it from a backup."
    send: datetime.date
    date: datetime.date
    budget: float
    holdout: float
    campaigns: dict[str, Promise]
    is_delivered: bool = False


@dataclass(frozen=True)
class Journal:
    """Each send has its record, its list, and what the holdout would have got."""

    folder: Path

    @classmethod
    def beside(cls, programme: Path) -> "Journal":
        return cls(programme.with_suffix(".sends"))

    def records(self) -> list[SendRecord]:
        return [SendRecord.read_file(path) for path in sorted(self.folder.glob("*-*-*.json"))]

    def rows(self, record: SendRecord, is_holdout: bool = False) -> pa.Table:
        path = self._rows_path(record, is_holdout)
        try:
            return pq.read_table(path)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{path} is missing, or {record.if_damaged}") from error

    def add(self, record: SendRecord, listed: pa.Table, held_out: pa.Table) -> None:
        """The record comes last, and a send without one was never made."""
        for is_holdout, rows in enumerate((listed, held_out)):
            with replacing(self._rows_path(record, bool(is_holdout))) as draft:
                pq.write_table(rows, draft)
        self._write(record)

    def deliver(self, record: SendRecord) -> None:
        self._write(record.model_copy(update={"is_delivered": True}))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """A second sender waits, and then finds the send made."""
        with naming_faults(self.folder):
            self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / "lock"):
            yield

    def _write(self, record: SendRecord) -> None:
        record.write_file(self.folder / f"{record.send}.json")

    def _rows_path(self, record: SendRecord, is_holdout: bool) -> Path:
        return self.folder / f"{record.send}{' holdout' * is_holdout}.parquet"
