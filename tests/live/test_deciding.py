"""The budget and the rules hold under simulated traffic, and the ledger feeds the next round."""

import shlex

import numpy as np
import pandas as pd
import pytest

import shadowprice
from benchmarks import traffic
from shadowprice import InputError
from shadowprice.allocation.constraints.frozen import FrozenRule
from shadowprice.data.io.ledger import Ledger
from shadowprice.live.decider import Decider, Outcome, Visit, standing
from tests.helpers import is_near
from tests.live.conftest import visitors


@pytest.fixture(scope="module")
def policy(sliced):
    return traffic.changed(sliced, explore=0)


def decider_for(policy, path="ledger.db"):
    return Decider(Ledger(path, may_create=True), policy)


def decide(decider, people):
    [answers] = decider.decide([[*map(Visit, people["id"], people.to_dict("records"))]])
    return pd.DataFrame(answers)


@pytest.mark.parametrize(
    ("n_later", "shift", "is_timed"),
    [(4_000, 0, True), (1_000, 0, True), (2_000, 1, True), (2_000, -0.7, True), (4_000, 1, False)],
)
def test_the_budget_lasts_and_earns_nearly_all_of_an_oracles(
    policy, tmp_path, n_later, shift, is_timed
):
    n_before, later = 2_000 * is_timed, visitors(n_later, 3)
    people = pd.concat([visitors(seed=2)[:n_before], later.assign(x=later["x"] + shift)])
    times = np.r_[np.arange(n_before) / 4_000, 0.5 + np.arange(n_later) / n_later / 2]
    policy = traffic.lasting(policy, 1) if is_timed else policy
    given, spent = traffic.play(policy, people, times, tmp_path / "ledger")
    assert 0.97 <= spent == given["expected_cost"].sum() / 6_000 <= 1
    assert given["uplift"].sum() > 0.97 * traffic.oracle(policy, people, n_before, is_timed / 2)


def test_a_crowd_does_not_empty_the_budget_and_the_end_is_the_end(policy, tmp_path):
    times = np.r_[np.linspace(0, 0.05, 3_900), np.full(100, 1.01)]
    given, spent = traffic.play(traffic.lasting(policy, 1), visitors(), times, tmp_path / "ledger")
    assert spent < 0.25
    assert {*given["treatment"][-100:]} == {"none"}


def test_caps_are_kept_and_floors_met_among_other_people(folder, tmp_path):
    rules = [
        "count of big <= 300",
        "share of small <= 30% where city = Ulm",
        "count >= 700 where x < 0",
    ]
    policy = shadowprice.policy(folder / "run", visitors(1_000), 6_000, expect=4_000, rules=rules)
    people = visitors(seed=2).assign(x=lambda x: x["x"] + 0.4)
    given, spent = traffic.play(policy, people, None, tmp_path / "ledger")
    assert 0.97 <= spent <= 1
    assert (given["treatment"] == "big").sum() <= 300
    assert (given["treatment"][people["city"] == "Ulm"] == "small").mean() <= 0.3
    assert (given["treatment"][people["x"] < 0] != "none").sum() >= 0.97 * 700


def test_uncertain_costs_are_reserved_and_then_settled(policy, tmp_path):
    offers = [type(x)(x.label, x.treatment, x.label == "none") for x in policy.record.offers]
    decider = decider_for(traffic.changed(policy, offers=offers, reserve=1.2), tmp_path / "ledger")
    people, paid, waiting = visitors(seed=2), 0, []
    for start in range(0, 4_000, 40):
        given = decide(decider, people[start : start + 40])
        if not start:
            assert standing(decider.ledger)[0].spent == pytest.approx(
                1.2 * given["expected_cost"].sum()
            )
        waiting.append([Outcome(x.id, 0, 1.5 * x.expected_cost) for x in given.itertuples()])
        paid += 1.5 * given["expected_cost"].sum()
        decider.settle(waiting[-10:-9] * 2)
    decider.settle(waiting)
    account, _ = standing(decider.ledger)
    assert (account.spent, account.reserved) == pytest.approx((paid, 0))
    assert 0.97 <= paid / 6_000 <= 1.005


def test_a_budget_holds_when_those_who_redeem_are_reported_last(policy, tmp_path):
    offers = [type(x)(x.label, x.treatment, x.label == "none") for x in policy.record.offers]
    decider, people = (
        decider_for(traffic.changed(policy, offers=offers), tmp_path / "l"),
        visitors(),
    )
    expected = 0
    for start in range(0, 4_000, 50):
        given = decide(decider, people[start : start + 50])
        decider.settle([[Outcome(id, 0, 0) for id in given["id"] if id % 5 > 1]])
        expected += given["expected_cost"].sum()
    assert 0.97 <= expected / 6_000 <= 1.02


def test_a_new_cap_counts_what_was_given_before(policy, tmp_path):
    decider, people = decider_for(policy, tmp_path / "ledger"), visitors(seed=2)
    n_before = (decide(decider, people[:2_000])["treatment"] != "none").sum()
    cap = FrozenRule("cap", (), (1, 2), n_before + 10, (0, 1, 1), (0, 0, 0))
    decider.take_over(traffic.changed(policy, rules=[cap]))
    assert 8 <= (decide(decider, people[2_000:])["treatment"] != "none").sum() <= 10


def test_the_ledger_feeds_results_training_and_ope(folder, sliced, command, result):
    decider, people = decider_for(sliced), visitors(seed=2)
    given, rng = decide(decider, people), np.random.default_rng(0)
    gain = given["treatment"].map({"none": 0, "small": 1, "big": 1.5}) * (2 + 2 * people["x"])
    sales = 10 + people["z"] + gain + rng.normal(0, 2, 4_000)
    outcomes = [*map(Outcome, people["id"], sales, [None] * 4_000)]
    decider.settle([[x for x in outcomes if x.revenue > 14]])
    with pytest.raises(InputError, match="lack an outcome"):
        shadowprice.results(folder / "run", "ledger.db")
    decider.settle([outcomes[:3_500]])
    found = shadowprice.results(folder / "run", "ledger.db")
    n_kept = len(found.table)
    assert 3_500 <= n_kept < 3_520
    assert is_near(found.realised["extra_revenue"], gain[:n_kept].sum())
    assert found.realised["spend"].estimate == pytest.approx(
        given["expected_cost"][:n_kept].sum(), 0.01
    )

    roles = "--treatment offer --control none --revenue sales --arm-cost small=2 --arm-cost big=5"
    trained = result(f"train --rct ledger.db {roles} --source row_source --epochs 1 --out next")
    assert trained["features"] == ["city", "x", "z"]
    assert shadowprice.load("next").record.experiment.rows == pytest.approx(700, abs=80)
    told = result(f"results {folder / 'run'} ledger.db --out round.csv")["next_command"]
    assert "round.csv" in shlex.split(told)

    judged = shadowprice.ope("ledger.db", candidates=["none", str(folder / "sliced.policy")])
    assert is_near(judged.candidates[0].gain, -gain.mean())
