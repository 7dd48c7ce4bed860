"""A user's table. Columns are typed by their values, so every file format reads alike."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Literal, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.database import check_width
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import as_text, parse_days, parse_numbers, tidy
from shadowprice.data.spilling import kept
from shadowprice.errors import InputError, quoted
from shadowprice.names import column_key, label_key

Kind = Literal["number", "date", "text"]

_NOT_PLAIN = pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_interval
_SAMPLE_VALUES = 2_000
_PIECE_ROWS = 2**20
_STRETCHES = 16


@dataclass(frozen=True)
class Labels:
    """A text column as codes into its distinct labels, the most common first."""

    codes: np.ndarray
    keys: list[str]
    names: list[str]
    counts: np.ndarray


class JoinedFile(NamedTuple):
    name: str
    rows: int
    sha256: str


class Table:
    """Finds columns whatever their case, and reads them as numbers, dates or labels.

    Some of its `files` lack its `partial` columns. `shards` has the rows in each file of an
    experiment's folder. `footer` has the lines below its rows, and `frame` is the caller's own.
    """

    partial: tuple[str, ...] = ()
    shards: Mapping[str, int] = MappingProxyType({})
    footer: tuple[str, ...] = ()
    frame: pd.DataFrame | None = None
    remarks: tuple[Notice, ...] = ()

    def __init__(self, name: str, cells: pa.Table, fingerprint: str, separator: str = ",") -> None:
        self.cells = cells
        self.fingerprint = fingerprint
        self._describe(name, cells.column_names, cells.num_rows, separator)

    def _describe(self, name: str, columns: list[str], n_rows: int, separator: str) -> None:
        self.name = name
        self.columns = columns
        self.n_rows = n_rows
        self._separator = separator
        self.first_row = 0
        self._whole: Table | None = None
        self._kinds: dict[str, Kind] = {}
        self._commas: dict[str, bool] = {}
        self._unread_dates: dict[str, np.ndarray] = {}
        self._by_key = {column_key(column): column for column in columns}
        check_width(name, len(columns))
        if len(self._by_key) < len(self.columns):
            key, _ = Counter(map(column_key, self.columns)).most_common(1)[0]
            self.refuse(f"two columns are named '{self._by_key[key]}'. Rename one.")
        if not self.n_rows:
            self.refuse("it has a header and no rows. Export it again with its data.")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.cells.__arrow_c_stream__(requested_schema)

    @cached_property
    def files(self) -> tuple[JoinedFile, ...]:
        """Those whose rows it holds in turn: only itself, unless it was joined from several."""
        return (JoinedFile(self.name, self.n_rows, self.fingerprint),)

    def pieces(self, size: int, only: str | None = None) -> list["Table"]:
        """Consecutive rows, read by the whole table's spelling and named by its row numbers."""
        columns = [self.find(only)] if only else self.columns
        pieces = []
        for start in range(0, self.n_rows, size):
            pieces.append(self._piece(start, start + size, columns))
            pieces[-1].first_row = self.first_row + start
        return pieces

    def _piece(self, start: int, stop: int, columns: list[str]) -> "Table":
        cells = self.cells.select(columns).slice(start, stop - start)
        piece = Table(self.name, cells, self.fingerprint, self._separator)
        piece._whole = self._whole or self
        return piece

    def part(self, name: str, rows: np.ndarray) -> "Table":
        fingerprint = hashlib.sha256(self.fingerprint.encode() + rows.tobytes()).hexdigest()
        return self._derived(name, self.cells.take(rows), fingerprint)

    def spread(self, n_rows: int) -> "Table":
        """About this many rows, from all over the table, at little cost however large it is."""
        if self.n_rows <= n_rows:
            return self
        size = n_rows // _STRETCHES
        starts = np.linspace(0, self.n_rows - size, _STRETCHES).astype(int).tolist()
        pieces = [self._piece(start, start + size, self.columns) for start in starts]
        sample = self._derived(self.name, pa.concat_tables(x.cells for x in pieces), "")
        sample._whole = pieces[0]._whole
        return sample

    def _derived(self, name: str, cells: pa.Table, fingerprint: str) -> "Table":
        derived = Table(name, cells, fingerprint, self._separator)
        derived.footer, derived.remarks = self.footer, self.remarks
        return derived

    def where(self, name: str, is_kept: np.ndarray) -> "Table":
        """Some of the rows, under this table's fingerprint. They need not fit in memory."""
        parts = kept(
            x.cells.filter(is_kept[x.first_row :][: x.n_rows])
            for x in self.pieces(_PIECE_ROWS // 8)
        )
        return self._derived(name, pa.concat_tables(parts), self.fingerprint)

    def with_columns(self, columns: Mapping[str, pa.Array]) -> "Table":
        """Other cells, under this table's name and spelling."""
        return self._derived(self.name, pa.table(columns), self.fingerprint)

    def beside(self, columns: Mapping[str, np.ndarray]) -> "Table":
        """The same table with these columns too, in place of any that have their names."""
        cells = self.cells.drop_columns([self.find(x) for x in columns if self.has(x)])
        for name, values in columns.items():
            cells = cells.append_column(name, pa.array(values))
        wider = self._derived(self.name, cells, self.fingerprint)
        wider.files, wider.partial = self.files, self.partial
        wider.shards, wider.frame = self.shards, self.frame
        return wider

    @property
    def notices(self) -> list[Notice]:
        lines = quoted((line[:40] for line in self.footer), 3)
        text = f"{self.name} ends with a total or small print, which is left out: {lines}."
        return [*self.remarks, *([Notice("info", text)] if self.footer else [])]

    @property
    def has_decimal_commas(self) -> bool:
        return self._decimal_mark == "," or (self._separator == ";" and not self._decimal_mark)

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"{self.name}: {problem}")

    def refuse_rows(self, column: str, is_bad: np.ndarray, problem: str, remedy: str) -> None:
        """Raise if any row is bad, and show the first."""
        if is_bad.any():
            row, count = int(is_bad.argmax()), int(is_bad.sum())
            value = self.raw(column)[row].as_py()
            shown = "" if value is None else f" ('{str(value)[:40]}')"
            where = "in 1 row," if count == 1 else f"in {count:,} rows, first in"
            if self._whole and self._whole.n_rows != self.n_rows:
                where = f"in {count:,} or more rows, first in"
            number = self.first_row + row + 1
            self.refuse(f"column '{column}' {problem} {where} data row {number}{shown}. {remedy}")

    def has(self, column: str | None) -> bool:
        return column is not None and column_key(column) in self._by_key

    def find(self, column: str) -> str:
        """The table's own spelling of a column's name."""
        if not self.has(column):
            self.refuse(
                f"there is no column '{column}'. Add it, or use one of {quoted(self.columns)}."
            )
        return self._by_key[column_key(column)]

    def raw(self, column: str) -> pa.Array:
        values = self.cells[self.find(column)].combine_chunks()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if self.is_nested(column):
            self.refuse(f"column '{column}' holds {values.type}. Use plain numbers or text.")
        return values

    def is_nested(self, column: str) -> bool:
        stored = self.cells[self.find(column)].type
        return any(test(stored) for test in _NOT_PLAIN)

    def kind(self, column: str) -> Kind:
        name = self.find(column)
        if name not in self._kinds:
            self._kinds[name] = self._read_kind(name)
        return self._kinds[name]

    def _read_kind(self, column: str) -> Kind:
        values = self.raw(column)
        if _is_numeric(values):
            return "number"
        distinct = tidy(_spread(values.drop_null().unique())).drop_null().unique()
        # Codes such as 00123 are names, not amounts.
        if pc.any(pc.match_substring_regex(distinct, r"^0\d+$")).as_py():
            return "text"
        marks = self._decimal_mark or ".,"
        if not len(distinct) or _mostly_read(*(parse_numbers(distinct, mark) for mark in marks)):
            return "number"
        return "date" if _mostly_read(*parse_days(distinct)) else "text"

    def numbers(self, column: str, is_feature: bool = False) -> np.ndarray:
        """The column in float64, with NaN for blanks. A feature, being ranked, may be infinite."""
        values = self.raw(column)
        numbers = self._plain_numbers(values)
        if numbers is None:
            text = tidy(values)
            numbers = parse_numbers(text, self._decimal_mark or ".")
            is_unread = np.isnan(numbers) & np.asarray(text.is_valid())
            self.refuse_rows(column, is_unread, "is not a number", "Correct it.")
        if not _is_numeric(values) and (marks := self._doubtful_marks(column)):
            self.refuse_rows(
                column,
                np.asarray(pc.match_substring_regex(values, rf"\d{marks}\d").fill_null(False)),
                "has a mark that could mean thousands or decimals",
                "Save the file with commas between columns, and no thousands separators.",
            )
        if is_feature:
            return numbers.clip(-1e30, 1e30)
        self.refuse_rows(column, np.abs(numbers) > 1e30, "is infinite or too large", "Correct it.")
        return numbers

    def yes_or_no(self, column: str, is_blank_no: np.ndarray | bool = False) -> np.ndarray:
        """The column as booleans. Blanks mean no where `is_blank_no`, and are refused elsewhere."""
        remedy = "Write 1 or 0, yes or no, or true or false."
        if self.kind(column) != "number":
            is_other = np.isnan(parse_numbers(tidy(self.raw(column)), "."))
            self.refuse_rows(column, is_other, "is not yes or no", remedy)
        values = self.numbers(column)
        is_blank = np.isnan(values)
        self.refuse_rows(column, ~np.isin(values, (0, 1)) & ~is_blank, "is not yes or no", remedy)
        self.refuse_rows(column, is_blank & np.logical_not(is_blank_no), "is blank", remedy)
        return values == 1

    def days(self, column: str) -> np.ndarray:
        """The column in days since 1970, with NaN for blanks."""
        values = self.raw(column)
        if pa.types.is_date32(values.type) or pa.types.is_string(values.type):
            with suppress(pa.ArrowInvalid):
                return np.asarray(values.cast(pa.date32()).cast(pa.int32()).cast(pa.float64()))
        text = tidy(values)
        remedy = "Write dates as 2024-12-31."
        readings = np.array(parse_days(text))
        n_unread = np.isnan(readings).sum(1)
        if self._whole and not np.array_equal(readings[0], readings[1], equal_nan=True):
            n_unread = self._whole._count_unread_dates(column)
        days = readings[n_unread.argmin()]
        self.refuse_rows(
            column, np.isnan(days) & np.asarray(text.is_valid()), "is not a date", remedy
        )
        if n_unread[0] == n_unread[1]:
            differs = np.abs(readings[0] - readings[1]) > 0
            self.refuse_rows(column, differs, "could be day first or month first", remedy)
        return days

    def _count_unread_dates(self, column: str) -> np.ndarray:
        """When read day first, and month first."""
        if column not in self._unread_dates:
            texts = (tidy(piece.raw(column)) for piece in self.pieces(_PIECE_ROWS, column))
            self._unread_dates[column] = np.sum([np.isnan(parse_days(x)).sum(1) for x in texts], 0)
        return self._unread_dates[column]

    def labels(self, column: str) -> Labels:
        """Spellings that differ only in case or spaces are one label, named by the commonest."""
        encoded = as_text(self.raw(column)).fill_null("").dictionary_encode()
        spellings, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        keys = [label_key(spelling) for spelling in spellings]
        uses = np.bincount(codes)
        totals: Counter[str] = Counter()
        names: dict[str, str] = {}
        for index in np.argsort(-uses, kind="stable").tolist():
            totals[keys[index]] += int(uses[index])
            names.setdefault(keys[index], spellings[index].strip())
        ranked = sorted(totals, key=lambda key: (-totals[key], key))
        rank = {key: place for place, key in enumerate(ranked)}
        return Labels(
            codes=np.array([rank[key] for key in keys])[codes],
            keys=ranked,
            names=[names[key] for key in ranked],
            counts=np.array([totals[key] for key in ranked]),
        )

    def _doubtful_marks(self, column: str) -> str | None:
        """Files with semicolons come from where a point may mark thousands; others seldom."""
        if self._separator != ",":
            if self._decimal_mark:
                return None
            return "[.,]" if self._separator == ";" else ","
        is_by_vote = self._decimal_mark == "," and not (self._whole or self)._has_comma(column)
        return r"\." if is_by_vote else None

    def _has_comma(self, column: str) -> bool:
        if column not in self._commas:
            pieces = (piece.raw(column) for piece in self.pieces(_PIECE_ROWS // 16, column))
            self._commas[column] = any(pc.any(pc.match_substring(x, ",")).as_py() for x in pieces)
        return self._commas[column]

    def _plain_numbers(self, values: pa.Array) -> np.ndarray | None:
        """One cast reads a clean column; None where the spelling needs a closer look."""
        if pa.types.is_decimal(values.type):
            values = values.cast(pa.string())  # The direct cast is off in the last digit.
        elif not _is_numeric(values) and self._decimal_mark == ",":
            return None
        try:
            return np.asarray(values.cast(pa.float64(), safe=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that reads more of the table's columns; None when nothing tells them apart."""
        if self._whole:
            return self._whole._decimal_mark
        lead = 0
        for values in self.cells.columns:
            if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
                text = tidy(_spread(values).combine_chunks()).drop_null()
                point, comma = (np.isnan(parse_numbers(text, mark)).any() for mark in ".,")
                lead += int(comma) - int(point)
        if lead == 0:
            return None
        return "." if lead > 0 else ","


def _is_numeric(values: pa.Array) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(values.type) for test in tests)


def _spread(values: pa.Array) -> pa.Array:
    return values.take(np.arange(0, len(values), len(values) // _SAMPLE_VALUES + 1))


def _mostly_read(*readings: np.ndarray) -> bool:
    """A few typing errors do not turn numbers into text: they are reported when it is read."""
    return any(np.isnan(reading).mean() <= 0.05 for reading in readings)
