"""A job's own process: python -m shadowprice.jobs.worker [FOLDER]

The verb, which brings torch with it, is imported only when the job's turn has come. So a queue of
jobs takes little memory. With no folder, it is a spare.
"""

import gc
import json
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import shadowprice
from shadowprice.data.io.files import replacing
from shadowprice.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from shadowprice.jobs.inputs import found_again
from shadowprice.jobs.job import Job, Status
from shadowprice.jobs.processes import LOG
from shadowprice.jobs.requests import VERBS, arguments_of
from shadowprice.progress import Progress

_SECONDS_BETWEEN_LOOKS = 0.5


class _Cancelled(Exception):
    pass


class _Worker:
    def __init__(self, job: Job) -> None:
        self._job, self._name = job, job.read().name
        self._snapshots: list[dict[str, Any]] = []

    def perform(self) -> None:
        with FileLock(self._job.life_sign):
            ending = self._attempt()
            self._job.write(Status(name=self._name, **ending))

    def _attempt(self) -> dict[str, Any]:
        try:
            with self._turn():
                self._report(Progress("Starting"))
                verb = getattr(shadowprice, VERBS[self._job.kind])
                request = self._job.request
                verb(**found_again(arguments_of(request), request), progress=self._report)
        except _Cancelled:
            return {"state": "cancelled"}
        except InputError as error:
            return {"state": "failed", "message": str(error)}
        except Exception as error:
            traceback.print_exc()
            unknown = "Something unexpected went wrong. The job's log in the workspace says what."
            return {
                "state": "failed",
                "message": OUT_OF_MEMORY if is_out_of_memory(error) else unknown,
            }
        return {"state": "done"}

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Jobs run one at a time and in order, so that together they cannot exhaust memory."""
        folder = self._job.folder
        earlier = [x for x in Job.all(folder.parent) if x.folder.name < folder.name]
        lock = FileLock(folder.parent / "turn.lock", timeout=0)
        while not lock.is_locked:
            self._report(Progress("Waiting for its turn"))
            if not (earlier := [job for job in earlier if job.status().is_active]):
                with suppress(Timeout):
                    lock.acquire()
            time.sleep(0 if lock.is_locked else _SECONDS_BETWEEN_LOOKS)
        try:
            yield
        finally:
            lock.release()

    def _report(self, progress: Progress) -> None:
        if self._job.is_cancelled:
            raise _Cancelled
        # Progress is not worth failing for.
        with suppress(InputError):
            if not progress.snapshot:
                self._job.write(Status(name=self._name, state="running", progress=progress))
                return
            self._snapshots.append(progress.snapshot)
            with replacing(self._job.folder / "snapshots.json") as draft:
                draft.write_text(json.dumps(self._snapshots), encoding="utf-8")


def _wait_for_a_job() -> Path:
    for verb in VERBS.values():
        getattr(shadowprice, verb)
    if not (given := sys.stdin.buffer.read()):
        sys.exit()
    folder = Path(os.fsdecode(given))
    with (folder / LOG).open("wb") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    return folder


if __name__ == "__main__":
    gc.set_threshold(100_000)  # Collecting while torch is imported takes most of a second.
    _Worker(Job(Path(sys.argv[1]) if sys.argv[1:] else _wait_for_a_job())).perform()
