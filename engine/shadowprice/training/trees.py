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
