"""Run a model over many rows."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

_CHUNK_ROWS = {"cpu": 2_048, "cuda": 16_384}


def score_rows(function: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    """Apply `function`, whose result has rows on its last axis, in chunks of one fixed size.

    Matrix kernels round differently for different shapes. The padding keeps the shape fixed, so a
    person's score does not depend on who else is in the file.
    """
    scores, size = None, _CHUNK_ROWS[features.device.type]
    for start in range(0, len(features), size):
        chunk = features[start : start + size]
        with torch.inference_mode():
            result = function(
                pad(chunk, (0, 0, 0, size - len(chunk))) if len(chunk) < size else chunk
            )
        if scores is None:
            scores = result.new_empty(*result.shape[:-1], len(features))
        scores[..., start : start + len(chunk)] = result[..., : len(chunk)]
    if scores is None:
        raise ValueError("There are no rows to score.")
    return scores
