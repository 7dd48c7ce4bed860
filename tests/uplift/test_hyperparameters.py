import json
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path

import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.options.training import TrainingSettings
from tests.helpers import TOY, TOY_PRICES, said, toy

SHORT = {"teacher_steps": 1, "teacher_least_epochs": 1, "warm_steps": 1, "warm_least_epochs": 1}


def train(hyperparameters=None, **options):
    options |= {"arm_cost": TOY_PRICES, "epochs": 1, "hyperparameters": hyperparameters}
    # Sales that are often 0 have a link of their own.
    tables = (toy(300, seed).eval("sales = sales * (z > 0)") for seed in (0, 1))
    return shadowprice.train(*tables, **TOY, **options)


@cache
def usual_scores():
    return shadowprice.predict(train(SHORT), toy(50))


def test_a_default_run_records_every_constant(shop_run):
    recorded = json.loads((shop_run / "run.json").read_text())["settings"]["hyperparameters"]
    assert recorded == json.loads(json.dumps(asdict(Hyperparameters())))


@pytest.mark.parametrize(
    "changes",
    [
        {"baseline_widths": (6,), "effect_widths": (12, 5, 3), "bridge_widths": (4, 4)},
        {"soft_steps": 0},
        {"centring": True},
        {"links": False},
        {"correction_sweeps": 0},
        {"spline_rounds": 0},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_run_of_another_shape_saves_loads_and_scores_the_same(changes, tmp_path):
    constants = Hyperparameters(**SHORT, **changes)
    scores = shadowprice.predict(train(constants, out=tmp_path / "run"), toy(50))
    loaded = shadowprice.load(tmp_path / "run")
    assert loaded.record.settings.hyperparameters == constants
    assert shadowprice.predict(loaded, toy(50)).equals(scores)
    assert not scores.equals(usual_scores())


def test_another_method_warns_and_is_not_changed():
    usual = train(method="tsm-sl")
    changed = train({"links": True, "soft_steps": 0}, method="tsm-sl")
    assert usual.record.settings.hyperparameters is None
    assert "--hyperparameter has no effect" in said(changed.record.notices)
    assert changed.history.equals(usual.history)


def test_values_may_be_text():
    given = {"effect_widths": "32, 4", "bridge_widths": 3, "links": "false", "damping": "1e-3"}
    assert TrainingSettings(hyperparameters=given).hyperparameters == Hyperparameters(
        effect_widths=(32, 4), bridge_widths=(3,), links=False, damping=0.001
    )


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("gate=1", "There is no hyperparameter 'gate'. Choose one of 'baseline_widths'"),
        ("spline_share=2", "'spline_share' cannot be '2'. Give a share from 0 to 1."),
        ("damping=inf", "'damping' cannot be 'inf'. Give a number above 0."),
        ("warm_steps=1.5", "Give a whole number, 1 or more."),
        ("links=perhaps", "Give true or false."),
        ("effect_widths=8,0", "Give values parted by commas, each a whole number, 1 or more."),
    ],
)
def test_a_bad_name_or_value_is_explained(command, pair, message):
    roles = "--treatment offer --control none --revenue sales --cost paid"
    code, _, error = command(f"train --rct absent.csv {roles} --out run --hyperparameter {pair}")
    assert code == 2
    assert message in error


@pytest.mark.parametrize(
    "given", [Hyperparameters(damping=0), {"effect_widths": ()}, "damping=1", {1: 2}]
)
def test_bad_values_from_python_are_refused_too(given):
    with pytest.raises(InputError, match="hyperparameter"):
        TrainingSettings(hyperparameters=given)


def test_the_manual_lists_every_constant():
    manual = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")
    assert [x.name for x in fields(Hyperparameters) if f"`{x.name}`" not in manual] == []
