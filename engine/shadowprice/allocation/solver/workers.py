"""Who works on the pieces of an audience: this machine's threads, unless a cluster stands in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from shadowprice.data.parallel import in_threads
from shadowprice.data.spilling import kept

T = TypeVar("T")


class Workers:
    """Each method maps a function over columns of arguments, and keeps their order."""

    def map(self, function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
        """One thread for each piece is nearly twice as fast as all threads on each small kernel."""
        n_threads = torch.get_num_threads()
        with single_threaded():
            yield from in_threads(function, *columns, n_threads=n_threads)

    def keep(
        self, function: Callable[..., tuple[Any, T]], *columns: Iterable[Any]
    ) -> tuple[list[Any], list[T]]:
        """Of each pair of results the first stays with the workers, and comes back as a handle."""
        seconds: list[T] = []

        def firsts() -> Iterator[Any]:
            for first, second in self.map(function, *columns):
                seconds.append(second)
                yield first

        return kept(firsts()), seconds

    def ask(self, function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
        """For quick questions to what was kept."""
        return map(function, *columns)


@contextmanager
def single_threaded() -> Iterator[None]:
    """For torch in this thread, and in any that starts meanwhile."""
    n_threads = torch.get_num_threads()
    if n_threads > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if n_threads > 1:
            torch.set_num_threads(n_threads)
