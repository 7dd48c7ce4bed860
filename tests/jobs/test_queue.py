import time

import psutil
import pytest

from shadowprice import InputError
from shadowprice.jobs.job import Job
from shadowprice.jobs.processes import keep_a_spare
from shadowprice.jobs.queue import start_again, start_job
from shadowprice.options.training import TrainOptions
from shadowprice.runs.workspace import Workspace
from tests.helpers import TOY, TOY_PRICES, toy


def start(tmp_path, epochs, revenue="sales", name="job"):
    workspace = Workspace(tmp_path)
    toy().to_csv(tmp_path / f"{name}.csv", index=False)
    roles = TOY | {"revenue": revenue, "arm_cost": TOY_PRICES}
    options = TrainOptions(rct=tmp_path / f"{name}.csv", **roles, epochs=epochs)
    return workspace, start_job(workspace, "training", name, options)


def wait_for(job, is_reached):
    deadline = time.monotonic() + 90
    while not is_reached(status := job.status()):
        assert time.monotonic() < deadline, status
        time.sleep(0.1)
    return status


def has_ended(status):
    return not status.is_active


def worker_of(job):
    processes = psutil.process_iter(["cmdline"])
    return next((x for x in processes if str(job.folder) in (x.info["cmdline"] or ())), None)


def test_a_failed_job_says_why_and_a_spoilt_record_stops_no_other(tmp_path):
    (spoilt := tmp_path / "jobs" / "1-abc-training").mkdir(parents=True)
    (spoilt / "status.json").touch()
    assert Job(spoilt).status().state == "dead"
    workspace, job = start(tmp_path, 1, revenue="turnover")
    assert "no column 'turnover'" in wait_for(job, has_ended).message
    assert workspace.runs() == {}


def test_jobs_queue_in_little_memory_and_none_is_lost_when_another_is_stopped(tmp_path):
    jobs = [
        start(tmp_path, epochs, name=name)[1]
        for name, epochs in (("a", 9_999), ("b", 1), ("c", 1), ("d", 1))
    ]
    workspace, (running, cancelled, killed, last) = Workspace(tmp_path), jobs
    wait_for(running, lambda status: status.progress.rows_per_second)
    for job in jobs[1:]:
        wait_for(job, lambda status: status.progress.stage == "Waiting for its turn")
        assert worker_of(job).memory_info().rss < 10**8
    cancelled.cancel()
    assert wait_for(cancelled, lambda status: not worker_of(cancelled)).state == "cancelled"
    for job in (killed, running):
        worker_of(job).kill()
        assert wait_for(job, has_ended).state == "dead"
    again = start_again(workspace, killed)
    assert [wait_for(job, has_ended).state for job in (last, again)] == ["done", "done"]
    assert [*workspace.runs()] == ["c", "d"]
    assert Job.all(workspace.jobs, "training") == [again, *jobs[::-1]]


def test_a_cancelled_fit_ends_its_process_and_leaves_no_run(tmp_path):
    workspace, job = start(tmp_path, 9_999)
    wait_for(job, lambda status: status.progress.rows_per_second)
    with pytest.raises(InputError, match="is in use"):
        start(tmp_path, 1, name="JOB")
    job.cancel()
    assert wait_for(job, lambda status: not worker_of(job)).state == "cancelled"
    assert workspace.runs() == {}


def test_a_spare_worker_takes_the_next_job_and_a_killed_one_loses_none(tmp_path):
    for name in ("taken", "killed"):
        earlier = psutil.Process().children()
        keep_a_spare()
        keep_a_spare()
        (spare,) = {*psutil.Process().children()} - {*earlier}
        if name == "killed":
            spare.kill()
            spare.wait()
        workspace, job = start(tmp_path, 1, name=name)
        assert len({*psutil.Process().children()} - {*earlier, spare}) == (name == "killed")
        assert wait_for(job, has_ended).state == "done"
    assert sorted(workspace.runs()) == ["killed", "taken"]
