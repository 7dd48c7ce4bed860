"""Which of an audience's columns no longer look as they did in training."""

from contextlib import suppress
from dataclasses import dataclass, field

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
_DRIFTED = "{} has drifted since training: {}."
_OTHER_UNIT = (
    "{} is about {:,.0f} times {} than in training, as if its unit had changed. So it is not used: "
    "everyone is scored with a typical value, and no interval is claimed. Give it in the "
    "experiment's unit."
)
_NEWLY_BLANK = (
    "{} has drifted since training: {:.0%} of it is blank, and none was. Those people are scored "
    "with a typical value, and no interval is claimed. Fill it in, or train without it."
)


@dataclass(frozen=True)
class Drift:
    """The features in `other_units` mean something else now, so nothing may rest on them.

    Those in `newly_blank` are numbers that all once had, and many now lack. `remarks` says what
    has changed in each feature that has drifted in any way.
    """

    other_units: list[str] = field(default_factory=list)
    newly_blank: list[str] = field(default_factory=list)
    remarks: dict[str, str] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        return [*self.remarks]

    @property
    def notices(self) -> list[Notice]:
        return [Notice("warning", remark) for remark in self.remarks.values()]

    @property
    def is_measurable(self) -> bool:
        """Else the experiment's typical people would stand for some who only seem like them."""
        return not (self.other_units or self.newly_blank)


def find_drift(encoder: Encoder, table: Table) -> Drift:
    sample = table.spread(_SAMPLE_ROWS)
    other_units, newly_blank, remarks = [], [], {}
    for feature in encoder.features:
        # What cannot be read is refused when everyone is encoded, with its true row.
        with suppress(InputError):
            name = f"{table.name}: '{feature.name}'"
            if feature.kind in ("text", "id"):
                if change := _change_in_levels(feature, sample):
                    remarks[feature.name] = _DRIFTED.format(name, change)
                continue
            values = read_amounts(sample, feature.name, feature.kind, encoder.time)
            if factor := _unit_factor(feature, values):
                other_units.append(feature.name)
                way = "larger" if factor > 1 else "smaller"
                remarks[feature.name] = _OTHER_UNIT.format(name, max(factor, 1 / factor), way)
            elif share := _newly_blank(feature, values):
                newly_blank.append(feature.name)
                remarks[feature.name] = _NEWLY_BLANK.format(name, share)
            elif change := _change_in_amounts(feature, values):
                remarks[feature.name] = _DRIFTED.format(name, change)
    return Drift(other_units, newly_blank, remarks)


def _newly_blank(feature: Feature, values: np.ndarray) -> float | None:
    n_blank = 0 if feature.has_blanks else np.isnan(values).sum()
    return float(n_blank / len(values)) if n_blank > max(1, _MANY * len(values)) else None


def _unit_factor(feature: Feature, values: np.ndarray) -> float | None:
    """Zero is the same in any unit, so only other values count."""
    if feature.kind != "number":
        return None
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
