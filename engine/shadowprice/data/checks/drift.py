"""Which of an audience's columns no longer look as they did in training."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from shadowprice.data.encoding import Encoder, Feature, read_amounts
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import InputError

_SAMPLE_ROWS = 4_096
_LEAST_ROWS, _LEAST_VALUES = 20, 10
# At most about this share of like people lies outside a feature's knots.
_USUALLY_OUTSIDE = 0.05
_FEW, _MANY = 0.01, 0.2
_LARGER_UNIT, _SMALLER_UNIT = 6, 30
# In standard deviations of a normal score, and standard errors.
_LEAST_SHIFT, _LEAST_Z = 0.5, 5
_OTHER_UNIT = (
    "than in training, as if its unit had changed. So it is not used: everyone is scored with a "
    "typical value, and no interval is claimed. Give it in the experiment's unit."
)
_NEWLY_BLANK = (
    "{} has drifted since training: {:.0%} of it is blank, and none was. Those people are scored "
    "with a typical value, and no interval is claimed. Fill it in, or train without it."
)


@dataclass(frozen=True)
class Drift:
    """The features in `other_units` mean something else now, so nothing may rest on them.

    `is_measurable` is false then, and where many people have lost a number that all once had:
    they would be measured by the experiment's typical people, whom they only seem to resemble.
    """

    other_units: list[str]
    notices: list[Notice]
    drifted: list[str]
    is_measurable: bool


def find_drift(encoder: Encoder, table: Table) -> Drift:
    sample = table.spread(_SAMPLE_ROWS)
    other_units, notices, is_measurable = [], {}, True
    for feature in encoder.features:
        # What cannot be read is refused when everyone is encoded, with its true row.
        with suppress(InputError):
            name = f"{table.name}: '{feature.name}'"
            if factor := _unit_factor(feature, sample):
                other_units.append(feature.name)
                way = "larger" if factor > 1 else "smaller"
                size = f"{max(factor, 1 / factor):,.0f} times {way}"
                notices[feature.name] = f"{name} is about {size} {_OTHER_UNIT}"
            elif share := _newly_blank(feature, sample, encoder.time):
                is_measurable = False
                notices[feature.name] = _NEWLY_BLANK.format(name, share)
            elif change := _change(feature, sample, encoder.time):
                notices[feature.name] = f"{name} has drifted since training: {change}."
    warnings = [Notice("warning", x) for x in notices.values()]
    return Drift(other_units, warnings, [*notices], is_measurable and not other_units)


def _newly_blank(feature: Feature, sample: Table, time: str | None) -> float | None:
    if feature.kind in ("text", "id") or feature.has_blanks:
        return None
    n_blank = np.isnan(read_amounts(sample, feature.name, feature.kind, time)).sum()
    return float(n_blank / sample.n_rows) if n_blank > max(1, _MANY * sample.n_rows) else None


def _change(feature: Feature, sample: Table, time: str | None) -> str | None:
    if feature.kind in ("text", "id"):
        return _change_in_levels(feature, sample)
    return _change_in_amounts(feature, read_amounts(sample, feature.name, feature.kind, time))


def _unit_factor(feature: Feature, sample: Table) -> float | None:
    """Zero is the same in any unit, so only other values count."""
    if feature.kind != "number":
        return None
    values = read_amounts(sample, feature.name, feature.kind, None)
    values = values[np.abs(values) > 0]
    knots = np.array(feature.knots)
    knots, scores = knots[knots != 0], np.array(feature.scores)[knots != 0]
    if len(values) < _LEAST_VALUES or not len(knots):
        return None
    # Knots are evenly spaced in normal scores.
    usual = np.quantile(np.abs(knots), 0.5, method="inverted_cdf", weights=np.exp(-(scores**2) / 2))
    factor = float(np.median(np.abs(values)) / usual)
    is_outside = _outside(feature, values).mean() > _MANY
    # The best customers are larger too, but training held their like.
    is_larger = factor > _LARGER_UNIT and is_outside
    # New customers are smaller too, but a larger unit would have left fractions.
    is_shrunk = factor < 1 / _SMALLER_UNIT and (values % 1).any()
    is_smaller = is_shrunk or (factor < 1 / _LARGER_UNIT and is_outside)
    return factor if is_larger or is_smaller else None


def _change_in_amounts(feature: Feature, values: np.ndarray) -> str | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return "all of it is blank" if len(values) >= _LEAST_ROWS else None
    n_outside = int(_outside(feature, known).sum())
    most = np.abs(feature.knots).max()
    if most and (far := np.mean(np.abs(known) > _LARGER_UNIT * most)) > _FEW:
        return f"{far:.0%} of it is over {_LARGER_UNIT} times as large as any that was learnt"
    is_unlikely = bdtrc(n_outside - 1, len(known), _USUALLY_OUTSIDE) < 1e-4
    if n_outside > _MANY * len(known) and is_unlikely:
        return f"{n_outside / len(known):.0%} of it lies outside the range that was learnt"
    shift = np.interp(known, feature.knots, feature.scores).mean()
    if abs(shift) > max(_LEAST_SHIFT, _LEAST_Z / np.sqrt(len(known))):
        return f"it is {abs(shift):.1f} standard deviations {'higher' if shift > 0 else 'lower'}"
    return None


def _change_in_levels(feature: Feature, sample: Table) -> str | None:
    if not feature.level_shares:  # Ids have none, nor have runs before 0.3.
        return None
    now, before = feature.shares_in(sample.labels(feature.name)), np.array(feature.level_shares)
    level = int(np.abs(now - before).argmax())
    if abs(now - before)[level] < max(_MANY, _LEAST_Z * 0.5 / np.sqrt(sample.n_rows)):
        return None
    name = [*(f"'{x}'" if x else "blank" for x in feature.level_names), "new or rare"][level]
    return f"{now[level]:.0%} of it is {name}, against {before[level]:.0%}"


def _outside(feature: Feature, values: np.ndarray) -> np.ndarray:
    return (values < feature.knots[0]) | (values > feature.knots[-1])
