"""Which columns of a Bayesian linear model earn their place, by the sweep operator."""

from collections.abc import Callable

import numpy as np
import torch

_MOST_MOVES = 60
_LEAST_GAIN, _LEAST_SWAP = 1e-3, 0.5


def stepwise(
    gram: np.ndarray,
    score: np.ndarray,
    precision: np.ndarray,
    is_in: np.ndarray,
    noise: np.ndarray,
    price: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Drop, add or swap one column at a time, while that raises the evidence. Those left out get 0.

    `price` gives each column's prior log odds against, beside those that are in. A column's
    `noise` is its rows' variance over the one that the model assumes.
    """
    is_in = is_in.copy()
    swept = _swept(np.block([[gram + np.diag(precision), score[:, None]], [score, 0]]), is_in)
    for _ in range(_MOST_MOVES):
        pivots = np.abs(swept.diagonal()[:-1])
        occam = np.log(precision * np.where(is_in, pivots, 1 / pivots))
        prices = price(is_in) * noise
        worth = (swept[-1, :-1] ** 2 / pivots + occam) / 2 - prices
        drops, adds = np.where(is_in, -worth, 0), np.where(is_in, 0, worth)
        gains = drops if drops.max() > _LEAST_GAIN else adds
        moves = [gains.argmax()]
        if gains.max() <= _LEAST_GAIN:
            inside = np.flatnonzero(is_in)
            links = swept[inside, :-1] / pivots[inside, None]
            freed = pivots + links * swept[inside, :-1]
            left = swept[-1, :-1] + links * swept[-1, inside, None]
            entered = (left**2 / freed + np.log(precision / freed)) / 2 - prices
            swaps = np.where(is_in, 0, entered - worth[inside, None])
            if swaps.max(initial=0) <= _LEAST_SWAP:
                break
            out, new = np.unravel_index(swaps.argmax(), swaps.shape)
            moves = [inside[out], new]
        for move in moves:
            row = swept[move].copy()
            swept -= np.outer(row, row / row[move])
            swept[move] = swept[:, move] = row / abs(row[move])
            swept[move, move], is_in[move] = -1 / row[move], not is_in[move]
    return swept[-1, :-1] * is_in


def _swept(matrix: np.ndarray, is_in: np.ndarray) -> np.ndarray:
    """In torch, since NumPy's own threads would go on spinning beside torch's."""
    swept, inside = torch.from_numpy(matrix), torch.from_numpy(np.flatnonzero(is_in))
    inverse = torch.linalg.inv(swept[inside][:, inside])
    solved = inverse @ swept[inside]
    swept -= swept[:, inside] @ solved
    swept[inside], swept[:, inside], swept[inside[:, None], inside] = solved, solved.T, -inverse
    return matrix
