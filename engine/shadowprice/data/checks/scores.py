"""How an audience's scores, from a user's own model, compare with those of the experiment."""

import numpy as np

from shadowprice.data.encoding import Encoder
from shadowprice.data.sampling import sample_rows

_LEAST_ROWS = 200
_CLEAR_LINK, _KEPT_SHARE = 0.5, 0.3


def with_like_spread(experiment: np.ndarray, audience: np.ndarray, at: list[int]) -> np.ndarray:
    """The audience's inputs, with the scores `at` these places varying as the experiment's do.

    One model, or the mean of several, varies less than out-of-fold scores, among the same people.
    """
    ours, theirs, alike = experiment[:, at], audience[:, at], audience.copy()
    ratio = ours.std(0) / theirs.std(0).clip(1e-30)
    alike[:, at] = theirs.mean(0) + (theirs - theirs.mean(0)) * ratio.clip(1, 3)
    return alike


def misjoined(encoder: Encoder, experiment: np.ndarray, audience: np.ndarray) -> list[str]:
    """The scores that followed the features in the experiment, and no longer do."""
    is_score = np.array([x.kind == "score" for x, _ in encoder.places() for _ in range(x.width)])
    if not is_score.any() or is_score.all() or len(audience) < _LEAST_ROWS:
        return []
    ours = experiment[sample_rows(len(experiment))].astype(float)
    ours, theirs = ours - ours.mean(0), audience - audience.mean(0)
    # Each half is foretold by the other, so that many features show no link by chance.
    slopes = np.linalg.lstsq(ours[::2, ~is_score], ours[::2, is_score])[0]

    def link(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        foretold, scores = rows[:, ~is_score] @ slopes, rows[:, is_score]
        products, squares = (foretold * scores).mean(0), np.square(foretold).mean(0)
        return products / squares.clip(1e-30), products / (squares**0.5 * scores.std(0)).clip(1e-30)

    (_, before), (slope, now) = link(ours[1::2]), link(theirs)
    is_lost = (before > _CLEAR_LINK) & (now < _KEPT_SHARE * before) & (slope < _KEPT_SHARE)
    is_varied = (theirs[:, ~is_score] @ slopes).std(0) > _CLEAR_LINK * (
        ours[:, ~is_score] @ slopes
    ).std(0)
    return [name for name, x in zip(encoder.scores, is_lost & is_varied, strict=True) if x]
