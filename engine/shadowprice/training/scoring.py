"""Run a model over many rows."""

from collections.abc import Callable

import torch
from torch import Tensor

_CHUNK_ROWS = {"cpu": 2_048, "cuda": 16_384}


def score_rows(
    function: Callable[[Tensor], Tensor], features: Tensor, is_narrow: bool = False
) -> Tensor:
    """Apply `function`, whose result has rows on its last axis, in chunks of one fixed size.

    Matrix kernels round differently for different shapes. The padding keeps the shape and the
    layout fixed, so a person's score does not depend on who else is in the file. The chunks of a
    model that `is_narrow` can be longer, and still fit the cache.
    """
    scores = None
    size = _CHUNK_ROWS[features.device.type] * (2 if is_narrow else 1)
    padded = torch.zeros(features.shape[1], size, device=features.device).T
    for start in range(0, len(features), size):
        chunk = features[start : start + size]
        padded[: len(chunk)] = chunk
        with torch.inference_mode():
            result = function(padded)
        if scores is None:
            scores = result.new_empty(*result.shape[:-1], len(features))
        scores[..., start : start + len(chunk)] = result[..., : len(chunk)]
    if scores is None:
        raise ValueError("There are no rows to score.")
    return scores
