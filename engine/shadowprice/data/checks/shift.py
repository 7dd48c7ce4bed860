"""How other people (an audience or a log) differ from the experiment's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import chdtrc

from shadowprice.data.glm import fit_glm
from shadowprice.data.sampling import SAMPLE_ROWS, sample_rows

_MAX_FLAGS = 150
_CUTS = (0.001, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98, 0.999)


@dataclass(frozen=True)
class Shift:
    """`weights` make the experiment's rows resemble the others; they are None if they already do.

    `uncovered` is the share of the others whose like the experiment hardly holds.
    """

    weights: np.ndarray | None = None
    uncovered: float = 0.0

    @property
    def effective_share(self) -> float:
        """How much of the experiment's precision is left after weighting."""
        return 1.0 if self.weights is None else float(1 / np.mean(self.weights**2))


def measure_shift(experiment: np.ndarray, others: np.ndarray, ranks: Sequence[int] = ()) -> Shift:
    """Estimate the density ratio with a logistic model on thresholds of the encoded features.

    The `ranks` are left out, since levels were ranked by their luck in the experiment.
    """
    ours, theirs = (rows[sample_rows(len(rows))] for rows in (experiment, others))
    column, cut, z = _thresholds(ours, theirs)
    z[np.isin(column, ranks)] = 0
    if not len(z) or chdtrc(1, z.max() ** 2) * len(z) > 0.001:
        return Shift()
    sharpest = np.argsort(-z, kind="stable")[: min(_MAX_FLAGS, int((z > 2).sum()))]

    def flags(rows: np.ndarray) -> np.ndarray:
        return np.c_[rows[:, column[sharpest]] > cut[sharpest], np.ones(len(rows))]

    is_theirs = np.r_[np.zeros(len(ours)), np.ones(len(theirs))]
    coefficients = _logistic_regression(flags(np.r_[ours, theirs]), is_theirs)

    def ratio(rows: np.ndarray) -> np.ndarray:
        parts = np.array_split(rows, len(rows) // SAMPLE_ROWS + 1)
        odds = np.exp(np.concatenate([flags(part) @ coefficients for part in parts]))
        return np.asarray(odds * len(ours) / len(theirs))

    # Beyond this weight, a couple of hundred rows would speak for all the others.
    most = max(15, len(ours) / 200)
    weights = ratio(experiment).clip(max=most)
    return Shift(weights / weights.mean(), float((ratio(theirs) > most).mean()))


def _thresholds(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each candidate threshold's column and value, and how sharply the groups differ on it."""
    found = []
    for column, (a, b) in enumerate(zip(np.sort(ours.T), np.sort(theirs.T), strict=True)):
        cuts = np.unique(np.r_[a[(np.array(_CUTS) * len(a)).astype(int)], b[0] - 1e-6])
        below_a, below_b = a.searchsorted(cuts, "right"), b.searchsorted(cuts, "right")
        pooled = (below_a + below_b) / (len(a) + len(b))
        gap = np.abs(below_a / len(a) - below_b / len(b)) - 1 / min(len(a), len(b))
        error = np.sqrt(pooled * (1 - pooled) * (1 / len(a) + 1 / len(b)))
        varies = error > 0
        found.append((np.full(varies.sum(), column), cuts[varies], gap[varies] / error[varies]))
    columns, cuts, z = map(np.concatenate, zip(*found, strict=True))
    return columns, cuts, z.clip(0)


def _logistic_regression(inputs: np.ndarray, label: np.ndarray) -> np.ndarray:
    """A light ridge keeps separable groups finite. It spares the last input, the intercept."""
    ridge = torch.full((inputs.shape[1],), 0.5, dtype=torch.float64)
    ridge[-1] = 1e-6
    columns, outcome = torch.from_numpy(inputs).T, torch.from_numpy(label)
    fit = fit_glm(columns, outcome, ridge, tolerance=0.01, most_steps=30, longest_step=2)
    return fit.coefficients.numpy()
