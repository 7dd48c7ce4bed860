"""Which of an audience's columns no longer look as they did in training."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from shadowprice.data.encoding import Encoder, Feature, read_amounts
from shadowprice.data.notices import Notice
from shadowprice.data.table import Labels, Table
from shadowprice.errors import InputError

_SAMPLE_ROWS = 4_096
_LEAST_ROWS, _LEAST_VALUES = 20, 10
# At most about this share of like people lies outside a feature's knots.
_USUALLY_OUTSIDE = 0.05
_FEW, _MANY, _UNLIKELY = 0.01, 0.2, 1e-4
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
    "{} has drifted since training: {:.0%} of it is blank, and {} was. Those people are scored "
    "without it, and no interval is claimed. Fill it in, or train without it."
)


@dataclass(frozen=True)
class Drift:
    """The features in `other_units` mean something else now, so nothing may rest on them.

    Those in `newly_blank` are lacked by far more people than before. `remarks` says what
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
                labels = sample.labels(feature.name)
                factor, blanks = None, _blank_labels(feature, labels)
                change = _change_in_levels(feature, labels)
            else:
                values = read_amounts(sample, feature.name, feature.kind, encoder.time)
                factor, blanks = _unit_factor(feature, values), _blank_amounts(feature, values)
                change = _change_in_amounts(feature, values)
            if factor:
                other_units.append(feature.name)
                way = "larger" if factor > 1 else "smaller"
                remarks[feature.name] = _OTHER_UNIT.format(name, max(factor, 1 / factor), way)
            elif blanks.are_new(sample.n_rows):
                newly_blank.append(feature.name)
                remarks[feature.name] = _NEWLY_BLANK.format(name, blanks.now, blanks.usually)
            elif change:
                remarks[feature.name] = _DRIFTED.format(name, change)
    return Drift(other_units, newly_blank, remarks)


class _Blanks(NamedTuple):
    """Their share. A run from before 0.3 may know only that it had some."""

    now: float
    before: float | None

    def are_new(self, n_rows: int) -> bool:
        if self.before is None:
            return self.now == 1 and n_rows >= _LEAST_ROWS
        n_blank = round(self.now * n_rows)
        is_many = self.now == 1 or self.now > self.before + _MANY
        return is_many and n_blank > 1 and bdtrc(n_blank - 1, n_rows, self.before) < _UNLIKELY

    @property
    def usually(self) -> str:
        return "less" if self.before is None else f"{self.before:.0%}"


def _blank_amounts(feature: Feature, values: np.ndarray) -> _Blanks:
    return _Blanks(np.isnan(values).mean(), feature.blank_share if feature.has_blanks else 0)


def _blank_labels(feature: Feature, labels: Labels) -> _Blanks:
    now = np.average(feature.is_blank(labels), weights=labels.counts)
    shares = dict(zip(feature.levels, feature.level_shares, strict=False))
    return _Blanks(now, shares.get("", 0) if shares else None)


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
        return None
    blank = 1 - len(known) / len(values)
    if (feature.blank_share or 0) - blank > _least_change(len(values)):
        return f"{blank:.0%} of it is blank, against {feature.blank_share:.0%}"
    n_outside = int(_outside(feature, known).sum())
    most = np.abs(feature.knots).max()
    if most and (far := np.mean(np.abs(known) > _LARGER_UNIT * most)) > _FEW:
        return f"{far:.0%} of it is over {_LARGER_UNIT} times as large as any that was learnt"
    if most and (low := np.mean(known < feature.knots[0] - most)) > _FEW:
        return f"{low:.0%} of it is far below any that was learnt, as a code for a blank would be"
    is_unlikely = bdtrc(n_outside - 1, len(known), _USUALLY_OUTSIDE) < _UNLIKELY
    if n_outside > _MANY * len(known) and is_unlikely:
        return f"{n_outside / len(known):.0%} of it lies outside the range that was learnt"
    shift = np.interp(known, feature.knots, feature.scores).mean()
    if abs(shift) > max(_LEAST_SHIFT, _LEAST_Z / np.sqrt(len(known))):
        return f"it is {abs(shift):.1f} standard deviations {'higher' if shift > 0 else 'lower'}"
    return None


def _change_in_levels(feature: Feature, labels: Labels) -> str | None:
    if not feature.level_shares:  # Ids have none, nor have runs before 0.3.
        return None
    now, before = feature.shares_in(labels), np.array(feature.level_shares)
    level = int(np.abs(now - before).argmax())
    if abs(now - before)[level] < _least_change(len(labels.codes)):
        return None
    name = [*(f"'{x}'" if x else "blank" for x in feature.level_names), "new or rare"][level]
    return f"{now[level]:.0%} of it is {name}, against {before[level]:.0%}"


def _least_change(n_rows: int) -> float:
    """In a share."""
    return max(_MANY, _LEAST_Z * 0.5 / n_rows**0.5)


def _outside(feature: Feature, values: np.ndarray) -> np.ndarray:
    return (values < feature.knots[0]) | (values > feature.knots[-1])
