"""Data-parallel training. Without a process group, this process is the only worker."""

from collections.abc import Sequence

import torch
from torch import Tensor, distributed


def n_workers() -> int:
    is_grouped = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if is_grouped else 1


def own_share(batches: Tensor) -> Tensor:
    """This worker's rows of each batch."""
    return batches[:, distributed.get_rank() :: n_workers()] if n_workers() > 1 else batches


def averaged(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if n_workers() == 1:
        return tensors
    flat = torch.cat([x.flatten() for x in tensors]) / n_workers()
    distributed.all_reduce(flat)
    parts = flat.split([x.numel() for x in tensors])
    return [part.view(x.shape) for part, x in zip(parts, tensors, strict=True)]
