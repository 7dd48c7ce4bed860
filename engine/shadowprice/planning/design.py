"""A first experiment: its size, its cost, what it can detect, and its list."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.power import POWER
from shadowprice.data.checks.assignment import MIN_ARM_ROWS, by_offer
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import number_people
from shadowprice.data.keys import find_key
from shadowprice.data.notices import Notice
from shadowprice.data.people import People, own_cells
from shadowprice.data.randomisation.lottery import deal_offers, draw_units
from shadowprice.data.randomisation.variables import combined, first_rows
from shadowprice.data.roles import MAX_OFFERS, PROPENSITY
from shadowprice.data.sampling import generator
from shadowprice.data.segments import column_segments
from shadowprice.data.summary import Summarised
from shadowprice.data.suppression import find_suppressed
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.design import DesignOptions
from shadowprice.planning.sizing import Sizing, noise_of, units_to_draw
from shadowprice.viewable import Viewable

# Two halves have half the people each, and their difference has the noise of both.
TIMES_FOR_TARGETING = 4
_LEAST_EVENTS = 15


@dataclass(frozen=True, repr=False)
class ExperimentDesign(Viewable, Summarised):
    """With this `power`, it `detects` an offer's average effect per customer.

    It takes `people_for_targeting` to find that two halves of them differ by as much. Unless
    `is_in_units` of the outcome, effects are in standard deviations. `cost` is None with no prices.
    """

    rows: int
    clusters: int | None
    strata: int
    mix: dict[str, int]
    cost: float | None
    detects: float
    power: float
    is_in_units: bool
    people_for_targeting: int
    notices: list[Notice]
    cells: pa.Table = field(repr=False)
    table: pd.DataFrame = field(repr=False)
    _sizing: Sizing = field(repr=False)

    def power_curve(self) -> pd.DataFrame:
        """What tests of other sizes would detect: on average, and between two halves."""
        sizing = self._sizing
        most = 1.25 * TIMES_FOR_TARGETING * (self.clusters or self.rows)
        units = np.geomspace(max(sizing.least, most / 20), most, 50)
        found = np.array([sizing.detects(x) for x in units])
        columns = {"average_effect": found, "difference_between_halves": 2 * found}
        return pd.DataFrame({"people": units * sizing.sizes.mean(), **columns})


def design_experiment(
    table: Table, suppression: list[Table], options: DesignOptions
) -> ExperimentDesign:
    labels = options.labels
    shares, prices = _by_offer(table, options)
    grouping = [table.find(x) for x in (options.cluster, *options.strata) if x]
    id_column = find_key(table, options.id, [*grouping, *filter(None, [options.baseline])])
    people = People.by_id(table, id_column, Encoder((), None), options.repeats)
    kept = people.own_columns(grouping, ("treatment", PROPENSITY))
    notices, is_open = [*people.notices], np.ones(people.table.n_rows, bool)
    for file in suppression:
        is_barred, remarks = find_suppressed(people, file)
        is_open &= ~is_barred
        notices += remarks
    if not is_open.any():
        table.refuse("everyone in it is suppressed.")
    rows = np.flatnonzero(is_open)
    pool = people.table.part(table.name, rows)

    unit = number_people(options.cluster and pool.find(options.cluster), pool)[0]
    unit = pd.factorize(unit)[0]
    stratum = combined([np.zeros(len(unit)), *(_groups(pool, x) for x in options.strata)])
    stratum = stratum[first_rows(unit)]
    noise, assumed = noise_of(pool, unit, stratum, options)
    sizing = Sizing(np.bincount(unit), shares, noise, bool(options.cluster))
    n_units = units_to_draw(sizing, options)

    rng = generator(f"design {labels} {len(unit)}", options.seed)
    drawn, offer = draw_units(stratum, n_units, rng), np.full(len(stratum), -1)
    offer[drawn] = deal_offers(stratum[drawn], shares, rng)
    is_drawn = offer[unit] >= 0
    arm, listed = offer[unit][is_drawn], rows[is_drawn]
    own = {x: y.take(listed) for x, y in own_cells(people.table, id_column, kept).items()}
    ours = {"treatment": pa.array(labels).take(arm), PROPENSITY: shares[arm]}
    cells = pa.table({people.key: own[people.key]} | ours | own)
    counts = np.bincount(arm, minlength=len(labels))
    if counts.min() < MIN_ARM_ROWS:
        table.refuse(f"an offer went to fewer than {MIN_ARM_ROWS} people. Draw more.")
    if noise.rate and min(noise.rate, 1 - noise.rate) * counts.min() < _LEAST_EVENTS:
        text = f"An offer can expect under {_LEAST_EVENTS} such outcomes, so the power is rough."
        assumed.append(Notice("warning", text))
    return ExperimentDesign(
        rows=len(arm),
        clusters=n_units if options.cluster else None,
        strata=len(np.unique(stratum[drawn])),
        mix=dict(zip(labels, counts.tolist(), strict=True)),
        cost=None if prices is None else float(prices @ counts),
        detects=sizing.detects(n_units),
        power=POWER,
        is_in_units=any(x is not None for x in (options.baseline, options.rate, options.sd)),
        people_for_targeting=TIMES_FOR_TARGETING * len(arm),
        notices=notices + assumed,
        cells=cells,
        table=people.among(listed).as_frame(cells, kept),
        _sizing=sizing,
    )


def _by_offer(table: Table, options: DesignOptions) -> tuple[np.ndarray, np.ndarray | None]:
    """The shares, and any prices."""
    labels = options.labels
    if len(labels) > MAX_OFFERS:
        raise InputError(f"Give at most {MAX_OFFERS - 1} offers.")
    known = {*map(label_key, labels)}
    if unknown := [x for x in (*options.arm_cost, *options.arm_share) if label_key(x) not in known]:
        raise InputError(f"There is no offer {quoted(unknown)}. The labels are {quoted(labels)}.")
    shares = by_offer(table, options.arm_share or dict.fromkeys(labels, 1), labels, "share")
    prices = {labels[0]: 0.0, **options.arm_cost}
    return shares / shares.sum(), by_offer(
        table, prices, labels, "price"
    ) if options.arm_cost else None


def _groups(table: Table, column: str) -> np.ndarray:
    """By each value, or by fifths where numbers or dates are many."""
    is_text = table.kind(column) == "text"
    return table.labels(column).codes if is_text else column_segments(table, column).codes
