"""Whether a log speaks of the same offers, period, people and units as the experiment."""

from contextlib import suppress
from datetime import date, timedelta

import numpy as np

from shadowprice.data.checks.shift import measure_shift
from shadowprice.data.dataset import Dataset, Study
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import InputError

_MAX_GAP_DAYS = 180
_MAX_SCALE_RATIO = 2.5


def check_offers(log: Table, column: str, offers: list[str], arm: np.ndarray) -> list[Notice]:
    notices = []
    if (arm < 0).any():
        labels = log.labels(column)
        unknown = np.unique(labels.codes[arm < 0])[:10]
        named = ", ".join(f"'{labels.names[i]}' ({labels.counts[i]:,} rows)" for i in unknown)
        text = f"{log.name} holds offers that the experiment lacks: {named}. They are left out."
        notices.append(Notice("warning", text))
    for index in np.flatnonzero(np.bincount(arm + 1, minlength=len(offers) + 1)[1:] == 0):
        text = f"{log.name} never gave '{offers[index]}', so only the experiment speaks for it."
        notices.append(Notice("info", text))
    return notices


def check_period(experiment: Table, log: Table, time: str | None) -> list[Notice]:
    if not time or not log.has(time):
        return []
    ours, theirs = (days[~np.isnan(days)] for days in (experiment.days(time), log.days(time)))
    if not len(ours) or not len(theirs):
        return []
    if (gap := ours.min() - theirs.max()) > _MAX_GAP_DAYS:
        problem = f"ends {gap:,.0f} days before the experiment starts"
    elif (gap := theirs.min() - ours.max()) > 0:
        problem = f"starts {gap:,.0f} days after the experiment ends"
    else:
        return []
    text = f"The log's period does not match: {log.name} {problem}. Behaviour may have changed."
    return [Notice("warning", text)]


def check_people(study: Study, log: Dataset, name: str) -> list[Notice]:
    notices, experiment = [], study.experiment
    shift = measure_shift(experiment.features, log.features, study.encoder.ranks)
    if shift.uncovered > 0.1 or shift.effective_share < 0.7:
        text = (
            f"The people in {name} differ from the experiment's, so the log may teach little "
            "about them. Check that both come from the same customers and the same definitions."
        )
        notices.append(Notice("warning", text))
    if n_shared := np.isin(np.unique(experiment.person), log.person).sum():
        text = (
            f"{n_shared:,} people are in both files, going by their ids or features. Nobody is "
            "scored by a model that saw them."
        )
        notices.append(Notice("info", text))
    return notices


def check_scale(experiment: Dataset, log: Dataset, name: str, revenue: str) -> list[Notice]:
    notices = []
    for outcome, called in ("revenue", revenue), ("cost", "cost"):
        ours, theirs = (np.abs(getattr(rows, outcome)) for rows in (experiment, log))
        if outcome == "cost":  # The two files treat different shares of their people.
            ours, theirs = ours[ours > 0], theirs[theirs > 0]
        if not (ours.any() and theirs.any()):
            continue
        ratio = theirs.mean() / ours.mean()
        if not 1 / _MAX_SCALE_RATIO < ratio < _MAX_SCALE_RATIO:
            text = (
                f"The scale of {called} in {name} is {ratio:.3g} times the experiment's. Check "
                "the units and the outcome window. All figures are in the experiment's units."
            )
            notices.append(Notice("warning", text))
    return notices


def last_sent(experiment: Table, time: str | None) -> date | None:
    """None without a column of dates."""
    if time and experiment.kind(time) == "date":
        with suppress(InputError):
            return date(1970, 1, 1) + timedelta(np.nanmax(experiment.days(time)))
    return None
