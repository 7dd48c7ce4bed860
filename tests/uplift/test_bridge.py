"""The Bridge finds for whom a log misleads. No test here sets a gate to read it back."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import shadowprice
from benchmarks.contest import run_regret, tables
from benchmarks.worlds import ROLES
from shadowprice import InputError
from shadowprice.options.hyperparameters import Hyperparameters
from shadowprice.planning.bridge import bridge_findings
from shadowprice.reports.bridge import whom_sentence
from tests.helpers import TOY, TOY_PRICES, toy

MISLED = {
    "number": lambda x: x.z > 0,
    "category": lambda x: x.city != "Bonn",
    "a few": lambda x: x.z > 0.8,
    "everyone": lambda x: x.z < 9,
    "nobody": lambda x: x.z > 9,
}


@cache
def trained(whom, **options):
    log = toy(10_000, seed=1)
    log = log.where(~MISLED[whom](log), toy(10_000, seed=1, gain=lambda x: 2 - 2 * x))
    return shadowprice.train(toy(2_000), log, **TOY, arm_cost=TOY_PRICES, **options)


def findings(run):
    return bridge_findings(run, run.gates)


@pytest.mark.parametrize("whom, named", [("number", "z > "), ("category", "city is not Bonn")])
def test_the_gates_find_and_name_the_people_for_whom_the_log_misleads(whom, named):
    run, people = trained(whom), toy(seed=2)
    assert roc_auc_score(MISLED[whom](people), run.gate_table(people)["gate"]) > 0.95
    assert findings(run).verdict == "healthy"
    assert f"those with {named}" in whom_sentence(findings(run))


def test_the_bridge_beats_shut_gates_and_no_log_where_the_log_misleads():
    experiment, log, audience = tables("misleading", 2, 0.4)
    bridged, shut, alone = (
        shadowprice.train(experiment, obs, **ROLES.keywords(), gate=gate)
        for obs, gate in ((log, None), (log, 0), (None, None))
    )
    others = [run_regret(run, audience) for run in (shut, alone)]
    assert run_regret(bridged, audience) < 0.95 * min(others)
    assert (shut.gate_table(audience.table)["gate"] == 0).all()


@pytest.mark.parametrize(
    ("verdict", "whom", "options"),
    [
        ("collapsed-to-target", "nobody", {}),
        ("collapsed-to-teacher", "everyone", {}),
        ("unproven", "everyone", {"method": "bi-dfcl-ppl", "epochs": 1}),
        ("never-moved", "nobody", {"method": "bi-dfcl-ppl", "epochs": 1, "inner_steps": 99}),
    ],
)
def test_other_verdicts_are_earned(verdict, whom, options):
    assert findings(trained(whom, **options)).verdict == verdict


def test_gates_are_harmful_if_their_plan_measures_worse():
    """The gates are learnt, but the Target's fresh start is spoilt, and nothing makes up for it."""
    spoilt = Hyperparameters(
        gated_learning_rate=1e-9,
        bilevel_learning_rate=1e-9,
        spline_rounds=0,
        teacher_trust=0,
        trust_spread=1e-4,
        propensity_spread=1e-6,
        correction_sweeps=0,
    )
    assert findings(trained("a few", hyperparameters=spoilt)).verdict == "harmful"


def test_the_gate_table_keeps_ids_and_index_and_survives_saving(tmp_path):
    people = toy(9, seed=3).assign(customer_id=list("abcdefghi")).set_axis(range(10, 19))
    trained("number").save(tmp_path / "run")
    table = shadowprice.load(tmp_path / "run").gate_table(people)
    assert table.equals(trained("number").gate_table(people))
    assert table.columns.tolist() == ["customer_id", "gate"]
    assert table["customer_id"].equals(people["customer_id"])
    with pytest.raises(InputError, match="no log"):
        shadowprice.train(toy(300), **TOY).gate_table(people)


def test_a_log_that_is_rejected_leaves_the_plan_as_it_would_be_without():
    def gain(x):
        return 2 + np.sin(2 * x)

    log = toy(10_000, seed=1, gain=lambda x: gain(x) - 4 * x)
    runs = (shadowprice.train(toy(800, gain=gain), x, **TOY) for x in (log, None))
    scores = [shadowprice.predict(run, toy(seed=2)) for run in runs]
    with_log, without = (
        np.var(x.eval("revenue_big - revenue_none") - 1.5 * gain(toy(seed=2).x)) for x in scores
    )
    assert with_log < 1.2 * without
