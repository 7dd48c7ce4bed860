"""The randomised slice: who is in it, and which offer each of them gets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Slice:
    """Each person's random offer, or -1 outside the slice, and their probability of that offer.

    `n_eligible` is how many offers are open to them.
    """

    arm: np.ndarray
    propensity: np.ndarray
    n_eligible: np.ndarray

    @property
    def n_offers(self) -> int:
        return max(2, int(self.n_eligible.max()))


def draw_slice(
    is_open: np.ndarray, share: float, rng: np.random.Generator, unit: np.ndarray
) -> Slice:
    """`is_open` is people × offers, and `unit` numbers the people or clusters that are drawn whole.

    Offers are dealt in turn, so their counts are as even as can be. Someone who is barred from
    their cluster's offer gets the first that is open to them.
    """
    n_eligible = is_open.sum(1)
    is_able = n_eligible > 1
    choices = np.zeros((unit.max() + 1, is_open.shape[1]), bool)
    np.logical_or.at(choices, unit[is_able], is_open[is_able])
    able = np.flatnonzero(choices.any(1))
    chosen = rng.permutation(able)[: round(share * len(able))]
    kind = pd.factorize(choices[chosen] @ (1 << np.arange(is_open.shape[1])))[0]
    turn = pd.Series(kind).groupby(kind).cumcount().to_numpy()
    draws = (turn + rng.integers(2**31, size=len(kind))[kind]) % choices[chosen].sum(1)
    offer = np.full(len(choices), -1)
    offer[chosen] = _nth_open(choices[chosen], draws)

    rows = np.flatnonzero(is_able & (offer[unit] >= 0))
    own, shared = is_open[rows], choices[unit[rows]]
    given = np.where(own, np.arange(own.shape[1]), own.argmax(1)[:, None])
    arm, propensity = np.full(len(unit), -1), np.full(len(unit), np.nan)
    arm[rows] = given[np.arange(len(rows)), offer[unit[rows]]]
    propensity[rows] = (shared & (given == arm[rows, None])).sum(1) / shared.sum(1)
    return Slice(arm, propensity, n_eligible)


def draw_old_slice(is_open: np.ndarray, share: float, rng: np.random.Generator) -> Slice:
    """The draw of 0.2.0, which its scenarios keep."""
    n_eligible = is_open.sum(1)
    arm = np.full(len(is_open), -1)
    able = np.flatnonzero(n_eligible > 1)
    chosen = rng.permutation(able)[: round(share * len(able))]
    arm[chosen] = _nth_open(is_open[chosen], rng.integers(n_eligible[chosen]))
    return Slice(arm, np.where(arm >= 0, 1 / n_eligible.clip(1), np.nan), n_eligible)


def _nth_open(is_open: np.ndarray, place: np.ndarray) -> np.ndarray:
    return (is_open.cumsum(1) <= place[:, None]).sum(1)
