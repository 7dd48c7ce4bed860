"""Check the data without training."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shadowprice.data.dataset import arm_means
from shadowprice.data.design import Design
from shadowprice.data.io.sources import read_sources
from shadowprice.data.notices import Notice
from shadowprice.data.preparation import prepare_log, prepare_study
from shadowprice.data.table import Table
from shadowprice.options.roles import ColumnRoles


@dataclass(frozen=True)
class Checkup:
    """`offers` has one row for each offer: its counts, and its plain means in the experiment."""

    offers: pd.DataFrame
    features: list[str]
    notices: tuple[Notice, ...]
    design: Design


def check_data(
    experiments: list[Table], log: Table | None, roles: ColumnRoles, is_randomised: bool = True
) -> Checkup:
    table, log = read_sources(experiments, log, roles)
    study = prepare_study(table, log, roles) if is_randomised else prepare_log(table, roles)
    rows, outcome = study.experiment, study.outcome
    n_arms = len(study.offers)
    offers = pd.DataFrame(
        {
            "Offer": [offer.label for offer in study.offers],
            "Experiment rows" if is_randomised else "Log rows": np.bincount(rows.arm),
            f"Mean {outcome.name}": outcome.from_gain(arm_means(rows.revenue, rows.arm, n_arms)),
        }
    )
    if not roles.counts_people:
        offers["Mean cost of the offer"] = arm_means(rows.cost, rows.arm, n_arms)
    if study.log is not None:
        offers["Log rows"] = np.bincount(study.log.arm, minlength=n_arms)
    return Checkup(
        offers, [feature.name for feature in study.encoder.features], study.notices, study.design
    )
