"""Where a large table's features stay while a model trains on them."""

import numpy as np
import torch
from torch import Tensor

SHARE_OF_FREE_MEMORY = 0.6
_CHUNK_ROWS = 2**18


def resident(features: np.ndarray, device: torch.device) -> Tensor:
    """For a GPU, in half precision: in its memory if that has room, or else pinned in the host's.

    The GPU reads pinned rows across the bus as it asks for them, so either is one CUDA tensor.
    """
    source = torch.from_numpy(features)
    if device.type != "cuda":
        return source
    if 2 * source.numel() < SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0]:
        kept = torch.empty(source.shape, dtype=torch.half, device=device)
    else:
        kept = torch.as_tensor(_Pinned(source.shape))
    for ours, theirs in zip(kept.split(_CHUNK_ROWS), source.split(_CHUNK_ROWS), strict=True):
        ours.copy_(theirs.to(device))
    return kept


class _Pinned:
    """Host memory that presents itself as a CUDA array."""

    def __init__(self, shape: torch.Size) -> None:
        self._memory = torch.empty(shape, dtype=torch.half, pin_memory=True)
        self.__cuda_array_interface__ = {
            "shape": tuple(shape),
            "typestr": "<f2",
            "data": (self._memory.data_ptr(), False),
            "version": 2,
        }
