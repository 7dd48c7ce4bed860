"""Ray tasks as workers. Ray runs a task again if its worker dies, or its result is lost."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import ray
from ray._private import ray_constants
from ray.exceptions import RayError, RayTaskError

from shadowprice.allocation.solver.workers import Workers
from shadowprice.errors import InputError

T = TypeVar("T")


def start(address: str) -> None:
    if ray.is_initialized():
        return
    options: dict[str, Any] = {}
    if address == "local":
        options["include_dashboard"] = False
        ray_constants.ENABLE_RAY_CLUSTER = False  # Read on import, which may have come earlier.
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Ray cluster answers at '{address}'. Start it, or use --ray local."
        ) from error


@ray.remote(max_retries=3)
def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class RayWorkers(Workers):
    def __init__(self, gpus_a_task: int) -> None:
        self._gpus = gpus_a_task

    def map(self, function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
        shared, ahead = ray.put(function), 4 * ray.cluster_resources().get("CPU", 1)
        started: deque[Any] = deque()
        with own_errors():
            for arguments in zip(*columns, strict=True):
                started.append(_call.options(num_gpus=self._gpus).remote(shared, *arguments))
                if len(started) > ahead:
                    yield ray.get(started.popleft())
            while started:
                yield ray.get(started.popleft())

    def keep(
        self, function: Callable[..., tuple[Any, T]], *columns: Iterable[Any]
    ) -> tuple[list[Any], list[T]]:
        shared, task = ray.put(function), _call.options(num_returns=2)
        pairs: list[Any] = [task.remote(shared, *x) for x in zip(*columns, strict=True)]
        with own_errors():
            return [first for first, _ in pairs], [ray.get(second) for _, second in pairs]

    ask = map


@contextmanager
def own_errors() -> Iterator[None]:
    """Bad input that a worker met reads as it would on one machine."""
    try:
        yield
    except RayTaskError as error:
        raise error.cause from error
    except RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"The cluster failed: {cause} Nothing was written; try again.") from error
