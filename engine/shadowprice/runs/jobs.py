"""Background jobs. Each is a process with a folder, so it outlives any page or server.

The worker holds the folder's lock for as long as it lives. That is how a dead job is recognised.
"""

import json
import subprocess
import sys
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from shadowprice.data.writing import replacing
from shadowprice.errors import InputError
from shadowprice.training.progress import Progress, Reporter

Kind = Literal["training", "comparison", "conversion", "evaluation", "bidding", "simulation"]

_SECONDS_TO_START = 120


class Status(BaseModel):
    name: str
    state: Literal["starting", "running", "done", "failed", "cancelled", "dead"] = "starting"
    progress: Progress = Progress("Starting")
    message: str = ""

    @property
    def is_active(self) -> bool:
        return self.state in ("starting", "running")


class _Cancelled(Exception):
    pass


@dataclass(frozen=True)
class Job:
    folder: Path

    @classmethod
    def start(cls, jobs: Path, kind: Kind, name: str, worker: str, request: str) -> "Job":
        """Run the module `worker` on a new job folder that holds `request`."""
        job = cls(jobs / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}-{kind}")
        with replacing(job.folder / "request.json") as draft:
            draft.write_text(request, encoding="utf-8")
        job._write(Status(name=name))
        with (job.folder / "output.log").open("wb") as output:
            subprocess.Popen(
                [sys.executable, "-P", "-m", worker, str(job.folder.resolve())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return job

    @classmethod
    def all(cls, jobs: Path, kind: Kind) -> list["Job"]:
        """The newest first."""
        return [
            cls(path.parent) for path in sorted(jobs.glob(f"*-{kind}/status.json"), reverse=True)
        ]

    @property
    def request(self) -> str:
        return (self.folder / "request.json").read_text(encoding="utf-8")

    def status(self) -> Status:
        status = self._read()
        if status.state == "starting":
            waited = time.time() - (self.folder / "status.json").stat().st_mtime
            is_dead = waited > _SECONDS_TO_START
        else:
            # Read again, since the worker may have finished between the two looks.
            is_dead = status.is_active and not self._is_locked() and self._read().is_active
        if status.is_active and (self.folder / "cancel").exists():
            return status.model_copy(update={"state": "cancelled"})
        return status.model_copy(update={"state": "dead"}) if is_dead else status

    def snapshots(self) -> list[dict[str, Any]]:
        """All that the work has reported so far."""
        path = self.folder / "snapshots.json"
        return json.loads(path.read_bytes()) if path.exists() else []

    def cancel(self) -> None:
        (self.folder / "cancel").touch()

    def perform(self, work: Callable[[Reporter], object]) -> None:
        """The worker's side. Jobs take turns, so that together they cannot exhaust memory."""
        name, snapshots = self._read().name, []

        def report(progress: Progress) -> None:
            if (self.folder / "cancel").exists():
                raise _Cancelled
            if progress.snapshot:
                snapshots.append(progress.snapshot)
                with replacing(self.folder / "snapshots.json") as draft:
                    draft.write_text(json.dumps(snapshots), encoding="utf-8")
                return
            self._write(Status(name=name, state="running", progress=progress))

        with FileLock(self.folder / "alive.lock"):
            try:
                report(Progress("Waiting for its turn"))
                with FileLock(self.folder.parent / "turn.lock"):
                    work(report)
                self._write(Status(name=name, state="done"))
            except _Cancelled:
                self._write(Status(name=name, state="cancelled"))
            except InputError as error:
                self._write(Status(name=name, state="failed", message=str(error)))
            except Exception:
                traceback.print_exc()
                message = (
                    f"Something unexpected went wrong. See jobs/{self.folder.name}/output.log."
                )
                self._write(Status(name=name, state="failed", message=message))

    def _read(self) -> Status:
        return Status.model_validate_json((self.folder / "status.json").read_bytes())

    def _write(self, status: Status) -> None:
        with replacing(self.folder / "status.json") as draft:
            draft.write_text(status.model_dump_json(), encoding="utf-8")

    def _is_locked(self) -> bool:
        try:
            with FileLock(self.folder / "alive.lock", timeout=0):
                return False
        except Timeout:
            return True
