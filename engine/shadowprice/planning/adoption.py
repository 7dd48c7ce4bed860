"""A user's own scores, or their learner's, become a run."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from shadowprice.data.checks.assignment import find_offers, read_arms
from shadowprice.data.checks.log import last_sent
from shadowprice.data.dataset import Offer, Study, arm_means
from shadowprice.data.design import Design
from shadowprice.data.encoding import Encoder, read_scores
from shadowprice.data.ids import id_keys
from shadowprice.data.keys import find_key
from shadowprice.data.notices import Notice, negative_prices
from shadowprice.data.outcome import PrimaryOutcome
from shadowprice.data.preparation import prepare_scored, read_prices
from shadowprice.data.roles import guess_send_date
from shadowprice.data.score_columns import ScoreColumns, scored_labels
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key
from shadowprice.options.adoption import AdoptOptions
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.options.types import NO_COLUMN
from shadowprice.runs.records import DataFile
from shadowprice.runs.uplift_run import UpliftRecord, UpliftRun
from shadowprice.uplift.adopted.leakage import check_leakage, is_in_another_unit
from shadowprice.uplift.adopted.learner import CrossFitted
from shadowprice.uplift.adopted.model import OWN_SCORES, ScoresModel, as_typed
from shadowprice.uplift.core.model import Blueprint
from shadowprice.uplift.evidence import evidence_for, folds_of, guess_revenue
from shadowprice.uplift.fitting import Effort

_COST = "cost"
# How a user's scores were cross-fitted is unknown, so intervals allow for the worst.
_INSTABILITY = 1.0


def adopt_scores(table: Table, options: AdoptOptions) -> UpliftRun:
    started, notices = time.perf_counter(), []
    has_costs = table.has(_COST) and _COST not in map(column_key, options.roles.columns().values())
    if options.treatment and options.roles.counts_people and has_costs:
        options = options.replace(cost=table.find(_COST))
        notices.append(Notice("info", f"'{options.cost}' is taken for what each row cost."))
    run = _of_scores(table, options) if options.learner is None else _of_learner(table, options)
    changes = {
        "notices": [*run.record.notices, *notices, *_check_unit(run)],
        "settings": run.record.settings.replace(seed=options.seed),
        "effort": Effort("CPU", time.perf_counter() - started, table.n_rows),
    }
    return replace(run, record=run.record.model_copy(update=changes))


def _check_unit(run: UpliftRun) -> list[Notice]:
    if not run.has_rows or not is_in_another_unit(
        run.evidence.predictions.extra_revenue[:, 1:].numpy(), run.evidence.revenue.numpy()
    ):
        return []
    text = (
        f"The scores vary far more than '{run.outcome.name}' does, as if in another unit. What the "
        "experiment measures is right, but the shadow price and all predictions are in that unit."
    )
    return [Notice("warning", text)]


def with_stated_costs(
    table: Table, roles: ColumnRoles, labels: list[str], columns: list[str | None]
) -> Table:
    """Where an experiment recorded no costs, each person cost what was stated for their offer."""
    if not roles.cost or table.has(roles.cost) or not any(columns):
        return table
    arm = read_arms(table, roles.treatment, labels)
    stated = [read_scores(table, x) if x else np.zeros(table.n_rows) for x in columns]
    return table.beside({roles.cost: as_typed(np.array(stated)[arm, np.arange(len(arm))])})


def _of_scores(table: Table, options: AdoptOptions) -> UpliftRun:
    roles = options.roles
    if options.treatment:
        labels = find_offers(table, roles)
    else:
        offers = [*map(str, options.offer)]
        labels = scored_labels(table, str(roles.control), offers, options.prefix)
    taken = [table.find(x) for x in roles.columns().values() if table.has(x)]
    columns = ScoreColumns.of(table, labels, options.prefix)
    scores, notices = columns.names, columns.unused(table, options.prefix, taken)
    for column in scores:
        read_scores(table, column)
    _require_one_row_each(table, roles, scores, is_experiment=bool(options.treatment))
    if any(columns.cost) and roles.arm_cost and not roles.redeemed:
        text = f"The prices are used in place of {quoted(filter(None, columns.cost))}."
        notices.append(Notice("warning", text))
        columns = replace(columns, cost=[None] * len(labels))
    elif any(columns.cost) and roles.counts_people:
        roles = roles.replace(cost=_COST)
    if not columns.has_levels:
        level = "the control's mean" if options.treatment else "0"
        text = f"Uplifts have no level, so a list's expected revenue counts from {level}."
        notices.append(Notice("info", text))
    if not options.treatment:
        return _without_experiment(table, roles, columns, notices)

    if options.cost:
        table.find(options.cost)
    table = with_stated_costs(table, roles, labels, columns.cost)
    study = prepare_scored(table, roles, scores)
    run = _with_experiment(study, table, table.part(table.name, study.rows), columns)
    found = [*check_leakage(study, run.evidence.predictions), *notices, *run.record.notices]
    return replace(run, record=run.record.model_copy(update={"notices": found}))


def _require_one_row_each(
    table: Table, roles: ColumnRoles, scores: list[str], is_experiment: bool
) -> None:
    """An experiment may hold a person once for each send."""
    is_dated = is_experiment and (roles.send_date or guess_send_date(table))
    if is_dated or roles.id == NO_COLUMN:
        return
    others = [*scores, *roles.columns().values(), *roles.strata, *roles.after]
    if column := find_key(table, roles.id, others):
        ids = id_keys(table.raw(column)).to_pandas()
        remedy = "Give one row for each person, or name the column that tells people apart (--id)."
        table.refuse_rows(
            column, (ids.duplicated() & ids.notna()).to_numpy(), "repeats an id", remedy
        )


def _without_experiment(
    table: Table, roles: ColumnRoles, columns: ScoreColumns, notices: list[Notice]
) -> UpliftRun:
    labels = columns.labels
    prices = read_prices(table, roles, labels)
    prices = np.zeros(len(labels)) if prices is None else prices
    offers = tuple(map(Offer, labels, prices.tolist()))
    encoder = Encoder((), None).beside(columns.names, table)
    outcome = PrimaryOutcome(roles.revenue, lower_is_better=roles.lower_is_better)
    model = ScoresModel.of(_blueprint(encoder, offers), columns, outcome, 0, prices)
    notices += negative_prices(dict(zip(labels, prices.tolist(), strict=True)))
    record = _record(table, roles, model, outcome, notices).model_copy(update={"basis": "scores"})
    return UpliftRun(record, model, None, pd.DataFrame(), None)


def _with_experiment(
    study: Study, table: Table, scored: Table, columns: ScoreColumns, fold: np.ndarray | None = None
) -> UpliftRun:
    """`scored` holds the study's rows of the `table`, with their scores."""
    rows, n_arms = study.experiment, len(study.offers)
    encoder = study.encoder.beside(columns.names, scored)
    level = arm_means(rows.revenue, rows.arm, n_arms, study.weight)[0]
    means = arm_means(rows.cost, rows.arm, n_arms, study.weight)
    costs = np.array(
        [y if x.price is None else x.price for x, y in zip(study.offers, means, strict=True)]
    )
    model = ScoresModel.of(_blueprint(encoder, study.offers), columns, study.outcome, level, costs)
    features = encoder.encode(scored)[0]
    predictions = model.predict(features)
    guess = guess_revenue(study, [predictions])
    folds = None if fold is None else torch.tensor(fold)
    evidence = evidence_for(study, predictions, features, guess, _INSTABILITY, folds)
    record = _record(table, study.roles, model, study.outcome, [*study.notices], study.design)
    return UpliftRun(record, model, evidence, pd.DataFrame(), None)


@dataclass(frozen=True)
class _Scorer:
    """It gives a table the columns that `predict` writes, so a saved run can read those."""

    models: CrossFitted
    columns: ScoreColumns

    def __call__(self, table: Table, fold: np.ndarray | None = None) -> Table:
        names = self.columns.revenue, self.columns.cost
        found = zip(names, self.models.predict(table, fold), strict=False)
        return table.beside(
            {x: y for each, values in found for x, y in zip(each, values.T, strict=True) if x}
        )


def _of_learner(table: Table, options: AdoptOptions) -> UpliftRun:
    study = prepare_scored(table, options.roles, ())
    columns = ScoreColumns(
        labels=[x.label for x in study.offers],
        revenue=[f"{options.prefix}revenue_{x.label}" for x in study.offers],
        cost=[f"{options.prefix}cost_{x.label}" if x.price is None else None for x in study.offers],
    )
    if taken := [x for x in columns.names if table.has(x)]:
        table.refuse(f"it has scores in {quoted(taken)}. Drop those, or go without the learner.")
    rows, fold = table.part(table.name, study.rows), folds_of(study, options.seed)
    scorer = _Scorer(CrossFitted.of(options.learner, study, rows, fold, options.progress), columns)
    run = _with_experiment(study, table, scorer(rows, fold), columns, fold)
    record = run.record.model_copy(update={"learner": type(options.learner).__name__})
    return replace(run, record=record, scorer=scorer)


def _blueprint(encoder: Encoder, offers: tuple[Offer, ...]) -> Blueprint:
    return Blueprint(encoder, offers, ("identity", "identity"), n_log_members=0)


def _record(
    table: Table,
    roles: ColumnRoles,
    model: ScoresModel,
    outcome: PrimaryOutcome,
    notices: list[Notice],
    design: Design | None = None,
) -> UpliftRecord:
    return UpliftRecord(
        settings=TrainingSettings(method=OWN_SCORES, learn_from="experiment", device="cpu"),
        roles=roles,
        experiment=DataFile.of(table),
        log=None,
        effort=Effort("CPU", 0, 0),
        notices=notices,
        blueprint=model.blueprint,
        last_sent=last_sent(table, roles.send_date),
        design=design or Design(),
        outcome=outcome,
    )
