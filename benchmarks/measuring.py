"""Seconds and peak memory of other processes."""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass
class Cost:
    """Memory leaves out mapped files' pages, on Linux. `is_cut` marks work that was stopped."""

    seconds: float = 0.0
    gigabytes: float = 0.0
    is_cut: bool = False
    output: str = ""

    def __str__(self) -> str:
        prefix = "over " if self.is_cut else ""
        return f"{prefix}{self.seconds:.3g} s, {self.gigabytes:.1f} GB"


@contextmanager
def watching(pid: int) -> Iterator[Cost]:
    """Times the block, and samples the memory of a process and its children meanwhile."""
    cost = Cost()
    has_ended = threading.Event()
    process = psutil.Process(pid)

    def look() -> None:
        is_last = False
        while not is_last:
            is_last = has_ended.wait(_SECONDS_BETWEEN_LOOKS)
            with suppress(psutil.Error):
                used = (x.memory_info() for x in (process, *process.children(recursive=True)))
                own = sum(x.rss - getattr(x, "shared", 0) for x in used)
                cost.gigabytes = max(cost.gigabytes, own / 1e9)

    watcher = threading.Thread(target=look)
    started = time.perf_counter()
    watcher.start()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        has_ended.set()
        watcher.join()


def python(*words: object, limit: float | None = None) -> Cost:
    """Run Python with these arguments."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=out, stderr=errors)
        timer = threading.Timer(limit or threading.TIMEOUT_MAX, process.kill)
        timer.start()
        with watching(process.pid) as cost:
            process.wait()
        cost.is_cut = timer.finished.is_set() or bool(limit and cost.seconds >= limit)
        timer.cancel()
        out.seek(0)
        errors.seek(0)
        if process.returncode and not cost.is_cut:
            raise RuntimeError(errors.read())
        cost.output = out.read()
    return cost


def command(*words: object) -> Cost:
    """A whole `shadowprice` command."""
    return python("-m", "shadowprice", *words)
