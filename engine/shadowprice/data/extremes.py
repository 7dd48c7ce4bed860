"""Keep a few extreme revenues and costs out of what is learnt, and name them."""

from dataclasses import replace

import numpy as np

from shadowprice.data.dataset import Dataset, Offer, Study
from shadowprice.data.notices import Notice
from shadowprice.data.tails import capped

_LEAST_RECURRING = 3
_MOST_NAMED = 5


def without_extremes(study: Study) -> Study:
    """What the methods learn from. Each table is capped by itself, as their units may differ."""

    def tamed(rows: Dataset) -> Dataset:
        cost = _capped_costs(rows, study.offers, keeps_totals=True)
        return replace(rows, revenue=capped(rows.revenue), cost=cost)

    log = None if study.log is None else tamed(study.log)
    return replace(study, experiment=tamed(study.experiment), log=log)


def name_extremes(study: Study, table_name: str) -> list[Notice]:
    rows, outcome = study.experiment, study.outcome
    notices = []
    for column, values, is_extreme in (
        (outcome.name, outcome.from_gain(rows.revenue), capped(rows.revenue) != rows.revenue),
        (study.roles.cost, rows.cost, _capped_costs(rows, study.offers) != rows.cost),
    ):
        if not len(found := np.flatnonzero(is_extreme)):
            continue
        named = [str(study.rows[i] + 1) for i in found[:_MOST_NAMED]]
        more = f" and {len(found) - len(named)} more" if len(found) > len(named) else ""
        usual = values[~is_extreme]
        text = (
            f"{table_name}: '{column}' is extreme in data row{'s' * (len(found) > 1)} "
            f"{', '.join(named)}{more}. The model learns from capped values, but estimates and "
            "intervals use the real ones. Correct any that is a mistake."
        )
        # A warning goes with every report and export, so the values are in a note.
        note = (
            f"Those values of '{column}' are "
            f"{' and '.join(f'{x:,.10g}' for x in values[found[:_MOST_NAMED]])}; the rest lie from "
            f"{usual.min():,.10g} to {usual.max():,.10g}."
        )
        notices += [Notice("warning", text), Notice("info", note)]
    return notices


def _capped_costs(
    rows: Dataset, offers: tuple[Offer, ...], keeps_totals: bool = False
) -> np.ndarray:
    """Extremes that recur will be paid again, so `keeps_totals` spreads them over their offer."""
    costs = rows.cost
    for arm, offer in enumerate(offers):
        if offer.price is not None or offer.price_if_redeemed is not None:
            continue
        is_given = rows.arm == arm
        paid = rows.cost[is_given]
        if (tame := capped(paid, centre=0)) is paid:
            continue
        recurs = (tame < paid).sum() >= _LEAST_RECURRING and 0 < tame.sum() < paid.sum()
        costs = costs.copy()
        costs[is_given] = tame * (paid.sum() / tame.sum()) if keeps_totals and recurs else tame
    return costs
