"""Make a programme's send, at most once."""

import datetime
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.io.writing import write_table
from shadowprice.data.notices import Notice
from shadowprice.data.summary import Summarised
from shadowprice.data.suppression import find_suppressed
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.programme import ProgrammeOptions, ProgrammeTerms
from shadowprice.planning.programme.entries import Entry
from shadowprice.planning.programme.history import History, people_in
from shadowprice.planning.programme.plan import CampaignFigures, JointPlan, Programme
from shadowprice.planning.programme.spending import PeriodSoFar, Spending
from shadowprice.planning.programme.watching import Alert, Watch, Watched, watch
from shadowprice.runs.journal import Journal, Promise, SendRecord
from shadowprice.runs.outputs import check_output
from shadowprice.viewable import Viewable

Status = Literal["planned", "sent", "already-sent", "outside-the-period"]
_UNFINISHED = (
    "The send of {} was recorded, but its list may never have been written. It counts against the "
    "budget and the caps all the same; a run with that date finishes it."
)


@dataclass(frozen=True, repr=False)
class ProgrammeSend(Viewable, Summarised):
    """A send's figures, its list as `table`, and all that was watched before it.

    `planned` means that nothing was recorded. A send that was made already, or lies outside the
    period, has no `campaigns` and no list.
    """

    status: Status
    date: datetime.date
    rows: int
    budget: float
    held_back: float
    shadow_price: float | None
    campaigns: dict[str, CampaignFigures]
    period: PeriodSoFar | None
    sends: list[Watched]
    effects: dict[str, Interval]
    alerts: list[Alert]
    notices: list[Notice]
    cells: pa.Table = field(repr=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.cells.to_pandas()


@dataclass(frozen=True)
class Situation:
    """All that a send on this day starts from."""

    terms: ProgrammeTerms
    entries: list[Entry]
    history: History
    spending: Spending
    watch: Watch
    suppression: Sequence[Table] = ()

    @classmethod
    def on(
        cls,
        day: datetime.date,
        terms: ProgrammeTerms,
        entries: list[Entry],
        files: Sequence[Table] = (),
        outcomes: Table | None = None,
        suppression: Sequence[Table] = (),
    ) -> "Situation":
        people = entries[0].audience.people
        assert people
        if (terms.is_standing or files) and not people.id_column:
            people.rows.refuse("it has no ids, by which people are known from send to send (--id).")
        history = History.of(terms, files, people.key, {x.name: x.run.labels[0] for x in entries})
        spending = Spending.of(terms, history, day)
        return cls(
            terms,
            entries,
            history,
            spending,
            watch(entries, history, spending, outcomes),
            suppression,
        )

    @property
    def obstacle(self) -> Status | None:
        """Why no send is planned."""
        terms, day = self.terms, self.spending.day
        if self.history.has_send(terms.send_of(day), terms.names):
            return "already-sent"
        is_outside = terms.period and not 0 <= terms.period.place_of(day) < terms.period.sends
        return "outside-the-period" if is_outside else None

    @cached_property
    def _suppressed(self) -> list[tuple[np.ndarray, list[Notice]]]:
        people = self.entries[0].audience.people
        assert people
        return [find_suppressed(people, file) for file in self.suppression]

    @cached_property
    def programme(self) -> Programme:
        barred = np.any([x for x, _ in self._suppressed], 0) if self.suppression else None
        return Programme(self.terms, self.entries, self.history, self.spending, barred)

    def without_suppressed(self, listed: pa.Table) -> pa.Table:
        """A recorded list, less anyone who is barred by now, or has left the audience."""
        if not (self.suppression and len(listed)):
            return listed
        people = self.programme.people
        allowed = people_in(people.table, people.id_column)[~self.programme.is_barred]
        return listed.filter(np.isin(people_in(Table("", listed, ""), people.key), allowed))

    def result(
        self, status: Status, plan: JointPlan | None = None, cells: pa.Table | None = None
    ) -> ProgrammeSend:
        cells = pa.table({}) if cells is None else cells
        remarks = [*self.history.notices, *(x for _, each in self._suppressed for x in each)]
        remarks += [
            Notice("warning", _UNFINISHED.format(x.date))
            for x in self.history.records
            if not x.is_delivered and x.send != self.terms.send_of(self.spending.day)
        ]
        return ProgrammeSend(
            status=status,
            date=self.spending.day,
            rows=len(cells),
            budget=plan.budget if plan else 0,
            held_back=plan.held_back if plan else 0,
            shadow_price=plan.shadow_price if plan else None,
            campaigns=plan.campaigns if plan else {},
            period=self.spending.period,
            **vars(self.watch),
            notices=[*(plan.notices if plan else ()), *remarks],
            cells=cells,
        )


def send(
    terms: ProgrammeTerms,
    situation_now: Callable[[], Situation],
    options: ProgrammeOptions,
) -> ProgrammeSend:
    """The journal comes before the list, so a killed send is finished, and not planned anew."""
    journal = Journal.beside(terms.path)
    is_recorded = terms.is_standing and bool(options.out) and not options.preview
    with journal.locked() if is_recorded else nullcontext():
        now = situation_now()
        record = now.history.record_of(terms.send_of(now.spending.day))
        if record and (options.again or (is_recorded and not record.is_delivered)):
            cells = now.without_suppressed(journal.rows(record))
            found = now.result("already-sent" if record.is_delivered else "sent", None, cells)
        elif options.again:
            raise InputError(f"No send of {now.spending.day} is in {journal.folder}.")
        elif obstacle := now.obstacle:
            return now.result(obstacle)
        else:
            check_output(options.out, options)  # A list that is refused must not be recorded.
            programme = now.programme
            plan = programme.plan(programme.budget)
            found = now.result(
                "sent" if is_recorded else "planned", plan, programme.cells(plan, options.keep)
            )
            if is_recorded:
                record = _record(now, plan)
                journal.add(record, found.cells, programme.withheld_cells(plan))
        if options.out:
            write_table(found.cells, options.out, options.overwrite)
        if is_recorded and record:
            journal.deliver(record)
        return found


def _record(now: Situation, plan: JointPlan) -> SendRecord:
    promises = {
        entry.name: Promise(
            x.offers,
            x.spend,
            x.extra_revenue,
            entry.audience.drift.features,
            entry.run.record.created,
        )
        for entry, x in zip(now.entries, plan.campaigns.values(), strict=True)
    }
    day = now.spending.day
    return SendRecord(
        send=now.terms.send_of(day),
        date=day,
        budget=plan.budget,
        holdout=now.terms.holdout,
        campaigns=promises,
    )
