"""Start background jobs, each under a name of its own."""

from filelock import FileLock

from shadowprice.errors import InputError
from shadowprice.jobs.inputs import pinned
from shadowprice.jobs.job import Job
from shadowprice.jobs.processes import keep_a_spare
from shadowprice.jobs.requests import COMPARISON, request_of
from shadowprice.options.comparison import CompareOptions
from shadowprice.options.model import Options
from shadowprice.options.training import TrainingSettings, TrainOptions
from shadowprice.planning.comparison import resolve_entries
from shadowprice.runs.workspace import Workspace, first_free
from shadowprice.uplift.registry import resolve

MAX_JOBS = 20
_QUIET_SECONDS = 5


class NameTaken(InputError):
    """A run or an active job already has this name."""


def start_job(workspace: Workspace, kind: str, name: str, options: Options) -> Job:
    """Queue the verb of this kind of job. What could never run is refused at once.

    Under an earlier comparison's name, only the missing fits are made.
    """
    if isinstance(options, TrainOptions):
        resolve(TrainingSettings.among(options), options.has_log)
    if isinstance(options, CompareOptions):
        resolve_entries(options)
    out = workspace.comparison_path(name) if kind == COMPARISON else workspace.run_path(name)
    return _start(workspace, kind, name, pinned(request_of(options.replace(out=out))))


def start_again(workspace: Workspace, job: Job) -> Job:
    """Training goes on from its last checkpoint, and a comparison from its finished fits."""
    try:
        name, request = job.read().name, job.request
    except (OSError, ValueError) as error:
        raise InputError("This job's record is lost. Dismiss it, and start it afresh.") from error
    return _start(workspace, job.kind, name, request)


def expect_a_job(workspace: Workspace) -> None:
    """Get a worker ready, unless that would slow a job, or the drawing of its result."""
    if all(
        job.seconds_silent > _QUIET_SECONDS and not job.status().is_active
        for job in Job.all(workspace.jobs)[:MAX_JOBS]
    ):
        keep_a_spare()


def free_name(workspace: Workspace, kind: str, stem: str, first: int = 1) -> str:
    saved = workspace.comparisons() if kind == COMPARISON else ()
    return first_free(stem, [*_taken_names(workspace, kind), *saved], first)


def _taken_names(workspace: Workspace, kind: str) -> set[str]:
    """In lower case, since some file systems know no other."""
    is_comparison = kind == COMPARISON
    jobs = (x for x in Job.all(workspace.jobs) if (x.kind == COMPARISON) == is_comparison)
    active = [status.name for status in map(Job.status, jobs) if status.is_active]
    return {name.casefold() for name in (*active, *([] if is_comparison else workspace.runs(None)))}


def _start(workspace: Workspace, kind: str, name: str, request: str) -> Job:
    with FileLock(workspace.jobs / "start.lock"):
        if name.casefold() in _taken_names(workspace, kind):
            raise NameTaken(f"The name '{name}' is in use. Choose another.")
        if sum(job.status().is_active for job in Job.all(workspace.jobs)) >= MAX_JOBS:
            raise InputError(
                f"{MAX_JOBS} jobs are waiting already. Cancel one, or try again later."
            )
        workspace.sweep()
        return Job.start(workspace.jobs, kind, name, request)
