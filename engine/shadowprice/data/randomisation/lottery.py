"""Draw an experiment: who is in it, and which offer each of them gets."""

import numpy as np


def draw_units(stratum: np.ndarray, n_units: int, rng: np.random.Generator) -> np.ndarray:
    """Everyone has the same chance, and each stratum gets its share to within one."""
    order = np.lexsort((rng.random(len(stratum)), stratum))
    places = (np.arange(n_units) * len(stratum) + rng.integers(len(stratum))) // n_units
    return np.sort(order[places])


def deal_offers(stratum: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's probabilities are the `shares`. Each stratum's counts are nearly exact too."""
    n_units = len(stratum)
    # Turns at which each offer comes up evenly, all the way along.
    counts = np.diff(np.floor(np.r_[0, shares.cumsum()[:-1], 1] * n_units + rng.random())).astype(
        int
    )
    turns = np.concatenate([(np.arange(count) + rng.random()) / count for count in counts])
    sequence = np.repeat(np.arange(len(shares)), counts)[turns.argsort()]
    strata_order = rng.permutation(stratum.max() + 1)
    arm = np.empty(n_units, int)
    order = np.lexsort((rng.random(n_units), strata_order[stratum]))
    arm[order] = np.roll(sequence, rng.integers(n_units))
    return arm
