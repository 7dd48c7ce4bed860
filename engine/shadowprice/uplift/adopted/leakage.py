"""Whether a model saw the rows that it scores, which would flatter every figure.

A model that saw a row moves that row's uplift toward its luck: up for a lucky row with the offer,
and down for a lucky one with the control. The features cannot explain that part of the scores,
and outcomes follow it more steeply than they would follow a true effect.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, ndtri
from scipy.stats import rankdata

from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.data.dataset import Study
from shadowprice.data.notices import Notice
from shadowprice.data.randomisation.balance import Assignment
from shadowprice.data.sampling import generator
from shadowprice.training.trees import cross_predict

_MOST_ROWS = 100_000
_LEVEL, _CLEAR_DIFFERENCE = 1e-4, 0.3
# Honest scores have a slope of about 1 or less. In standard errors: by how much one must pass this,
# and how clearly the offer's rows and the control's must lean in opposite ways.
_HONEST_SLOPE, _STEEPER_BY, _OPPOSITE_BY = 1.25, 1.5, 3
_LITTLE_LEFT, _MOST_SPREAD = 0.1, 1.7
_LEAST_INPUTS, _MOST_ROWS_FOR_A_LINE = 10, 20_000
_REMEDY = "Score each row with a model that never saw it, or pass the model as `learner` in Python."
_FITTED = (
    "The scores look fitted on these same rows: they follow each row's own luck, so every figure "
    f"would flatter them. {_REMEDY}"
)
_UNBALANCED = (
    "The scores predict which offer people got. Either the offers followed them, and this is no "
    f"experiment, or they were fitted on these same rows. {_REMEDY}"
)


class _Slope(NamedTuple):
    estimate: float
    error: float


def check_leakage(study: Study, predictions: Predictions) -> list[Notice]:
    rows = generator("leakage").permutation(len(study.experiment))[:_MOST_ROWS]
    sample, levels = study.part(rows), predictions.revenue[rows].double().numpy()
    uplifts = (levels[:, 1:] - levels[:, :1]).T
    outcome = sample.experiment.revenue
    luck = outcome - _explained(sample, outcome)
    if any(
        _follows_luck(sample, x, luck, arm) or _leaves_too_little(sample, x, arm)
        for arm, x in enumerate(uplifts, 1)
    ):
        return [Notice("alarm", _FITTED)]
    # Under randomisation, nothing about honest scores tells of a row's offer.
    if np.ptp(levels[:, 0]):
        # A row sways its neighbours' honest scores a little, and so what the features explain.
        for usual, least in ((np.median, 0), (partial(_explained, sample), _CLEAR_DIFFERENCE)):
            oddness = [np.abs(x - usual(x)) for x in levels.T]
            if _predicts_offers(sample, [x - oddness[0] for x in oddness[1:]], least):
                return [Notice("alarm", _FITTED)]
    spreads = (np.abs(x - np.median(x)) for x in uplifts)
    if _predicts_offers(sample, [levels[:, 0], *uplifts, *spreads]):
        return [Notice("alarm", _UNBALANCED)]
    return []


def is_in_another_unit(uplift: np.ndarray, outcome: np.ndarray) -> bool:
    """Even a model that memorises its rows varies less than this."""
    return bool(uplift.std(0).max() > _MOST_SPREAD * outcome.std())


def _leaves_too_little(study: Study, uplift: np.ndarray, offer: int) -> bool:
    """A linear model has used up even the noise in how effects follow the features.

    So have out-of-fold scores on average, but their folds differ against each row's luck.
    """
    rows = study.experiment
    own = np.flatnonzero(np.isin(rows.arm, (0, offer)))
    # With many rows for each input, a line fits too little noise to matter.
    if rows.features.shape[1] < _LEAST_INPUTS or len(own) > _MOST_ROWS_FOR_A_LINE:
        return False
    inputs = np.c_[np.ones(len(own)), rows.features[own]]
    is_given, uplift, outcome = rows.arm[own] == offer, uplift[own], rows.revenue[own]
    sign = is_given - is_given.mean()

    def left(values: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, int]:
        design = np.column_stack([inputs, *columns])
        slopes, _, rank, _ = np.linalg.lstsq(design, values, 1e-6)
        return values - design @ slopes, int(rank)

    scored = sign * (uplift - uplift.mean()) / (uplift.std() or 1)
    before, rank = left(outcome, sign, scored)
    after, full_rank = left(outcome, scored, sign[:, None] * inputs)
    if not _LEAST_INPUTS <= (freedom := full_rank - rank) < len(own) - full_rank:
        return False
    statistic = max(before @ before / (after @ after) - 1, 0) * (len(own) - full_rank)
    terms = left(uplift)[0] * sign * left(outcome, sign[:, None] * inputs)[0]
    return bool(chdtr(freedom, statistic) < _LEVEL and terms.sum() > -np.sqrt(terms @ terms))


def _explained(study: Study, values: np.ndarray) -> np.ndarray:
    if not study.encoder.features:
        return np.full_like(values, values.mean())
    rows = study.experiment
    half = generator("halves").integers(2, size=rows.person.max() + 1)[rows.person]
    return cross_predict(rows.features, values, half)


def _follows_luck(study: Study, uplift: np.ndarray, luck: np.ndarray, offer: int) -> bool:
    explained = _explained(study, uplift)
    rest = uplift - explained
    if np.ptp(rest) <= 1e-6 * np.abs(uplift).max():
        return False

    def slopes(x: np.ndarray, y: np.ndarray) -> list[_Slope]:
        return [_slope(study, x, y, arm) for arm in (0, offer)]

    def steepness(x: np.ndarray, y: np.ndarray) -> _Slope:
        control, treated = slopes(x, y)
        return _Slope(treated.estimate - control.estimate, np.hypot(treated.error, control.error))

    # Scores in another unit have no slope to be held to.
    honest = _HONEST_SLOPE * (not is_in_another_unit(uplift, study.experiment.revenue))
    if rest.var() < _LITTLE_LEFT * uplift.var():
        # It may be what the trees missed of honest scores, which is as steep as the whole.
        honest = max(honest, _HONEST_SLOPE * steepness(explained, luck).estimate)
        rest = rest - np.polyval(np.polyfit(explained, rest, 1), explained)
    found = steepness(rest, luck)
    # Ranks keep a few large purchases from hiding the pattern.
    ranked = _ranks(study.experiment.revenue)
    return found.estimate - _STEEPER_BY * found.error > honest and any(
        control.estimate < -_OPPOSITE_BY * control.error
        and treated.estimate > _OPPOSITE_BY * treated.error
        for control, treated in (
            slopes(rest, luck),
            slopes(_ranks(rest), ranked),
            slopes(rest, ranked),
        )
    )


def _slope(study: Study, x: np.ndarray, y: np.ndarray, arm: int) -> _Slope:
    """Among one offer's rows, with an error that goes by person."""
    own = study.experiment.arm == arm
    weight = 1 / study.probability[own]
    x, y = (v[own] - np.average(v[own], weights=weight) for v in (x, y))
    spread = max(weight @ x**2, 1e-300)
    slope = weight @ (x * y) / spread
    errors = np.bincount(study.experiment.person[own], weight * x * (y - slope * x))
    return _Slope(slope, np.sqrt(errors @ errors) / spread)


def _predicts_offers(study: Study, scores: list[np.ndarray], least: float = 0) -> bool:
    """By at `least` so many standard deviations."""
    rows = study.experiment
    unit = np.unique(rows.person, return_inverse=True)[1]
    is_clustered = study.design.cluster is not None
    assignment = Assignment(rows.arm, study.probability, study.stratum, unit, is_clustered)
    found = assignment.trends(map(_ranks, scores))
    return any(x.p_value < _LEVEL / len(scores) and x.difference > least for x in found)


def _ranks(values: np.ndarray) -> np.ndarray:
    return ndtri(rankdata(values) / (len(values) + 1))
