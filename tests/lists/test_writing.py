"""Writing a list harms nothing."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import shadowprice
from shadowprice import InputError
from tests.lists.shop import ROLES, customers, with_ids, with_outcomes

resource = pytest.importorskip("resource")
PLAN = "allocate run people.csv --budget 100"


@pytest.fixture(autouse=True)
def shop(saved, tmp_path, monkeypatch):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    with_ids(customers()).to_csv(tmp_path / "people.csv", index=False)
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("verb", [PLAN, "predict run people.csv"])
@pytest.mark.parametrize("out", ["run/evidence.parquet", "experiment.csv", "link.csv"])
def test_no_run_and_no_data_of_a_run_is_written_over(command, verb, out):
    Path("link.csv").symlink_to("experiment.csv")
    before = contents()
    assert command(f"{verb} --out {out}")[0] == 2
    assert contents() == before


def test_nor_is_an_experiment_that_has_grown_since(command):
    Path("experiment.csv").write_text(Path("experiment.csv").read_text() + "0,1,EU,none,1\n")
    assert "which the run learnt from" in command(f"{PLAN} --out experiment.csv")[2]


def test_nor_is_a_suppression_file_or_a_runs_sheet_or_folder(command):
    Path("stop.csv").write_text("customer_id\nC00001\n")
    assert "is the input file" in command(f"{PLAN} --suppress stop.csv --out stop.csv")[2]
    table = with_outcomes(customers())
    table.to_excel("book.xlsx", sheet_name="Test", index=False)
    Path("parts").mkdir()
    table.to_parquet("parts/0.parquet")
    for source, out in ("book.xlsx:Test", "book.xlsx"), ("parts", "parts/list.parquet"):
        run = shadowprice.train(source, **ROLES, method="lgbm-t")
        with pytest.raises(InputError, match="which the run learnt from"):
            shadowprice.allocate(run, "people.csv", 100, out=out)
    with pytest.raises(InputError, match="part of the input folder"):
        shadowprice.train("parts", **ROLES, out="parts/run")


def test_a_tilde_is_the_home_folder(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert command(f"{PLAN} --out=~/plan.csv --report=~/plan.html")[0] == 0
    plan = shadowprice.allocate("run", "people.csv", 100)
    shadowprice.save_scenario(plan, "~/plan.json")
    plan.run.save("~/run")
    assert shadowprice.load("~/run").record == plan.run.record
    assert {x.name for x in Path("home").iterdir()} == {"plan.csv", "plan.html", "plan.json", "run"}
    assert not Path("~").exists()


@pytest.mark.parametrize(
    "outputs",
    [
        "--out list.csv --report people.csv/a.html",
        "--out people.csv/list.csv --report new/folder/a.html --save b.json",
    ],
)
def test_all_outputs_appear_or_none(command, outputs):
    Path("list.csv").write_text("last week's")
    before = contents()
    assert command(f"{PLAN} {outputs}")[0] == 2
    assert contents() == before


def test_outputs_are_put_back_if_the_last_cannot_take_its_place(command, monkeypatch):
    def replace(source, target, replace=os.replace):
        if Path(target).name == "list.csv":
            raise PermissionError(13, "It is open in a spreadsheet")
        replace(source, target)

    Path("a.html").write_text("last week's")
    before = contents()
    monkeypatch.setattr(os, "replace", replace)
    assert (
        "open in a spreadsheet"
        in command(f"{PLAN} --out list.csv --report a.html --save b.json")[2]
    )
    assert contents() == before


@pytest.mark.parametrize("name", ["list.csv", "list.parquet", "list.xlsx"])
def test_permissions_and_links_are_kept(command, name):
    Path(name).touch(0o600)
    Path(f"link to {name}").symlink_to(name)
    assert command(f"{PLAN} --out 'link to {name}'")[0] == 0
    assert Path(name).stat().st_size and Path(name).stat().st_mode & 0o777 == 0o600
    Path("run").chmod(0o700)
    shadowprice.load("run").save(Path("run"), overwrite=True)
    assert Path("run").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_command_that_is_stopped_in_mid_write_leaves_nothing(command, name):
    script = f"""if True:
        import os, signal
        from shadowprice.cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.fsync = lambda file: os.kill(os.getpid(), signal.{name})
        main()
    """
    Path("lists").mkdir()
    before = contents()
    line = [sys.executable, "-c", script, *PLAN.split(), "--out", "lists/list.csv"]
    ended = subprocess.run(line, capture_output=True, text=True)
    if name == "SIGKILL":
        assert contents() != before
        assert command("evaluate run --budget-per-head 0.1")[0] == 0
    else:
        assert ended.returncode == 128 + getattr(signal, name)
        assert ended.stderr.endswith("Stopped. Nothing was left half-written.\n")
    assert contents() == before


def test_a_full_disk_is_named_in_plain_words(command, monkeypatch):
    def write_csv(rows, path, write_csv=duckdb.DuckDBPyRelation.write_csv, **options):
        write_csv(rows, "/dev/full", **options)

    monkeypatch.setattr(duckdb.DuckDBPyRelation, "write_csv", write_csv)
    error = command(f"{PLAN} --out list.csv")[2].splitlines()[-1]
    assert "list.csv cannot be written: No space left on device. Free some space" in error
