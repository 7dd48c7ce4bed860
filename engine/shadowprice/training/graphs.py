"""CUDA graphs. These networks are so small that a GPU would otherwise wait for Python."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from shadowprice.training import data_parallel

_EAGER_CALLS = 2


@contextmanager
def own_stream(device: torch.device) -> Iterator[None]:
    """The default stream cannot be recorded."""
    if device.type != "cuda":
        yield
        return
    torch.cuda.synchronize(device)
    torch.cuda.empty_cache()  # What an earlier fit's stream has cached cannot serve this one.
    with torch.cuda.stream(torch.cuda.Stream(device)):
        yield
    torch.cuda.synchronize(device)


def replayed(step: Callable[[Tensor], None]) -> Callable[[Tensor], None]:
    """On one GPU, `step` is recorded once and then replayed, without its Python.

    So it must never wait for the device, and may change its state only in place.
    """
    n_calls = 0
    recording = None

    def call(rows: Tensor) -> None:
        nonlocal n_calls, recording
        n_calls += 1
        if not rows.is_cuda or data_parallel.n_workers() > 1 or n_calls <= _EAGER_CALLS:
            return step(rows)
        if recording is None:
            graph = torch.cuda.CUDAGraph()
            slot = rows.clone()
            recording = graph, slot
            torch.cuda.empty_cache()  # Nothing can be given back while recording.
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                step(slot)
            finally:
                graph.capture_end()
        graph, slot = recording
        slot.copy_(rows)
        return graph.replay()

    return call
