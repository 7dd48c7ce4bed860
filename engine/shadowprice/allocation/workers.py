"""Who works on the pieces of an audience: this machine's threads, unless a cluster stands in."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import torch

from shadowprice.data.spilling import kept
from shadowprice.data.threads import in_threads

T = TypeVar("T")


class Workers:
    """Each method maps a function over columns of arguments, and keeps their order."""

    def map(self, function: Callable[..., T], *columns: Iterable[Any]) -> Iterator[T]:
        """One thread for each piece is nearly twice as fast as all threads on each small kernel."""
        n_threads = torch.get_num_threads()
        if n_threads == 1:
            yield from map(function, *columns)
            return
        try:
            yield from in_threads(function, *columns, n_threads=n_threads, prepare=_go_alone)
        finally:
            torch.set_num_threads(n_threads)  # Threads that start later inherit the last setting.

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


def _go_alone() -> None:
    torch.get_num_threads()  # A thread's first call would undo an earlier setting.
    torch.set_num_threads(1)
