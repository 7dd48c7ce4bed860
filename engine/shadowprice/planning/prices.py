"""What a plan's offers cost, and whether that is money at all."""

import numpy as np
import torch

from shadowprice.allocation.constraints.prices import PersonalPrices, Repricing, by_arm
from shadowprice.data.imputation import impute_amounts
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import column_key
from shadowprice.options.planning import PlanTerms
from shadowprice.planning.audience import Audience
from shadowprice.planning.doses import spread_prices
from shadowprice.runs.uplift_run import UpliftRun


def repricing_for(run: UpliftRun, audience: Audience, terms: PlanTerms) -> Repricing | None:
    """None if the terms change no price."""
    columns = by_arm(terms.cost_column, run.offers)
    if run.roles.dose:
        by_column = {run.labels[arm] for arm in columns} - {*terms.arm_cost}
        spread = spread_prices(run, terms.arm_cost)
        terms = terms.replace(arm_cost={x: y for x, y in spread.items() if x not in by_column})
    fixed = by_arm(terms.arm_cost, run.offers)
    if twice := [run.labels[arm] for arm in fixed if arm in columns]:
        raise InputError(f"Give {quoted(twice)} either --arm-cost or --cost-column, not both.")
    personal = _personal_prices(run, audience, columns) if columns else None
    repricing = Repricing.of(terms, run.offers, personal)
    unpriced = [x for arm, x in enumerate(run.labels) if arm and arm not in {*fixed, *columns}]
    if repricing and run.roles.counts_people and unpriced:
        raise InputError(
            "This run has no prices, so its budget counts people. To plan in money, give every "
            f"offer a price (--arm-cost or --cost-column). There is none for {quoted(unpriced)}."
        )
    return repricing


def _personal_prices(run: UpliftRun, audience: Audience, columns: dict[int, str]) -> PersonalPrices:
    if audience.table is None:
        raise InputError("A price column needs an audience from a file.")
    prices = np.zeros((len(audience), len(run.offers)))
    for arm, column in columns.items():
        prices[:, arm] = _read_prices(audience.table, column)
    imputed = np.zeros((0, len(run.offers)))
    if run.has_rows:
        here, there = audience.sample, audience.experiment_features
        sample = prices[audience.sampled]
        # One person lends all their prices, so that the offers' prices still move together.
        imputed = impute_amounts(here, sample, there)
        places = {column_key(x.name): inputs for x, inputs in run.encoder.places()}
        for arm, column in columns.items():
            if (inputs := places.get(column_key(column))) is not None:
                imputed[:, arm] = impute_amounts(
                    here[:, inputs], sample[:, arm], there[:, inputs], is_decided=True
                )
    return PersonalPrices(torch.from_numpy(prices), torch.from_numpy(imputed))


def _read_prices(table: Table, column: str) -> np.ndarray:
    prices = table.numbers(column)
    remedy = "Give everyone a price of 0 or more. A rule can bar people from an offer."
    table.refuse_rows(column, np.isnan(prices), "is blank", remedy)
    table.refuse_rows(column, prices < 0, "is negative", remedy)
    return prices
