"""A first experiment: its size, its cost, what it can detect, and its list."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowprice.allocation.evaluation.power import POWER, Noise
from shadowprice.data.checks.assignment import MIN_ARM_ROWS, by_offer
from shadowprice.data.encoding import Encoder
from shadowprice.data.ids import number_people
from shadowprice.data.keys import find_key
from shadowprice.data.notices import Notice
from shadowprice.data.people import People, own_cells
from shadowprice.data.randomisation.clusters import LEAST_CLUSTERS_AN_OFFER
from shadowprice.data.randomisation.lottery import deal_offers, draw_units
from shadowprice.data.randomisation.variables import combined, first_rows
from shadowprice.data.roles import MAX_OFFERS, PROPENSITY
from shadowprice.data.sampling import generator
from shadowprice.data.segments import column_segments
from shadowprice.data.summary import Summarised
from shadowprice.data.suppression import find_suppressed
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import column_key, label_key
from shadowprice.options.design import DesignOptions
from shadowprice.viewable import Viewable

_USUAL_ICC = 0.1
# Two halves have half the people each, and their difference has the noise of both.
TIMES_FOR_TARGETING = 4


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
    _sizing: "_Sizing" = field(repr=False)

    def power_curve(self) -> pd.DataFrame:
        """What tests of other sizes would detect: on average, and between two halves."""
        sizing = self._sizing
        most = 1.25 * TIMES_FOR_TARGETING * (self.clusters or self.rows)
        units = np.geomspace(max(sizing.least, most / 20), most, 50)
        found = np.array([sizing.detects(x) for x in units])
        columns = {"average_effect": found, "difference_between_halves": 2 * found}
        return pd.DataFrame({"people": units * sizing.sizes.mean(), **columns})


@dataclass(frozen=True)
class _Sizing:
    """`sizes` are those of all the units that can be drawn: people, or clusters."""

    sizes: np.ndarray
    shares: np.ndarray
    noise: Noise
    is_clustered: bool

    @property
    def least(self) -> int:
        """The units that training needs."""
        each = MIN_ARM_ROWS / self.sizes.mean()
        if self.is_clustered:
            each = max(each, LEAST_CLUSTERS_AN_OFFER)
        return math.ceil(round(math.ceil(each) / self.shares.min(), 6))

    def detects(self, n_units: float) -> float:
        freedom = math.inf
        if self.is_clustered:  # Uneven clusters count as fewer.
            effective = n_units * self.shares * self._evenness - 1
            errors = 1 / np.array([self.shares[0], self.shares[1:].min()])
            own = np.array([effective[0], effective[1:].min()]).clip(1)
            freedom = errors.sum() ** 2 / (errors**2 / own).sum()
        return self.noise.detects((n_units * self._mean_size * self.shares).tolist(), freedom)

    @cached_property
    def _mean_size(self) -> float:
        return float(self.sizes.mean())

    @cached_property
    def _evenness(self) -> float:
        return float(self._mean_size**2 / np.square(self.sizes).mean())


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
    noise, assumed = _noise(pool, unit, stratum, options)
    sizing = _Sizing(np.bincount(unit), shares, noise, bool(options.cluster))
    n_units = _units_to_draw(sizing, options)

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


def _noise(
    table: Table, unit: np.ndarray, stratum: np.ndarray, options: DesignOptions
) -> tuple[Noise, list[Notice]]:
    """With what had to be assumed."""
    sizes, rate, assumed = np.bincount(unit), options.rate, []
    variance = rate * (1 - rate) if rate else (options.sd or 1) ** 2
    icc = _USUAL_ICC if options.icc is None else options.icc
    effect = 1 + icc * (sizes @ sizes / sizes.sum() - 1)
    if options.baseline:
        past = table.numbers(options.baseline)
        remedy = "Write 0 where nothing happened, or give --sd or --rate in its place."
        table.refuse_rows(options.baseline, np.isnan(past), "is blank", remedy)
        if not (variance := float(past.var())):
            table.refuse(f"column '{options.baseline}' is constant. Choose another baseline.")
        rate = float(past.mean()) if np.isin(past, (0, 1)).all() else None
        if options.icc is None:
            effect = _design_effect(past, unit, stratum, options.baseline, options)
    elif options.cluster and options.icc is None:
        text = (
            f"Outcomes within one '{options.cluster}' are assumed to have a correlation of "
            f"{_USUAL_ICC}. The size depends much on that: give a past outcome (--baseline)."
        )
        assumed.append(Notice("warning", text))
    if not (options.baseline or options.rate or options.sd):
        text = (
            "effects are in standard deviations of the outcome. For its own units, give a past "
            "outcome (--baseline), its usual rate (--rate) or its standard deviation (--sd)."
        )
        if (options.detect or 0) >= 1:
            raise InputError(f"--detect is {options.detect:g}, but {text}")
        assumed.append(Notice("warning" if options.detect else "info", f"These {text}"))
    return Noise(variance, effect, rate, -1 if options.lower_is_better else 1), assumed


def _design_effect(
    past: np.ndarray, unit: np.ndarray, stratum: np.ndarray, column: str, options: DesignOptions
) -> float:
    """Clusters add noise, and strata take some away."""
    freedom = len(stratum) - len(np.unique(stratum))
    is_circular = column_key(column) in map(column_key, options.strata)
    if is_circular or freedom < len(stratum) / 2:  # The next period will follow them less well.
        stratum, freedom = np.zeros_like(stratum), max(1, len(stratum) - 1)
    group = stratum[unit]
    residual = past - (np.bincount(group, past) / np.bincount(group).clip(1))[group]
    squares = np.square(np.bincount(unit, residual)).sum()
    return max(float(squares * len(stratum) / freedom / len(past) / past.var()), 0.01)


def _units_to_draw(sizing: _Sizing, options: DesignOptions) -> int:
    available, mean_size = len(sizing.sizes), sizing.sizes.mean()
    needed = available
    if options.size:
        needed = round(options.size / mean_size)
    elif effect := options.detect:
        needed = bisect_left(
            range(10**15), True, sizing.least, key=lambda n: sizing.detects(n) <= effect
        )

    def spelt(n_units: int) -> str:
        groups = f" in {n_units:,} groups of '{options.cluster}'" if options.cluster else ""
        return f"{n_units * mean_size:,.0f} people{groups}"

    if min(needed, available) < sizing.least:
        raise InputError(
            f"An experiment on these offers needs at least {spelt(sizing.least)}, and this one "
            f"would have {spelt(min(needed, available))}."
        )
    if needed > available:
        aim = f"Finding an effect of {options.detect:g}" if options.detect else "This size"
        raise InputError(
            f"{aim} takes {spelt(needed)}, and there are {spelt(available)}. All of them would "
            f"find an effect of {sizing.detects(available):.3g}."
        )
    return needed
