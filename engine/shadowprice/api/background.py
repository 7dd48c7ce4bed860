"""Long work in background jobs. Run as a module, this file is a job's worker."""

import sys
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter

import shadowprice
from shadowprice.api.comparing import Contest, run_contest
from shadowprice.api.training import train_run
from shadowprice.data.roles import Roles
from shadowprice.errors import InputError
from shadowprice.runs.jobs import Job, Kind
from shadowprice.runs.records import COMMANDS
from shadowprice.runs.workspace import Workspace
from shadowprice.training.progress import Reporter
from shadowprice.uplift.registry import resolve
from shadowprice.uplift.settings import Settings


class NameTaken(InputError):
    """A run or an active job already has this name."""


class Setup(BaseModel, frozen=True):
    """The files to learn from, and what their columns mean."""

    experiment: Path
    log: Path | None
    roles: Roles

    @property
    def has_log(self) -> bool:
        return bool(self.log or self.roles.source)


class _Training(BaseModel):
    setup: Setup
    settings: Settings
    out: Path

    def perform(self, report: Reporter) -> None:
        setup = self.setup
        train_run(
            setup.experiment, setup.log, setup.roles, self.settings, self.out, progress=report
        )


class _Comparing(BaseModel):
    setup: Setup
    contest: Contest
    own: dict[str, Path]
    out: Path

    def perform(self, report: Reporter) -> None:
        setup = self.setup
        run_contest(
            setup.experiment,
            setup.log,
            setup.roles,
            self.contest,
            self.own,
            self.out,
            progress=report,
        )


class _Verb(BaseModel):
    kind: Kind
    arguments: dict[str, Any]

    def perform(self, report: Reporter) -> None:
        verb = getattr(shadowprice, COMMANDS[self.kind].replace(" ", "_"))
        verb(**self.arguments, progress=report)


_Request = _Training | _Comparing | _Verb


def start_run(workspace: Workspace, kind: Kind, name: str, arguments: dict[str, Any]) -> Job:
    """Call the verb that makes this kind of run."""
    request = _Verb(kind=kind, arguments={**arguments, "out": workspace.run_path(name)})
    return _start(workspace, kind, name, request)


def start_training(workspace: Workspace, name: str, setup: Setup, settings: Settings) -> Job:
    resolve(settings, setup.has_log)
    request = _Training(setup=setup, settings=settings, out=workspace.run_path(name))
    return _start(workspace, "training", name, request)


def start_comparison(
    workspace: Workspace,
    name: str,
    setup: Setup,
    contest: Contest,
    own: dict[str, Path] | None = None,
) -> Job:
    """Under an earlier comparison's name, only the missing fits are made."""
    contest.resolved(setup.has_log)
    request = _Comparing(
        setup=setup, contest=contest, own=own or {}, out=workspace.comparison_path(name)
    )
    return _start(workspace, "comparison", name, request)


def taken_names(workspace: Workspace, kind: Kind) -> set[str]:
    statuses = (job.status() for job in Job.all(workspace.jobs, kind))
    active = {status.name for status in statuses if status.is_active}
    return active if kind == "comparison" else active | set(workspace.runs(None))


def _start(workspace: Workspace, kind: Kind, name: str, request: BaseModel) -> Job:
    with FileLock(workspace.jobs / "start.lock"):
        if name in taken_names(workspace, kind):
            raise NameTaken(f"The name '{name}' is in use. Choose another.")
        return Job.start(workspace.jobs, kind, name, __name__, request.model_dump_json())


if __name__ == "__main__":
    job = Job(Path(sys.argv[1]))
    requests: TypeAdapter[_Request] = TypeAdapter(_Request)
    job.perform(requests.validate_json(job.request).perform)
