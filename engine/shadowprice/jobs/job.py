"""Background jobs. Each is a process with a folder, so it outlives any page or server.

The worker holds the folder's lock for as long as it lives. That is how a dead job is recognised.
"""

import json
import math
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from shadowprice.data.io.files import replacing, unwritable
from shadowprice.jobs import processes
from shadowprice.progress import Progress

_SECONDS_TO_START = 30


class Status(BaseModel):
    name: str
    state: Literal["starting", "running", "done", "failed", "cancelled", "dead"] = "starting"
    progress: Progress = Progress("Starting")
    message: str = ""

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def start(cls, jobs: Path, kind: str, name: str, request: str) -> "Job":
        """In a new process, call the verb of this kind of job with the request's arguments."""
        job = cls(jobs.resolve() / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}-{kind}")
        with replacing(job.folder / "request.json") as draft:
            draft.write_text(request, encoding="utf-8")
        job.write(Status(name=name))
        try:
            processes.start(job.folder)
        except OSError as error:
            raise unwritable(job.folder, error) from error
        return job

    @classmethod
    def all(cls, jobs: Path, kind: str | None = None) -> list["Job"]:
        """The newest first."""
        found = jobs.resolve().glob(f"*-{kind or '*'}/status.json")
        return [cls(path.parent) for path in sorted(found, reverse=True)]

    @property
    def kind(self) -> str:
        return self.folder.name.rpartition("-")[2]

    @property
    def request(self) -> str:
        return (self.folder / "request.json").read_text(encoding="utf-8")

    @property
    def life_sign(self) -> Path:
        return self.folder / "alive.lock"

    @property
    def is_cancelled(self) -> bool:
        return (self.folder / "cancel").exists()

    @property
    def is_dismissed(self) -> bool:
        return (self.folder / "dismissed").exists()

    @property
    def seconds_silent(self) -> float:
        with suppress(OSError):
            return time.time() - (self.folder / "status.json").stat().st_mtime
        return math.inf

    def status(self) -> Status:
        try:
            return self._status()
        except (OSError, ValidationError):  # Someone removed its folder, or the disk spoilt it.
            return Status(name="A job whose record is lost", state="dead")

    def _status(self) -> Status:
        status = self.read()
        if not status.is_active:
            return status
        if self.is_cancelled:
            return status.model_copy(update={"state": "cancelled"})
        is_starting = status.state == "starting" and self.seconds_silent < _SECONDS_TO_START
        if is_starting or self._is_alive():
            return status
        status = self.read()  # The worker may have finished between the two looks.
        return status.model_copy(update={"state": "dead"}) if status.is_active else status

    def snapshots(self) -> list[dict[str, Any]]:
        """All that the work has reported so far."""
        path = self.folder / "snapshots.json"
        return json.loads(path.read_bytes()) if path.exists() else []

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def dismiss(self) -> None:
        (self.folder / "dismissed").touch()

    def read(self) -> Status:
        """The worker's own last word."""
        with self._looking():
            return Status.model_validate_json((self.folder / "status.json").read_bytes())

    def write(self, status: Status) -> None:
        with self._looking(), replacing(self.folder / "status.json") as draft:
            draft.write_text(status.model_dump_json(), encoding="utf-8")

    def _looking(self) -> FileLock:
        """Windows cannot replace an open file, and no looker must pass for the worker."""
        return FileLock(self.folder.parent / "look.lock", poll_interval=0.005)

    def _is_alive(self) -> bool:
        with self._looking():
            try:
                with FileLock(self.life_sign, timeout=0):
                    return False
            except Timeout:
                return True
