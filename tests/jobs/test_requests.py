"""A job that was stopped under an earlier release can be resumed."""

from pathlib import Path

import pytest

import shadowprice
from shadowprice.jobs.requests import VERBS, arguments_of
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
