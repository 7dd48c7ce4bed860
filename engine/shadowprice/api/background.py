"""Train in a background job. Run as a module, this file is the job's worker."""

import sys
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from shadowprice.api.training import train_run
from shadowprice.data.roles import Roles
from shadowprice.errors import InputError
from shadowprice.runs.jobs import Job
from shadowprice.runs.workspace import Workspace
from shadowprice.uplift.methods import check_settings
from shadowprice.uplift.settings import Settings


class NameTaken(InputError):
    """A run or an active job already has this name."""


class Request(BaseModel):
    rct: Path
    obs: Path | None
    roles: Roles
    settings: Settings
    out: Path


def start_training(
    workspace: Workspace, name: str, rct: Path, obs: Path | None, roles: Roles, settings: Settings
) -> Job:
    check_settings(settings)
    out = workspace.run_path(name)
    request = Request(rct=rct, obs=obs, roles=roles, settings=settings, out=out)
    with FileLock(workspace.jobs / "start.lock"):
        if name in taken_names(workspace):
            raise NameTaken(f"There is already a run named '{name}'. Choose another name.")
        return Job.start(workspace.jobs, name, __name__, request.model_dump_json())


def taken_names(workspace: Workspace) -> set[str]:
    statuses = (job.status() for job in Job.all(workspace.jobs))
    return {*(status.name for status in statuses if status.is_active), *workspace.runs()}


def _work(job: Job) -> None:
    asked = Request.model_validate_json(job.request)
    job.perform(
        lambda report: train_run(
            asked.rct, asked.obs, asked.roles, asked.settings, asked.out, progress=report
        )
    )


if __name__ == "__main__":
    _work(Job(Path(sys.argv[1])))
