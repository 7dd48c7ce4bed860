"""From the user's tables and `ColumnRoles` to a checked `Study`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shadowprice.data.checks import log as log_checks
from shadowprice.data.checks.assignment import (
    MIN_ARM_ROWS,
    by_offer,
    find_offers,
    least_rows,
    read_arms,
    states_shares,
)
from shadowprice.data.checks.features import Screen, choose_features
from shadowprice.data.checks.rising import check_rising
from shadowprice.data.dataset import Dataset, Offer, Study
from shadowprice.data.doses import amounts_of, interpolated_prices
from shadowprice.data.encoding import Encoder
from shadowprice.data.extremes import name_extremes
from shadowprice.data.ids import count_repeats, id_hashes, number_people
from shadowprice.data.lookalikes import logged_people
from shadowprice.data.notices import Notice, negative_prices
from shadowprice.data.outcome import read_outcome
from shadowprice.data.randomisation.clusters import names_a_group
from shadowprice.data.randomisation.discovery import Discovery, Observed, discover, take_as_given
from shadowprice.data.roles import PROPENSITY, guess_id
from shadowprice.data.spilling import kept
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, label_key
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.types import NO_COLUMN

MIN_LOG_ROWS = 100
_PROVISIONAL = (
    "The log's offers were not given at random, so what looks like an effect may be who got them. "
    "A run on it is provisional: test it before you rely on it."
)
_NO_FEATURE = "No usable feature is left, so no plan can target."


def prepare_study(table: Table, log_table: Table | None, roles: ColumnRoles) -> Study:
    """Refuse what cannot be learnt from, and collect notices about the rest."""
    study = _prepare(table, log_table, roles, discover)
    notices = []
    if not study.encoder.features:
        notices.append(Notice("warning", _NO_FEATURE))
    if log_table is None:
        notices.append(
            Notice("info", "There is no log, so the model learns from the experiment alone.")
        )
    return replace(study, notices=(*study.notices, *notices))


def prepare_scored(table: Table, roles: ColumnRoles, scores: Sequence[str]) -> Study:
    """An experiment that only measures a model. The columns of its `scores` are no features."""
    return _prepare(table, None, roles, partial(discover, scores=scores), scores)


def prepare_log(table: Table, roles: ColumnRoles) -> Study:
    """A log in the place of an experiment. Its probabilities are still to be estimated."""
    study = _prepare(table, None, roles, take_as_given)
    if not study.encoder.features:
        table.refuse("it has no usable feature, and so nothing to allow for who got each offer.")
    return replace(study, notices=(Notice("warning", _PROVISIONAL), *study.notices))


def _prepare(
    table: Table,
    log_table: Table | None,
    roles: ColumnRoles,
    find_design: Callable[[Table, ColumnRoles, str | None, Observed], Discovery],
    scores: Sequence[str] = (),
) -> Study:
    for column in roles.columns().values():
        table.find(column)
    labels = find_offers(table, roles)
    arm = read_arms(table, roles.treatment, labels)
    prices = read_prices(table, roles, labels)
    revenue, cost = read_outcomes(table, roles, prices, arm)
    if not (roles.propensity or roles.arm_share) and states_shares(table, roles, arm):
        roles = roles.replace(propensity=table.find(PROPENSITY))

    others = [_complete(table, column) for column in roles.outcomes]
    outcome = read_outcome(roles, revenue)

    id_column = _id_column(table, roles)
    person, log_person = number_people(id_column, table, log_table)
    found = find_design(table, roles, id_column, Observed(labels, arm, revenue, cost, person))
    rows, assignment = found.rows, found.assignment
    in_some_files = table.partial
    if len(rows) < table.n_rows:
        table = table.part(table.name, rows)
    arm, revenue, cost, person = arm[rows], revenue[rows], cost[rows], person[rows]
    notices = found.notices + _check_revenue(table, roles, labels, arm, revenue)
    if len(np.unique(person)) < len(person):
        notices.append(_check_repeats(table, id_column, labels, arm, person, least_rows(roles)))
    offers = _price_offers(table, roles, labels, prices, arm, cost)
    notices += _check_free_offers(roles, offers)
    notices += negative_prices({offer.label: offer.price for offer in offers})

    taken = {"id": id_column, "cluster": found.design.cluster} | roles.columns()
    taken |= {f"score {place}": column for place, column in enumerate(scores, 1)}
    late = {
        x: f"it seems to be recorded after the offer, since {why}" for x, why in found.late.items()
    }
    late = dict.fromkeys(in_some_files, "only some of the experiments have it") | late
    screen = Screen(taken, roles.features, roles.send_date, late=late, after=roles.after)
    kinds, screened = choose_features(table, screen, log_table)
    if scores and roles.features is None:  # No model is learnt from these, so nothing is lost.
        screened = [replace(notice, level="info") for notice in screened]
    if id_column and not roles.id and roles.features is None:
        screened.append(Notice("info", f"'{id_column}' is left out: it is the id column."))
    encoder = Encoder.fit(kinds, roles.send_date, table)
    features, encoded = encoder.encode(table)
    study = Study(
        roles=roles,
        offers=offers,
        encoder=encoder,
        experiment=Dataset(features, arm, outcome.to_gain(revenue), cost, assignment.unit),
        probability=assignment.probability,
        log=None,
        notices=(*notices, *screened, *encoded),
        outcome=outcome,
        design=found.design,
        rows=rows,
        stratum=assignment.stratum,
        others=np.stack(others, 1)[rows] if others else None,
        late=(*found.late, *roles.after),
    )
    doubts = [*name_extremes(study, table.name), *check_rising(study)]
    study = replace(study, notices=(*study.notices, *doubts))
    if log_table is None:
        return study
    if assignment.is_clustered:
        log_person = _with_their_clusters(log_person, person, assignment.unit)
    return _add_log(study, table, log_table, prices, log_person)


def _id_column(table: Table, roles: ColumnRoles) -> str | None:
    """Ids of households or stores may repeat within one send, and so name no person."""
    if roles.id == NO_COLUMN:
        return None
    column = roles.id or guess_id(table)
    if column and roles.cluster and column_key(column) == column_key(roles.cluster):
        return None
    if column and names_a_group(column) and count_repeats(id_hashes(table, column)):
        return None
    return column


def _with_their_clusters(logged: np.ndarray, person: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """A logged person who is in the experiment joins their cluster, and so its fold."""
    unit_of = unit.max() + 1 + np.arange(max(person.max(), logged.max()) + 1)
    unit_of[person] = unit
    return unit_of[logged]


def _add_log(
    study: Study, experiment: Table, table: Table, prices: np.ndarray | None, person: np.ndarray
) -> Study:
    roles = study.roles
    labels = [offer.label for offer in study.offers]
    arm = read_arms(table, roles.treatment, labels)
    is_kept = arm >= 0
    if is_kept.sum() < MIN_LOG_ROWS:
        table.refuse(
            f"only {is_kept.sum():,} rows of column '{roles.treatment}' hold one of the "
            f"experiment's offers ({quoted(labels)}), and a log needs {MIN_LOG_ROWS}. Use the "
            "same labels in both files, or train without the log."
        )
    revenue, cost = read_outcomes(table, roles, prices, arm)
    if any(feature.kind == "date" for feature in study.encoder.features):
        table.find(str(roles.send_date))
    features, notices = study.encoder.encode(table)
    person = logged_people(study.experiment, features, person)
    log = Dataset(features, *kept([arm, study.outcome.to_gain(revenue), cost, person]))
    log = log if is_kept.all() else log[is_kept]
    notices += log_checks.check_offers(table, roles.treatment, labels, arm)
    notices += log_checks.check_period(experiment, table, roles.send_date)
    notices += log_checks.check_people(study, log, table.name)
    notices += log_checks.check_scale(study.experiment, log, table.name, study.outcome.name)
    return replace(study, log=log, notices=(*study.notices, *notices))


def read_prices(table: Table, roles: ColumnRoles, labels: list[str]) -> np.ndarray | None:
    """None where a column holds the costs."""
    if roles.cost:
        return None
    if roles.counts_people:
        return (np.arange(len(labels)) > 0).astype(float)
    if roles.dose:
        return interpolated_prices(roles.arm_cost, labels)
    known = {*map(label_key, labels), *map(label_key, roles.arm_share)}
    if unknown := [label for label in roles.arm_cost if label_key(label) not in known]:
        table.refuse(
            f"a price is given for {quoted(unknown)}, which is not in column "
            f"'{roles.treatment}'. The offers are {quoted(labels)}."
        )
    return by_offer(table, {labels[0]: 0.0, **roles.arm_cost}, labels, "price")


def _complete(table: Table, column: str, is_needed: np.ndarray | bool = True) -> np.ndarray:
    values = table.numbers(column)
    remedy = "Write 0 where nothing happened, and remove rows whose outcome is unknown."
    table.refuse_rows(column, np.isnan(values) & is_needed, "is blank", remedy)
    return np.nan_to_num(values)


def read_outcomes(
    table: Table, roles: ColumnRoles, prices: np.ndarray | None, arm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    revenue = _complete(table, roles.revenue, arm >= 0)
    if np.ptp(revenue) == 0:
        table.refuse(
            f"column '{roles.revenue}' is constant ({revenue[0]:g} in every row), so there is "
            "nothing to learn. Choose another outcome (--revenue)."
        )
    if prices is None:
        return revenue, _complete(table, str(roles.cost), arm >= 0)
    cost = prices[arm]
    if roles.redeemed:
        cost = cost * (_complete(table, roles.redeemed, (arm >= 0) & (cost != 0)) > 0)
    return revenue, cost


def _price_offers(
    table: Table,
    roles: ColumnRoles,
    labels: list[str],
    prices: np.ndarray | None,
    arm: np.ndarray,
    cost: np.ndarray,
) -> tuple[Offer, ...]:
    def offer(index: int, label: str) -> Offer:
        rows = np.flatnonzero(arm == index)
        value = table.raw(roles.treatment)[rows[0]].as_py()
        paid = cost[rows]
        stored_as = value if isinstance(value, int | float) else None
        if roles.redeemed and prices is not None and prices[index] != 0:
            return Offer(label, None, float(prices[index]), stored_as)
        return Offer(label, float(paid[0]) if np.ptp(paid) == 0 else None, None, stored_as)

    offers = [offer(index, label) for index, label in enumerate(labels)]
    if not roles.dose:
        return tuple(offers)
    if roles.cost and any(x.price is None for x in offers[1:]):
        # A few rows of one amount may cost the same by chance.
        offers[1:] = [replace(x, price=None) for x in offers[1:]]
    return tuple(
        replace(x, amount=y) for x, y in zip(offers, amounts_of(labels).tolist(), strict=True)
    )


def _check_free_offers(roles: ColumnRoles, offers: tuple[Offer, ...]) -> list[Notice]:
    free = [offer.label for offer in offers[1:] if offer.price == 0]
    if not (roles.cost and free and any(offer.price is None for offer in offers)):
        return []
    text = (
        f"'{roles.cost}' is 0 for everyone who got {quoted(free)}, so that is planned as free. "
        "If nobody happened to redeem it, give prices instead (--arm-cost with --redeemed)."
    )
    return [Notice("warning", text)]


def _check_revenue(
    table: Table, roles: ColumnRoles, labels: list[str], arm: np.ndarray, revenue: np.ndarray
) -> list[Notice]:
    return [
        Notice(
            "warning",
            f"{table.name}: '{roles.revenue}' is {values[0]:g} for everyone who got '{label}', "
            "so the figures for that offer are rough.",
        )
        for index, label in enumerate(labels)
        if np.ptp(values := revenue[arm == index]) == 0 and len(values) >= MIN_ARM_ROWS
    ]


def _check_repeats(
    table: Table,
    id_column: str | None,
    labels: list[str],
    arm: np.ndarray,
    person: np.ndarray,
    least: int,
) -> Notice:
    for index, label in enumerate(labels):
        if (n_people := len(np.unique(person[arm == index]))) < least:
            table.refuse(
                f"by column '{id_column}', offer '{label}' went to {n_people} different people, "
                f"and the minimum is {least}. Check that it is the column of ids."
            )
    text = (
        f"{table.name} has {len(person):,} rows for {len(np.unique(person)):,} people (by "
        f"'{id_column}'). Splits and intervals go by person."
    )
    return Notice("info", text)
