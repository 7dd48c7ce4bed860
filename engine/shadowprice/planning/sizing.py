"""How many units a first experiment needs, given its outcome's noise."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shadowprice.allocation.evaluation.power import Noise
from shadowprice.data.checks.assignment import MIN_ARM_ROWS
from shadowprice.data.notices import Notice
from shadowprice.data.randomisation.clusters import LEAST_CLUSTERS_AN_OFFER
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.names import column_key
from shadowprice.options.design import DesignOptions

_USUAL_ICC = 0.1


@dataclass(frozen=True)
class Sizing:
    """`sizes` are those of all the units that can be drawn: people, or clusters."""

    sizes: np.ndarray
    shares: np.ndarray
    noise: Noise
    is_clustered: bool

    @property
    def least(self) -> int:
        """The units that training needs."""
        each = MIN_ARM_ROWS / self._mean_size
        if self.is_clustered:
            each = max(each, LEAST_CLUSTERS_AN_OFFER)
        return math.ceil(round(math.ceil(each) / self.shares.min(), 6))

    def detects(self, n_units: float) -> float:
        freedom, counts = math.inf, n_units * self._mean_size * self.shares
        if self.is_clustered:  # Uneven clusters count as fewer.
            effective = n_units * self.shares * self._evenness - 1
            errors = 1 / np.array([self.shares[0], self.shares[1:].min()])
            own = np.array([effective[0], effective[1:].min()]).clip(1)
            freedom = errors.sum() ** 2 / (errors**2 / own).sum()
            # A few clusters are more alike in size than all of them are.
            between = max(0, 1 - 1 / self.noise.design_effect)
            counts = counts + between * self._mean_size * (1 / self._evenness - 1)
        return self.noise.detects(counts.tolist(), freedom)

    @cached_property
    def _mean_size(self) -> float:
        return float(self.sizes.mean())

    @cached_property
    def _evenness(self) -> float:
        return float(self._mean_size**2 / np.square(self.sizes).mean())


def noise_of(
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
            effect = _design_effect(past, unit, stratum, options)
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
    past: np.ndarray, unit: np.ndarray, stratum: np.ndarray, options: DesignOptions
) -> float:
    """Clusters add noise, and strata take some away."""
    freedom = len(stratum) - len(np.unique(stratum))
    is_circular = column_key(str(options.baseline)) in map(column_key, options.strata)
    if is_circular or freedom < len(stratum) / 2:  # The next period will follow them less well.
        stratum, freedom = np.zeros_like(stratum), max(1, len(stratum) - 1)
    group = stratum[unit]
    residual = past - (np.bincount(group, past) / np.bincount(group).clip(1))[group]
    squares = np.square(np.bincount(unit, residual)).sum()
    return max(float(squares * len(stratum) / freedom / len(past) / past.var()), 0.01)


def units_to_draw(sizing: Sizing, options: DesignOptions) -> int:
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
    if (rate := sizing.noise.rate) and needed <= available:
        room = rate if options.lower_is_better else 1 - rate
        if max(options.detect or 0, sizing.detects(needed)) >= room:
            raise InputError(
                f"A rate of {rate:.3g} can move by {room:.3g} at most, and this test would look "
                "for more. Draw more people, or give --detect as a smaller difference in rates, "
                "such as 0.001 for a tenth of a point."
            )
    if needed > available:
        aim = f"Finding an effect of {options.detect:g}" if options.detect else "This size"
        raise InputError(
            f"{aim} takes {spelt(needed)}, and there are {spelt(available)}. All of them would "
            f"find an effect of {sizing.detects(available):.3g}."
        )
    return needed
