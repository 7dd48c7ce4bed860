"""What every use of LightGBM shares."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from shadowprice.errors import InputError

# On macOS, torch and LightGBM each load an OpenMP runtime, and a second team of threads crashes.
THREADS = {"num_threads": 1} if sys.platform == "darwin" else {}
SETTINGS = {"deterministic": True, "force_col_wise": True, "verbose": -1, **THREADS}
_STEPS_A_UNIT = 32
_MOST_KNOWN_ROWS = 200_000


def import_lightgbm() -> Any:
    """It takes a second, and few runs need it."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        raise InputError(
            "LightGBM cannot load its OpenMP library. Install it: `brew install libomp` on macOS, "
            "or the package libgomp1 on Debian."
        ) from error


def on_a_grid(features: np.ndarray) -> np.ndarray:
    """A tree stores thresholds between the values that it saw, so it sees no customer's own."""
    return (features * _STEPS_A_UNIT).round() / _STEPS_A_UNIT


def cross_predict(
    features: np.ndarray, target: np.ndarray, fold: np.ndarray, rounds: int = 60, **settings: Any
) -> np.ndarray:
    """Each row's target, as small trees predict it that never saw the row's fold."""
    lightgbm = import_lightgbm()
    settings = {"learning_rate": 0.15, "num_leaves": 16, "min_data_in_leaf": 30} | settings
    parts = []
    for held in np.unique(fold):
        known = np.flatnonzero(fold != held)
        known = known[:: len(known) // _MOST_KNOWN_ROWS + 1]
        rows = lightgbm.Dataset(features[known], target[known])
        booster = lightgbm.train(SETTINGS | settings, rows, rounds)
        parts.append(booster.predict(features[fold == held], **THREADS))
    return np.concatenate(parts)[fold.argsort(kind="stable").argsort()]
