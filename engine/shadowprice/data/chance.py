"""Random numbers for splitting and sampling users' rows."""

import zlib

import numpy as np


def generator(purpose: str, seed: int = 0) -> np.random.Generator:
    """A stream of its own. The experiment may itself have been drawn from the bare seed."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])
