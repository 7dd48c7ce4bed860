"""Make a biased log out of an experiment, as the Bi-DFCL paper does with Criteo's."""

import numpy as np

from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.dataset import Study, arm_means
from shadowprice.data.preparation import prepare_study
from shadowprice.data.sampling import generator
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.options.roles import ColumnRoles
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import Reporter
from shadowprice.uplift.fitting import fit_method

_POLICY_SHARE, _CANDIDATE_SHARE = 0.05, 0.5
_LEAST_ROWS_AN_OFFER = 1_000


def split_off_log(
    study: Study, explore: float, seed: int, report: Reporter
) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of the remaining experiment, and of the log.

    A twentieth of the people train a targeting policy. Half are candidates, kept with a
    probability that makes them look as if that policy had chosen their offers, straying from it
    for a share `explore` of people. With `explore` 0 the log has no overlap, like the paper's.
    """
    rows, n_arms = study.experiment, len(study.offers)
    rng = generator("log", seed)
    if np.bincount(rows.arm).min() < _LEAST_ROWS_AN_OFFER:
        raise InputError(
            f"Building a log needs {_LEAST_ROWS_AN_OFFER:,} experiment rows for each offer. "
            "Use the experiment alone."
        )
    draw = rng.random(rows.person.max() + 1)[rows.person]
    trains_policy = draw < _POLICY_SHARE
    candidates = np.flatnonzero(~trains_policy & (draw < _POLICY_SHARE + _CANDIDATE_SHARE))

    policy_study = study.part(trains_policy)
    model = fit_method(policy_study, TrainingSettings(method="tsm-sl", seed=seed), report).model
    knapsack = Knapsack.of(model.predict(rows.features[candidates]))
    half_of_dearest = arm_means(rows.cost, rows.arm, n_arms).max() / 2 * len(candidates)
    chosen = knapsack.plan(max(half_of_dearest, knapsack.cheapest)).arm.numpy()

    propensity = (1 - explore) * (chosen == rows.arm[candidates]) + explore / n_arms
    keep = propensity * study.probability.min() / study.probability[candidates]
    remaining = np.flatnonzero(draw >= _POLICY_SHARE + _CANDIDATE_SHARE)
    return study.rows[remaining], study.rows[candidates[rng.random(len(keep)) < keep]]


def split_tables(
    table: Table, roles: ColumnRoles, explore: float, seed: int, progress: Reporter
) -> tuple[Table, Table]:
    kept, logged = split_off_log(prepare_study(table, None, roles), explore, seed, progress)
    return table.part(table.name, kept), table.part(f"the log built from {table.name}", logged)
