"""A job keeps its files, and one that was stopped under an earlier release can be resumed."""

import json
from pathlib import Path

import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.jobs.inputs import found_again, pinned
from shadowprice.jobs.requests import VERBS, arguments_of
from shadowprice.runs.workspace import Workspace
from tests.helpers import TOY_PRICES, toy

STORED = Path(__file__).parents[1] / "format_1" / "jobs"


@pytest.fixture
def perform(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy(600).to_csv("rct.csv", index=False)

    def perform(kind):
        request = (STORED / f"{kind}.json").read_text()
        return getattr(shadowprice, VERBS[kind])(**arguments_of(request))

    return perform


def test_a_stored_training_request(perform):
    perform("training")
    record = shadowprice.load("runs/old").record
    assert (record.settings.epochs, record.settings.train_budget) == (1, (0.2, 0.5))
    assert (record.roles.arm_cost, len(record.roles.arm_share)) == (TOY_PRICES, 3)


def test_a_stored_comparison_request(perform):
    found = perform("comparison")
    assert (found.seeds, found.league.reference, found.league.budgets) == (1, "tsm-sl", [1.5])
    assert {*found.training_seconds} == {"tsm-sl", "tsm-sl epochs=2"}
    assert Path("comparisons/old/comparison.json").exists()


def test_a_stored_request_for_another_verb(perform):
    perform("simulation")
    assert shadowprice.load("runs/old").record.n_users == 50


def test_a_waiting_job_keeps_the_file_that_was_chosen(tmp_path):
    workspace = Workspace(tmp_path)
    name = workspace.add_file("test.csv", b"a\n1\n")
    arguments = {"rct": [str(workspace.files()[name])]}
    request = pinned(json.dumps({"arguments": arguments}))
    workspace.add_file("test.csv", b"a\n2\n")
    [kept] = map(Path, found_again(arguments, request)["rct"])
    assert kept.read_bytes() == b"a\n1\n"
    kept.unlink()
    with pytest.raises(InputError, match="deleted or changed while the job waited"):
        found_again(arguments, request)
