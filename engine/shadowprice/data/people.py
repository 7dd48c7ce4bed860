"""An audience's rows as people: rows that repeat an id are one person."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shadowprice.data.design import Answer, Question, Unanswered
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import (
    count_repeats,
    id_hashes,
    id_keys,
    is_all_digits,
    number_people,
    require_whole_ids,
)
from shadowprice.data.keys import ROW
from shadowprice.data.notices import Notice
from shadowprice.data.parsing import as_text, tidy
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.options.audience import RepeatedRow

_TOTAL = r"(^|\s)(sub-?)?totals?:?\s*$"


@dataclass(frozen=True)
class People:
    """`rows` are as given, and `table` has one for each person. With no `id_column`, they count.

    Where ids repeat, `person` numbers each row's person. Each person stands at their `first` row,
    and is described by their `chosen` one.
    """

    rows: Table
    id_column: str | None
    table: Table
    person: np.ndarray | None = None
    first: np.ndarray | None = None
    chosen: np.ndarray | None = None
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def by_row(cls, rows: Table, id_column: str | None) -> "People":
        if id_column:
            require_whole_ids(rows, id_column)
        return cls(rows, id_column, rows)

    @classmethod
    def by_id(
        cls, rows: Table, id_column: str | None, encoder: Encoder, repeats: RepeatedRow | None
    ) -> "People":
        """`repeats` says whose features count, where a person's rows differ in them."""
        if id_column is None:
            text = f"{rows.name} has no id column, so the list numbers its rows from 1."
            return cls(rows, None, rows, notices=[Notice("info", text)])
        require_whole_ids(rows, id_column)
        hashes = id_hashes(rows, id_column)
        notices = _check_blanks(rows, id_column, np.flatnonzero(hashes == 0))
        if not count_repeats(hashes):
            return cls(rows, id_column, rows, notices=notices)

        person, _ = pd.factorize(number_people(id_column, rows)[0])
        is_first = ~pd.Series(person).duplicated().to_numpy()
        first = np.flatnonzero(is_first)
        if repeats is None:
            _require_alike(rows, id_column, encoder, person, first)
        chosen = first.copy()
        if repeats == "last":
            np.maximum.at(chosen, person, np.arange(rows.n_rows))
            table = rows.part(rows.name, chosen)
        else:
            table = rows.where(rows.name, is_first)
        text = (
            f"{rows.name} repeats an id in {rows.n_rows - len(first):,} rows. Each person is on "
            "the list once, and a rule holds for them if it does for any of their rows."
        )
        return cls(rows, id_column, table, person, first, chosen, [*notices, Notice("info", text)])

    @property
    def key(self) -> str:
        return self.id_column or ROW

    def with_any_row(self, is_row: np.ndarray) -> np.ndarray:
        return is_row if self.person is None else np.bincount(self.person, is_row) > 0

    def among(self, people: np.ndarray) -> "People":
        """For a result that holds only these."""
        first, chosen = (people if x is None else x[people] for x in (self.first, self.chosen))
        return replace(self, first=first, chosen=chosen)

    def own_columns(self, keep: Sequence[str], ours: Sequence[str]) -> list[str]:
        """Those to carry into a result beside the id, whose other columns are `ours`."""
        kept = [x for x in dict.fromkeys(map(self.rows.find, keep)) if x != self.id_column]
        taken = {name.lower() for name in ours} | ({ROW} if self.id_column is None else set())
        if twice := [x for x in (self.id_column, *kept) if x and x.lower() in taken]:
            raise InputError(f"The result has its own column {quoted(twice)}. Rename yours.")
        return kept

    def as_frame(self, cells: pa.Table, kept: Sequence[str]) -> pd.DataFrame:
        """The result for the first people. The user's own columns keep their types."""
        own = [*filter(None, [self.id_column]), *kept]
        if (given := self.rows.frame) is None:
            theirs = cells.select(own).to_pandas(types_mapper=pd.ArrowDtype)
        else:
            theirs = given[own] if self.chosen is None else given[own].iloc[self.chosen]
        frame = cells.drop_columns(own).to_pandas()
        frame[own] = theirs.head(len(cells)).reset_index(drop=True)
        return self.under_their_index(frame[cells.column_names])

    def under_their_index(self, result: pd.DataFrame) -> pd.DataFrame:
        return under_index_of(self.rows, result, self.first)


def under_index_of(
    table: Table, result: pd.DataFrame, rows: np.ndarray | None = None
) -> pd.DataFrame:
    """So that a result can be assigned back to the caller's data frame."""
    if table.frame is None:
        return result
    index = table.frame.index if rows is None else table.frame.index[rows]
    # pandas cannot group or merge by a name that both the index and a column have.
    names = [None if name in result.columns else name for name in index.names]
    return result.set_axis(index[: len(result)].set_names(names))


def ids_of(table: Table, column: str | None) -> pa.Array:
    """As typed, or row numbers if the table has none."""
    return table.raw(column) if column else pa.array(table.first_row + 1 + np.arange(table.n_rows))


def own_cells(table: Table, id_column: str | None, kept: Sequence[str]) -> dict[str, pa.Array]:
    return {id_column or ROW: ids_of(table, id_column), **{x: table.cells[x] for x in kept}}


def _check_blanks(rows: Table, id_column: str, blank: np.ndarray) -> list[Notice]:
    """Subtotals among the rows have no id, or say so in its place."""
    remedy = "Remove the rows that are not people."
    for piece in rows.pieces(2**20, only=id_column):
        piece.refuse_rows(id_column, _says_total(piece.raw(id_column)), "is a total", remedy)
    if not len(blank):
        return []
    unnamed = rows.part(rows.name, blank)
    is_total, is_empty = np.zeros((2, rows.n_rows), bool)
    is_empty[blank] = True
    for column in (x for x in rows.columns if not rows.is_nested(x)):
        is_total[blank] = _says_total(unnamed.raw(column))
        rows.refuse_rows(column, is_total, "is a total", remedy)
        is_empty[blank] &= np.asarray(tidy(unnamed.raw(column)).is_null())
    rows.refuse_rows(id_column, is_empty, "is blank, as all the others are,", remedy)
    text = (
        f"{rows.name}: '{id_column}' is blank in {len(blank):,} rows, first in data row "
        f"{blank[0] + 1}. Each counts as a person, whom the list cannot name."
    )
    return [Notice("warning", text)]


def _says_total(values: pa.Array) -> np.ndarray:
    if pa.types.is_primitive(values.type) or is_all_digits(as_text(values)):
        return np.zeros(len(values), bool)
    found = pc.match_substring_regex(as_text(values), _TOTAL, ignore_case=True)
    return np.asarray(found.fill_null(False))


def _require_alike(
    rows: Table, id_column: str, encoder: Encoder, person: np.ndarray, first: np.ndarray
) -> None:
    later = np.flatnonzero(first[person] != np.arange(len(person)))
    try:
        both = encoder.encode(rows.part(rows.name, np.r_[later, first[person[later]]]))[0]
    except InputError:
        encoder.encode(rows)  # This names the true row.
        raise
    differs = both[: len(later)] != both[len(later) :]
    if not differs.any():
        return
    unlike = later[differs.any(1)]
    columns = [feature.name for feature, inputs in encoder.places() if differs[:, inputs].any()]
    row = int(unlike[0])
    text = (
        f"{rows.name}: {len(np.unique(person[unlike])):,} people have rows with the same "
        f"'{id_column}' that differ in {quoted(columns, 5)}, such as "
        f"'{id_keys(rows.raw(id_column)[row : row + 1])[0]}' in data rows "
        f"{first[person[row]] + 1} and {row + 1}. Which row describes them?"
    )
    answers = [Answer(f"The {which}", "repeats", which) for which in ("first", "last")]
    otherwise = "If they are different people, name the column that tells them apart (--id)."
    raise Unanswered([Question(text, answers, otherwise)])
