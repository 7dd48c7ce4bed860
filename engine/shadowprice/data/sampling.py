"""Random numbers for splitting and sampling users' rows."""

import zlib

import numpy as np

SAMPLE_ROWS = 20_000


def generator(purpose: str, seed: int = 0) -> np.random.Generator:
    """A stream of its own. The experiment may itself have been drawn from the bare seed."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), seed])


def sample_rows(n_rows: int) -> np.ndarray:
    """Enough row numbers to describe a table, in order."""
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    return np.sort(generator("sample").choice(n_rows, SAMPLE_ROWS, replace=False))


def evenly_spread(n_numbers: int) -> np.ndarray:
    """Numbers between 0 and 1, of which every stretch covers that range evenly."""
    return (0.5 + np.arange(n_numbers) * (5**0.5 - 1) / 2) % 1
