"""Runs, each with a new experiment in place of its own evidence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.data.checks.assignment import find_offers
from shadowprice.data.checks.drift import find_drift
from shadowprice.data.dataset import Study
from shadowprice.data.io.sources import read_sources
from shadowprice.data.notices import Notice
from shadowprice.data.preparation import prepare_scored
from shadowprice.data.roles import PROPENSITY, ROW_SOURCE
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import column_key, label_key
from shadowprice.options.evaluation import NewRoles
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.types import NO_COLUMN
from shadowprice.planning.adoption import with_stated_costs
from shadowprice.planning.doses import at_doses
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.adopted.leakage import check_leakage
from shadowprice.uplift.adopted.model import ScoresModel
from shadowprice.uplift.evidence import evidence_for, guess_revenue

_LEAST_COPIES = 20
_OTHER_UNIT = 8


def on_new_experiment(
    runs: dict[str, UpliftRun], table: Table, given: NewRoles
) -> dict[str, tuple[UpliftRun, UpliftRun]]:
    """By name: the run at the experiment's offers, and that run with the new evidence.

    All share one guess at the outcome, so that their differences are paired.
    """
    _require_comparable(runs, table)
    first = next(iter(runs.values()))
    roles = _roles(first, table, given)
    table, _ = read_sources(table, None, roles)
    labels = find_offers(table, roles)
    if roles.dose:
        runs = {name: at_doses(run, labels) for name, run in runs.items()}
    scored = {name: run.scored(table) for name, run in runs.items()}
    if isinstance(first.model, ScoresModel) and not first.record.learner:
        table = with_stated_costs(table, roles, first.labels, first.model.cost_columns)
    study = _study(table, roles, [*runs.values()], labels)

    features, notices = {}, {}
    for name, run in runs.items():
        used = (x.name for x in run.encoder.features if run.record.learner or not x.is_context)
        if late := [x for x in used if column_key(x) in map(column_key, study.late)]:
            table.refuse(
                f"'{name}' scores people by {quoted(late)}, which here was recorded after the "
                "offer, or seems so. Give its values from before."
            )
        drift = find_drift(run.encoder, scored[name])
        if drift.other_units:
            table.refuse(f"{quoted(drift.other_units)} is in another unit than the run knows.")
        encoded, remarks = run.encoder.encode(scored[name])
        features[name], notices[name] = encoded[study.rows], [*drift.notices, *remarks]
    predictions = {name: run.model.predict(features[name]) for name, run in runs.items()}
    guess = guess_revenue(study, [*predictions.values()])

    found = {}
    for name, run in runs.items():
        evidence = evidence_for(study, predictions[name], features[name], guess, instability=0.0)
        alarms = _check_copies(run, evidence, study, table.name)
        alarms += _check_unit(run, evidence, table.name)
        if _reads_scores(run):
            alarms += check_leakage(study, predictions[name])
        changes = {
            "basis": "experiment",
            "outcome": study.outcome,
            "design": study.design,
            "blueprint": replace(run.record.blueprint, offers=study.offers),  # At its prices.
            "notices": [*alarms, *study.notices, *notices[name]],
        }
        record = run.record.model_copy(update=changes)
        found[name] = run, replace(run, record=record, held_evidence=evidence)
    return found


def _reads_scores(run: UpliftRun) -> bool:
    """From the file, where they may have been fitted on the new rows."""
    return run.record.is_adopted and not run.scorer


def _require_comparable(runs: dict[str, UpliftRun], table: Table) -> None:
    (champion, first), *others = runs.items()
    for name, run in runs.items():
        learnt_from = (*run.record.experiments, *run.record.log_files, run.record.log)
        is_seen = table.fingerprint in {file.sha256 for file in learnt_from if file}
        if is_seen and run.record.basis != "scores":
            table.refuse(f"'{name}' learnt from this file. Give an experiment that it never saw.")
    for name, run in others:
        if _aim(run) != _aim(first):
            raise InputError(
                f"'{name}' and '{champion}' differ in their offers, outcome or kind of budget, so "
                "they cannot be compared. Evaluate each on its own."
            )
    columns = [x for run in runs.values() if _reads_scores(run) for x in run.encoder.scores]
    if shared := [x for x in set(columns) if columns.count(x) > 1 and "cost_" not in x]:
        raise InputError(
            f"Several of these runs would read the same scores, {quoted(sorted(shared))}. Give "
            "each model its own columns, and adopt it with their --prefix."
        )


def _aim(run: UpliftRun) -> tuple[object, ...]:
    name = None if run.record.basis == "scores" else label_key(run.outcome.name)
    labels = [label_key(x) for x in run.labels[: 1 if run.roles.dose else None]]
    return labels, run.outcome.lower_is_better, run.roles.counts_people, name


def _roles(run: UpliftRun, table: Table, given: NewRoles) -> ColumnRoles:
    """The run's, as far as they can hold for another experiment."""
    roles, cluster = run.roles, run.record.design.cluster

    def held(column: str | None) -> str | None:
        return column if table.has(column) or column == NO_COLUMN else None

    if cluster and not (given.cluster or table.has(cluster)):
        table.refuse(
            f"the run's offers went to whole groups of '{cluster}', and there is no such column. "
            f"Add it, name another (--cluster), or give '{NO_COLUMN}' if people were drawn singly."
        )
    is_round = table.has(ROW_SOURCE)
    propensity = held(roles.propensity) or (held(PROPENSITY) if is_round else None)
    changes: dict[str, object] = {
        "id": held(roles.id),
        "time": held(roles.time),
        "propensity": None if given.arm_share else propensity,
        "source": ROW_SOURCE if is_round else held(roles.source),
        "cluster": cluster,
        "arm_share": {},
        "outcomes": (),
        "rising": False,
        "features": [x.name for x in run.encoder.features if x.kind != "score" and held(x.name)],
    }
    changes |= {x.name: getattr(given, x.name) for x in given.chosen()}
    for name in ("strata", "after"):
        changes[name] = [
            *dict.fromkeys([*filter(held, getattr(roles, name)), *getattr(given, name)])
        ]
    if given.cluster == NO_COLUMN:
        changes["cluster"] = None
    if given.cost:
        changes |= {"arm_cost": {}, "redeemed": None}
    return roles.replace(**changes)


def _study(table: Table, roles: ColumnRoles, runs: list[UpliftRun], labels: list[str]) -> Study:
    if [*map(label_key, labels)] != [*map(label_key, runs[0].labels)]:
        table.refuse(
            f"its offers are {quoted(labels)}, and the run's are {quoted(runs[0].labels)}. Use "
            "the same labels, and remove the rows of any other offer."
        )
    scores = [x for run in runs for x in run.encoder.scores if table.has(x)]
    return prepare_scored(table, roles, scores)


def _check_unit(run: UpliftRun, new: Evidence, name: str) -> list[Notice]:
    if not run.has_rows:
        return []
    ratio = float(new.revenue.std() / run.evidence.revenue.std())
    if 1 / _OTHER_UNIT < ratio < _OTHER_UNIT:
        return []
    text = (
        f"{name}: the outcome varies {ratio:.2g} times as much as the run knows it, as if its unit "
        "or its window had changed. Give it as it was."
    )
    return [Notice("alarm", text)]


def _check_copies(run: UpliftRun, new: Evidence, study: Study, name: str) -> list[Notice]:
    """The same customers may be drawn again, but then their offers agree only by chance."""
    if not run.has_rows:
        text = "The run holds no rows, so make sure yourself that it never saw these."
        return [Notice("warning", text)]
    old = run.evidence
    outcomes = (
        run.outcome.from_gain(old.revenue.numpy()),
        study.outcome.from_gain(new.revenue.numpy()),
    )
    unit = outcomes[0].std()
    inputs = [at for x, at in run.encoder.places() if x.kind != "score"] or [slice(None)]

    def rows_of(evidence: Evidence, outcome: np.ndarray) -> pd.DataFrame:
        # Coarsely, since another export may have rounded them.
        values = np.column_stack([*(evidence.features[:, at] for at in inputs), outcome / unit])
        values = values.round(2) + 0
        key = pd.util.hash_pandas_object(pd.DataFrame(values), index=False)
        return pd.DataFrame({"key": key, "arm": evidence.arm})

    before, now = map(rows_of, (old, new), outcomes)
    pairs = now.merge(before.drop_duplicates("key", keep=False), on="key")
    shares = torch.bincount(new.arm).numpy() / len(new)
    n_same, chance = int((pairs["arm_x"] == pairs["arm_y"]).sum()), shares[pairs["arm_y"]]
    excess = n_same - chance.sum()
    if excess < max(_LEAST_COPIES, 5 * np.sqrt(chance @ (1 - chance))):
        return []
    text = (
        f"{name} repeats rows that the run learnt from: {n_same:,} have the same features, offer "
        "and outcome. They would flatter it. Give only the new experiment's rows."
    )
    return [Notice("alarm", text)]
