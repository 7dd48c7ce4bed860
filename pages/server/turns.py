"""Short runs of a script take turns. Side by side, every one would wait for all the others."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# A run that takes longer holds nobody up.
_LONGEST_TURN_SECONDS = 0.15

_QUEUEING = threading.Lock()
_last: list[threading.Event] = []


@contextmanager
def in_turn() -> Iterator[None]:
    is_over = threading.Event()
    with _QUEUEING:
        earlier, _last[:] = _last[:], [is_over]
    for turn in earlier:
        turn.wait()
    limit = threading.Timer(_LONGEST_TURN_SECONDS, is_over.set)
    try:
        limit.start()
        yield
    finally:
        limit.cancel()
        is_over.set()
