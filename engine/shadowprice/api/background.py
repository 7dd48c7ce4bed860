"""Long work in background jobs."""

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
from shadowprice.runs.workspace import Workspace, first_free
from shadowprice.training.progress import Reporter
from shadowprice.uplift.registry import resolve
from shadowprice.uplift.settings import Settings

MAX_JOBS = 20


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
    return _start(workspace, kind, name, request.model_dump_json())


def start_training(workspace: Workspace, name: str, setup: Setup, settings: Settings) -> Job:
    resolve(settings, setup.has_log)
    request = _Training(setup=setup, settings=settings, out=workspace.run_path(name))
    return _start(workspace, "training", name, request.model_dump_json())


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
    return _start(workspace, "comparison", name, request.model_dump_json())


def start_again(workspace: Workspace, job: Job) -> Job:
    """Training goes on from its last checkpoint, and a comparison from its finished fits."""
    try:
        name, request = job.read().name, job.request
    except (OSError, ValueError) as error:
        raise InputError("This job's record is lost. Dismiss it, and start it afresh.") from error
    return _start(workspace, job.kind, name, request)


def free_name(workspace: Workspace, kind: Kind, stem: str, first: int = 1) -> str:
    return first_free(stem, _taken_names(workspace, kind), first)


def perform(request: str, report: Reporter) -> None:
    """What a job's worker calls."""
    requests: TypeAdapter[_Request] = TypeAdapter(_Request)
    requests.validate_json(request).perform(report)


def _taken_names(workspace: Workspace, kind: Kind) -> set[str]:
    """In lower case, since some file systems know no other."""
    is_comparison = kind == "comparison"
    jobs = (x for x in Job.all(workspace.jobs) if (x.kind == "comparison") == is_comparison)
    active = [status.name for status in map(Job.status, jobs) if status.is_active]
    return {name.casefold() for name in (*active, *([] if is_comparison else workspace.runs(None)))}


def _start(workspace: Workspace, kind: Kind, name: str, request: str) -> Job:
    with FileLock(workspace.jobs / "start.lock"):
        if name.casefold() in _taken_names(workspace, kind):
            raise NameTaken(f"The name '{name}' is in use. Choose another.")
        if sum(job.status().is_active for job in Job.all(workspace.jobs)) >= MAX_JOBS:
            raise InputError(
                f"{MAX_JOBS} jobs are waiting already. Cancel one, or try again later."
            )
        workspace.sweep()
        return Job.start(workspace.jobs, kind, name, __name__, request)
