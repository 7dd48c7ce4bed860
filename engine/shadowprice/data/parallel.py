"""Work on the pieces of a large table side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

T = TypeVar("T")
Task = TypeVar("Task")


def bounded_map(
    submit: Callable[..., Task],
    result_of: Callable[[Task], T],
    *columns: Iterable[Any],
    n_ahead: int,
) -> Iterator[T]:
    """Like `map`. It works only `n_ahead` tasks ahead, so that results cannot pile up in memory."""
    started: deque[Task] = deque()
    for arguments in zip(*columns, strict=True):
        started.append(submit(*arguments))
        if len(started) > n_ahead:
            yield result_of(started.popleft())
    while started:
        yield result_of(started.popleft())


def in_threads(
    function: Callable[..., T], *columns: Iterable[Any], n_threads: int = 0
) -> Iterator[T]:
    """By default, on as many threads as Arrow uses."""
    n_threads = n_threads or pa.cpu_count()
    with ThreadPoolExecutor(n_threads) as pool:
        submit = partial(pool.submit, function)
        yield from bounded_map(submit, Future.result, *columns, n_ahead=n_threads)
