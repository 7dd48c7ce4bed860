"""Whatever goes wrong, stored runs stay whole and the user is told why."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import duckdb
import pytest
import torch

import shadowprice
from shadowprice import InputError
from shadowprice.data import spilling
from shadowprice.data.io.files import draft_beside
from shadowprice.runs import folders
from shadowprice.runs.checkpoints import CheckpointFile
from shadowprice.runs.scenarios import Scenario
from shadowprice.runs.workspace import Workspace
from shadowprice.training import checkpoint
from shadowprice.uplift.core.paper_trainer import NetworkModel
from tests.helpers import TOY, TOY_PRICES, said, toy
from tests.runs.test_stored import PEOPLE, STORED

resource = pytest.importorskip("resource")


class Killed(BaseException):
    pass


def contents(folder):
    return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


@contextmanager
def disk_full_after(n_bytes):
    """The system itself refuses the writes, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("method", "stage", "after"),
    [("bi-dfcl", "Warm start", 30), ("bi-dfcl", "Bi-level", 26), ("autodebias", "Training", 20)],
)
def test_a_killed_fit_goes_on_to_the_very_same_model(tmp_path, monkeypatch, method, stage, after):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0.2)
    monkeypatch.setattr("shadowprice.training.loop._SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr("shadowprice.uplift.core.paper_trainer._STEPS", 60)
    options = {**TOY, "arm_cost": TOY_PRICES, "method": method, "epochs": 2}
    if method == "bi-dfcl":
        options["hyperparameters"] = {"warm_steps": 60}
    tables = toy(500), toy(1_280, 1)
    steps = []

    def count(progress):
        if progress.rows_per_second:
            steps.append(progress.stage)

    def kill(progress):
        count(progress)
        if steps.count(stage) == after - 1:
            monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
        if steps.count(stage) == after:
            raise Killed

    with pytest.raises(Killed):
        shadowprice.train(*tables, **options, out=tmp_path / "run", progress=kill)
    assert [x.name for x in tmp_path.iterdir()] == [".run.checkpoint"]
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 60)
    resumed = shadowprice.train(*tables, **options, out=tmp_path / "run", progress=count)
    in_two_tries = steps.count(stage)
    steps.clear()
    whole = shadowprice.train(*tables, **options, progress=count)
    assert in_two_tries == steps.count(stage)
    assert resumed.evidence.predictions.revenue.equal(whole.evidence.predictions.revenue)
    assert resumed.history.equals(whole.history)
    assert "went on from the checkpoint" in said(resumed.record.notices)
    assert [x.name for x in tmp_path.iterdir()] == ["run"]


def test_another_fits_checkpoint_or_a_cut_one_is_not_taken_up(tmp_path):
    ours, theirs = (CheckpointFile(tmp_path / "run", recipe) for recipe in ("a", "b"))
    ours.write(b"state")
    assert (ours.read(), theirs.read()) == (b"state", None)
    os.truncate(tmp_path / ".run.checkpoint", 35)
    assert ours.read() is None


def test_a_writer_killed_at_any_step_leaves_the_old_run_or_the_new(tmp_path):
    """The child process ends at its nth call to the system, without tidying up."""
    script = """if True:
        import os, sys
        from pathlib import Path
        from shadowprice.runs import folders
        source, out, calls = Path(sys.argv[1]), Path(sys.argv[2]), [int(sys.argv[3])]
        manifest, files = folders.read_manifest(source), folders.read_files(source)
        def count(event, arguments):
            if event in ("open", "os.rename", "os.mkdir", "os.rmdir", "shutil.rmtree"):
                calls[0] -= 1
            if calls[0] == 0:
                os._exit(9)
        sys.addaudithook(count)
        folders.write_folder(out, manifest, files, overwrite=True)
    """
    methods = []
    for n_calls in range(1, 60):
        run = shutil.copytree(STORED / "uplift", tmp_path / str(n_calls) / "run")
        line = [sys.executable, "-c", script, STORED / "trees", run, str(n_calls)]
        has_finished = subprocess.run(line).returncode == 0
        methods.append(shadowprice.load(run).record.settings.method)
        if has_finished:
            break
    assert has_finished and methods == sorted(methods) and {*methods} == {"bi-dfcl", "lgbm-t"}


def test_a_full_disk_is_named_and_leaves_what_was_stored(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED / "uplift", tmp_path / "run")
    run = shadowprice.load(STORED / "trees")
    people = toy(3_000)
    for suffix in ("csv", "parquet", "xlsx"):
        (tmp_path / f"plan.{suffix}").write_text("an earlier plan")
    before = contents(tmp_path)
    with disk_full_after(5_000):
        with pytest.raises(InputError, match=r"cannot be written.*Free some space"):
            run.save(folder, overwrite=True)
        for suffix in ("csv", "parquet", "xlsx"):
            with pytest.raises(InputError, match=r"cannot be written.*Free some space"):
                shadowprice.allocate(folder, people, 500, out=tmp_path / f"plan.{suffix}")
        with pytest.raises(InputError, match="Free some space"):
            shadowprice.export_run(folder, tmp_path / "run.zip")
        monkeypatch.setattr(spilling, "MEMORY_BYTES", 0)
        with pytest.raises(InputError, match="room for temporary files"):
            shadowprice.allocate(folder, people, 500)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: bytearray(2**60),
        lambda: (
            duckdb.connect(config={"memory_limit": "2MB", "temp_directory": ""})
            .sql("SELECT list(range) FROM range(10000000)")
            .fetchall()
        ),
    ],
    ids=["torch", "python", "duckdb"],
)
def test_running_out_of_memory_is_said_plainly(command, monkeypatch, exhaust):
    monkeypatch.setattr("shadowprice.data.io.reading._read_cells", lambda *source: exhaust())
    code, _, _ = command(f"predict {STORED / 'uplift'} {PEOPLE} --out scores.csv")
    assert code.startswith("Error: There is not enough memory")


def test_rules_for_more_people_than_memory_holds_are_refused_beforehand(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1_000))
    with pytest.raises(InputError, match="clusters or a slice for 40 people needs about"):
        shadowprice.allocate(STORED / "uplift", PEOPLE, 60, rules="count <= 5")


def test_only_the_drafts_of_dead_writers_are_swept(tmp_path):
    (tmp_path / "runs").mkdir()
    old, theirs = tmp_path / "runs" / f".{'a' * 32}.tmp", tmp_path / ".notes.tmp"
    with draft_beside(tmp_path / "runs" / "spring") as live:
        live.touch()
        for path in (old, live.parent, theirs):
            path.touch()
            os.utime(path, (0, 0))
        Workspace(tmp_path).sweep()
        assert [x.exists() for x in (old, live, theirs)] == [False, True, True]


def test_an_edited_run_is_refused(shop_run, tmp_path):
    manifest = shutil.copytree(shop_run, tmp_path / "copy") / "run.json"
    record = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(record, indent=4).replace("\n", "\r\n"))
    shadowprice.load(manifest.parent)
    record["blueprint"]["offers"].reverse()
    manifest.write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"damaged: run\.json"):
        shadowprice.load(manifest.parent)


@pytest.mark.parametrize("what", ["run", "scenario"])
def test_of_several_who_save_under_one_name_at_once_one_wins_and_the_rest_are_told(tmp_path, what):
    runs = [shadowprice.load(STORED / name) for name in ("uplift", "trees")] * 3
    scenario = Scenario.read_file(STORED / "scenario.json")
    start = Barrier(len(runs))

    def save(place):
        start.wait()
        if what == "run":
            runs[place].save(tmp_path / "ours")
        else:
            scenario.model_copy(update={"budget": place}).write(tmp_path / "ours.json", False)

    with ThreadPoolExecutor(len(runs)) as pool:
        errors = [x.exception() for x in [pool.submit(save, n) for n in range(len(runs))]]
    winner = errors.index(None)
    assert sum("Choose another name" in str(error) for error in errors) == len(runs) - 1
    assert len([*tmp_path.iterdir()]) == 1
    if what == "run":
        assert shadowprice.load(tmp_path / "ours").record == runs[winner].record
    else:
        assert Scenario.read_file(tmp_path / "ours.json").budget == winner


def test_a_model_that_diverged_unnoticed_is_an_error_and_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr(NetworkModel, "raw", lambda _, x: torch.full((5, 2, 3, len(x)), torch.nan))
    with pytest.raises(InputError, match="diverged"):
        options = {"arm_cost": TOY_PRICES, "method": "tsm-sl", "epochs": 1}
        shadowprice.train(toy(), **TOY, **options, out=tmp_path / "run")
    assert not [*tmp_path.iterdir()]


def test_a_run_that_arrives_while_the_folder_is_checked_is_not_taken_for_other_files(
    tmp_path, monkeypatch
):
    path, look = tmp_path / "ours", Path.iterdir
    path.mkdir()

    def arriving(folder):
        shutil.copytree(STORED / "uplift", path, dirs_exist_ok=True)
        return look(folder)

    monkeypatch.setattr(Path, "iterdir", arriving)
    with pytest.raises(InputError, match="already holds a run"):
        folders.check_destination(path, overwrite=False)
