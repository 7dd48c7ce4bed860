"""Every offer that a programme has given: from its own journal, and from the user's files."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shadowprice.data.ids import id_hashes, require_whole_ids
from shadowprice.data.keys import find_key
from shadowprice.data.notices import Notice
from shadowprice.data.roles import guess_column
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import column_key, label_key
from shadowprice.options.programme import ProgrammeTerms
from shadowprice.runs.journal import Journal, SendRecord

_EPOCH = datetime.date(1970, 1, 1)
_DATES = "date|send_date|sent_on|sent_at|sent"
_COSTS = "cost|realised_cost|realized_cost|actual_cost|spend|spent"
_NO_COSTS = (
    "{} has no column 'cost', so its offers count at their expected costs. If it holds what they "
    "really cost, give that column this name."
)
_KEY = ["person", "send", "campaign"]
_TYPES = {
    "person": "uint64",
    "day": "int64",
    "send": "int64",
    "campaign": "str",
    "expected_cost": "float64",
    "cost": "float64",
}


@dataclass(frozen=True)
class History:
    """`offers` were given, and those `withheld` would have been, but for the holdout.

    Each row has the hash of the `person`'s id, its `day`, the first day of its `send`, the key of
    its `campaign`, and its `expected_cost` and realised `cost`, either of which may be unknown.
    """

    records: list[SendRecord]
    offers: pd.DataFrame
    withheld: pd.DataFrame
    notices: list[Notice]

    @classmethod
    def of(
        cls,
        terms: ProgrammeTerms,
        files: Sequence[Table],
        id_column: str,
        controls: Mapping[str, str],
    ) -> "History":
        """`controls` has each campaign's control, whose rows are no offers."""
        journal = Journal.beside(terms.path)
        records = journal.records()

        def recorded(is_holdout: bool) -> list[pd.DataFrame]:
            tables = (journal.rows(x, is_holdout) for x in records)
            lists = (Table("the journal", x, "") for x in tables if len(x))
            return [_journal_rows(x, id_column, terms) for x in lists]

        offers = _joined(recorded(False))
        if files:
            given = (_rows_of(x, key_in(x, id_column), terms, controls) for x in files)
            offers = _joined([offers, *(_dated_as(offers, _joined([x])) for x in given)])
            # The last word on an offer counts, and an earlier one fills its gaps.
            offers = offers.groupby(_KEY, as_index=False, sort=False).last()
        doubts = [_NO_COSTS.format(x.name) for x in files if not guess_column(x.columns, _COSTS)]
        notices = [Notice("warning", text) for text in doubts if terms.period]
        return cls(records, offers, _joined(recorded(True)), notices)

    def record_of(self, send: datetime.date) -> SendRecord | None:
        return next((x for x in self.records if x.send == send), None)

    def has_send(self, send: datetime.date, names: Sequence[str]) -> bool:
        ours = self.offers[self.offers["campaign"].isin([*map(label_key, names)])]
        return bool(self.record_of(send) or (ours["send"] == day_number(send)).any())

    def contacts(self, people: np.ndarray, day: datetime.date, days: int) -> np.ndarray:
        """The offers to each of these people that share a span of so many days with this day."""
        both = pd.concat([self.offers, self.withheld])
        near = both[(both["day"] - day_number(day)).abs() < days]
        return near["person"].value_counts().reindex(people, fill_value=0).to_numpy()


def people_in(table: Table, id_column: str | None) -> np.ndarray:
    """From send to send, a person stays the same although an export drops their id's zeros."""
    return id_hashes(table, id_column, is_unpadded=True)


def day_number(day: datetime.date) -> int:
    return (day - _EPOCH).days


def date_of(number: int) -> datetime.date:
    return _EPOCH + datetime.timedelta(int(number))


def key_in(table: Table, id_column: str) -> str:
    column = id_column if table.has(id_column) else find_key(table, None)
    return column or table.refuse(f"no column is clearly its ids. Name that one '{id_column}'.")


def sends_in(table: Table, terms: ProgrammeTerms) -> tuple[np.ndarray, np.ndarray]:
    """Each row's day, and the first day of its send."""
    column = guess_column(table.columns, _DATES) or table.find("date")
    days = table.days(column)
    table.refuse_rows(column, np.isnan(days), "is blank", "Give each row the date of its send.")
    distinct, place = np.unique(days.astype(int), return_inverse=True)
    return distinct[place], np.array([day_number(terms.send_of(date_of(x))) for x in distinct])[
        place
    ]


def _journal_rows(table: Table, id_column: str, terms: ProgrammeTerms) -> pd.DataFrame:
    if column_key(earlier := table.columns[0]) != column_key(id_column):
        raise InputError(
            f"Earlier sends knew people by '{earlier}', and this audience by '{id_column}', so no "
            f"cap or holdout could be kept. Give it the column '{earlier}', and name that (--id)."
        )
    return _rows_of(table, earlier, terms, {}).assign(cost=np.nan)


def _dated_as(recorded: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Another time zone can move an offer's date by a day from the journal's."""
    rows, recorded = (x.sort_values("day") for x in (rows, recorded))
    own = recorded[[*_KEY, "day"]].assign(own_day=recorded["day"]).rename(columns={"send": "own"})
    found = pd.merge_asof(
        rows, own, on="day", by=["person", "campaign"], tolerance=1, direction="nearest"
    )
    day, send = found.pop("own_day").fillna(found["day"]), found.pop("own").fillna(found["send"])
    return found.assign(day=day, send=send)


def _rows_of(
    table: Table, id_column: str, terms: ProgrammeTerms, controls: Mapping[str, str]
) -> pd.DataFrame:
    require_whole_ids(table, id_column)
    person = people_in(table, id_column)
    table.refuse_rows(id_column, person == 0, "is blank", "Give each row its person's id.")
    campaign = _keys(table, "campaign")
    day, send = sends_in(table, terms)
    rows = pd.DataFrame({"person": person, "day": day, "send": send, "campaign": campaign})
    remedy = "Give one row for each offer, with its costs added up."
    table.refuse_rows(id_column, rows.duplicated(_KEY).to_numpy(), "repeats an offer", remedy)
    for name, names in (("expected_cost", "expected_cost"), ("cost", _COSTS)):
        column = guess_column(table.columns, names)
        rows[name] = table.numbers(column) if column else np.nan
    if column:
        is_refund = ((rows["cost"] < 0) & ~(rows["expected_cost"] < 0)).to_numpy()
        table.refuse_rows(column, is_refund, "is negative", "Give what each offer cost, from 0 up.")
    if controls and table.has("treatment"):
        own = {label_key(name): label_key(control) for name, control in controls.items()}
        rows = rows[rows["campaign"].map(own) != _keys(table, "treatment")]
    return rows


def _keys(table: Table, column: str) -> np.ndarray:
    labels = table.labels(column)
    return np.array(labels.keys, object)[labels.codes]


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=[*_TYPES])
    return pd.concat([x.astype(_TYPES) for x in (empty, *parts)], ignore_index=True)
