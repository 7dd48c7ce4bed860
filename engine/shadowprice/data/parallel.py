"""Work on the pieces of a large table side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def in_threads(function: Callable[..., T], *columns: Iterable[Any], n_threads: int) -> Iterator[T]:
    """Like `map`. It works only a little ahead, so that results cannot pile up in memory."""
    with ThreadPoolExecutor(n_threads) as pool:
        started: deque[Future[T]] = deque()
        for arguments in zip(*columns, strict=True):
            started.append(pool.submit(function, *arguments))
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
