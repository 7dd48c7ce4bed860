"""Ctrl-C and SIGTERM unwind the command, so that it leaves nothing behind."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


class _Stopped(BaseException):
    pass


@contextmanager
def stopping_plainly() -> Iterator[None]:
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise _Stopped

    # One that is ignored, as under nohup, stays so.
    before = {x: signal.signal(x, stop) for x in _SIGNALS if signal.getsignal(x) != signal.SIG_IGN}
    try:
        yield
    except BaseException:  # DuckDB and Arrow put errors of their own in its place.
        if not received:
            raise
        print("Stopped. Nothing was left half-written.", file=sys.stderr)
        sys.exit(128 + received[0])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
