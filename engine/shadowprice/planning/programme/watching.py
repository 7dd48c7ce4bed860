"""Promised against realised, for each campaign and send; and when to retrain."""

import datetime
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.allocation.evaluation.staleness import Totals, shortfall_of
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import label_key
from shadowprice.planning.programme.entries import Entry
from shadowprice.planning.programme.history import History, day_number, key_in, people_in, sends_in
from shadowprice.planning.programme.spending import FACTORS, Spending
from shadowprice.planning.wording import amount, with_range
from shadowprice.runs.journal import SendRecord

_LEAST_ROWS = 20
_RECENT_SENDS = 4
_TOLERATED_COST = 0.25


@dataclass(frozen=True)
class Watched:
    """One campaign in one send. `realised` extra revenue needs outcomes and a holdout."""

    date: datetime.date
    campaign: str
    offers: int
    planned: float
    spent: float
    committed: float
    promised: Interval
    realised: Interval | None
    drifted: list[str]


@dataclass(frozen=True)
class Alert:
    """All but `overspend` call for retraining that campaign's run."""

    kind: Literal["stale", "drift", "cost", "overspend"]
    campaign: str | None
    text: str


@dataclass(frozen=True)
class Watch:
    """`effects` are the whole programme's on each outcome, over all the sends that have them."""

    sends: list[Watched]
    effects: dict[str, Interval]
    alerts: list[Alert]


def watch(
    entries: list[Entry], history: History, spending: Spending, outcomes: Table | None
) -> Watch:
    seen = _outcomes(entries, spending, outcomes) if outcomes else None
    money = spending.sends.set_index(["send", "campaign"])
    sends, alerts = [], []
    for entry in entries:
        own, key = [], label_key(entry.name)
        records = [x for x in history.records if entry.name in x.campaigns]
        for record in records:
            promise, at = record.campaigns[entry.name], (day_number(record.send), key)
            spent, committed = (
                money.loc[at, ["spent", "committed"]] if at in money.index else (0, 0)
            )
            realised = _effect(history, seen, entry.run.outcome.name, [record], key)
            amounts = promise.spend.estimate, float(spent), float(committed)
            own.append(
                Watched(
                    record.date,
                    entry.name,
                    promise.offers,
                    *amounts,
                    promise.extra_revenue,
                    realised,
                    promise.drifted,
                )
            )
        # A run that was trained again since answers only for its own sends.
        pairs = zip(records, own, strict=True)
        judged = [
            x
            for x, y in pairs
            if y.realised and x.campaigns[entry.name].trained == entry.run.record.created
        ]
        alerts += _stale(entry, history, seen, judged[-_RECENT_SENDS:])
        alerts += _changed(entry, spending)
        sends += own
    if (period := spending.period) and period.left < 0:
        text = (
            f"The period's offers are likely to cost {amount(-period.left)} more than its budget."
        )
        alerts.append(Alert("overspend", None, text))
    names = dict.fromkeys(entry.run.outcome.name for entry in entries)
    effects = {name: x for name in names if (x := _effect(history, seen, name, history.records))}
    return Watch(sorted(sends, key=lambda x: x.date), effects, alerts)


def _outcomes(entries: list[Entry], spending: Spending, table: Table) -> "_Outcomes":
    people = entries[0].audience.people
    assert people
    id_column = key_in(table, people.key)
    index = pd.MultiIndex.from_arrays(
        [people_in(table, id_column), sends_in(table, spending.terms)[1]]
    )
    remedy = "Give one row for each person and send, with its outcomes added up."
    table.refuse_rows(id_column, index.duplicated(), "repeats an id within a send", remedy)
    runs = {x.run.outcome.name: x.run.outcome for x in entries if table.has(x.run.outcome.name)}
    if not runs:
        table.refuse(
            f"it has none of the outcomes {quoted({x.run.outcome.name for x in entries})}."
        )
    gains = {name: outcome.to_gain(table.numbers(name)) for name, outcome in runs.items()}
    return _Outcomes(table, pd.DataFrame(gains, index))


@dataclass(frozen=True)
class _Outcomes:
    """`gains` are by person and send."""

    table: Table
    gains: pd.DataFrame

    def of(self, offers: pd.DataFrame, name: str) -> pd.DataFrame:
        """For each person and send among the offers."""
        rows = offers[["person", "send"]].drop_duplicates()
        gains = self.gains[name].reindex(pd.MultiIndex.from_frame(rows)).to_numpy()
        if n_missing := int(np.isnan(gains).sum()):
            self.table.refuse(
                f"it lacks '{name}' for {n_missing:,} people of a send. Give everyone a row, the "
                "holdout too, with 0 where nothing happened."
            )
        return rows.assign(gain=gains)


def _effect(
    history: History,
    seen: _Outcomes | None,
    name: str,
    records: list[SendRecord],
    campaign: str | None = None,
) -> Interval | None:
    """Those who got an offer, against those in the holdout who would have. Errors go by person."""
    if seen is None or name not in seen.gains:
        return None
    sends = {day_number(x.send) for x in records} & {*seen.gains.index.levels[1]}
    total, errors = 0.0, []
    for send in sends:
        given, withheld = (
            x[(x["send"] == send) & (x["campaign"] == (campaign or x["campaign"]))]
            for x in (history.offers, history.withheld)
        )
        if min(len(given), len(withheld)) < _LEAST_ROWS:
            continue
        treated, control = seen.of(given, name), seen.of(withheld, name)
        for rows, weight in ((treated, 1), (control, -len(treated) / len(control))):
            total += weight * rows["gain"].sum()
            errors.append(rows.assign(error=weight * (rows["gain"] - rows["gain"].mean())))
    if not errors:
        return None
    by_person = pd.concat(errors).groupby("person")["error"].sum()
    return Interval.around(float(total), float(by_person @ by_person))


def _stale(
    entry: Entry, history: History, seen: _Outcomes | None, records: list[SendRecord]
) -> list[Alert]:
    realised = _effect(history, seen, entry.run.outcome.name, records, label_key(entry.name))
    if not realised:
        return []
    # The promises come from one experiment, so their errors add up as they are.
    each = [x.campaigns[entry.name].extra_revenue for x in records]
    total, margin = (
        math.fsum(x.estimate for x in each),
        sum((x.high or x.estimate) - x.estimate for x in each),
    )
    promised, nothing = Interval(total, total - margin, total + margin), Interval(0)
    if not shortfall_of(Totals(realised, nothing, nothing), Totals(promised, nothing, nothing)):
        return []
    text = (
        f"Retrain '{entry.name}': its last sends earned {with_range(realised)}, where "
        f"{amount(total)} was promised."
    )
    return [Alert("stale", entry.name, text)]


def _changed(entry: Entry, spending: Spending) -> list[Alert]:
    alerts, name = [], entry.name
    if drifted := entry.audience.drift.features:
        text = f"Retrain '{name}': {quoted(drifted)} no longer look as they did in training."
        alerts.append(Alert("drift", name, text))
    if (factor := spending.factor(name)) and abs(factor - 1) > _TOLERATED_COST:
        limit = {FACTORS[0]: "at most ", FACTORS[1]: "at least "}.get(factor, "")
        text = (
            f"Retrain or reprice '{name}': its offers cost {limit}{amount(factor)} times what it "
            "expects."
        )
        alerts.append(Alert("cost", name, text))
    return alerts
