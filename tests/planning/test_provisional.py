"""A log alone gives a plan, with no claim that it works, and the way to find out."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.special import expit

import shadowprice
from shadowprice import InputError
from shadowprice.allocation.evaluation.confounding import Unseen

ROLES = {"treatment": "offer", "control": "none", "revenue": "sales", "arm_cost": {"mail": 0.5}}


def logged(n=8_000, seed=0, effect=1.0, hidden=1.0):
    """Those who buy more got the offer more. A `hidden` trait multiplies its odds that much."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    trait = rng.choice([-1, 1], n)
    is_given = rng.random(n) < expit(z + np.log(hidden) * trait)
    sales = 10 + 2 * z + trait + is_given * effect * (1 + x) + rng.normal(size=n)
    offer = np.where(is_given, "mail", "none")
    return pd.DataFrame(
        {"id": rng.permutation(n) + seed * n, "x": x, "z": z, "offer": offer, "sales": sales}
    )


@pytest.fixture(scope="module")
def run():
    return shadowprice.train(obs=logged(), **ROLES)


def test_it_allows_for_the_features_and_claims_no_interval(run):
    people = logged(seed=1)
    plan = shadowprice.allocate(run, people[["id", "x", "z"]], 1_500, value=1)
    truth = (1 + people["x"])[plan.table["treatment"] == "mail"].sum()
    assert plan.extra_revenue.estimate == pytest.approx(truth, rel=0.15)
    assert truth > 0.95 * (1 + people["x"]).nlargest(3_000).sum()
    assert plan.extra_revenue.low is plan.profit.low is plan.gain_over_untargeted.low is None
    assert (plan.verdict, plan.recommendation) == ("no-evidence", "test-first")
    assert plan.budget_curve()["low"].isna().all()
    assert "provisional" in shadowprice.report(plan)
    assert shadowprice.allocate(run, people, most_profit=True, value=1).mix["mail"] == 0
    with pytest.raises(InputError, match="provisional"):
        shadowprice.evaluate(run, 0.2)


def test_an_effect_that_is_all_confounding_is_undone_by_no_more_than_there_was(run):
    people = logged(seed=1)
    fooled = shadowprice.train(obs=logged(effect=0, hidden=2), **ROLES)
    false, true = (shadowprice.allocate(x, people, 1_500).sensitivity for x in (fooled, run))
    assert 1.3 < false.strength <= 2.1 < true.strength
    assert shadowprice.allocate(run, people, 1_500, value=0.5).sensitivity.strength < true.strength


def test_the_worst_case_is_that_of_a_linear_program():
    rng = np.random.default_rng(0)
    residual, odds = rng.exponential(size=60), rng.uniform(0.2, 3, 60)
    weight = odds / odds.sum()
    lowest = linprog(weight * residual, A_eq=[weight], b_eq=[1], bounds=(1 / 2.5, 2.5)).fun
    expected = 0.4 * (weight @ residual - lowest)
    assert Unseen.of(residual, odds, 0.4).shortfall(2.5) == pytest.approx(expected)


def test_a_rule_leaves_nothing_to_learn_from():
    rows = logged(3_000)
    rows["offer"] = np.where(rows["z"] > 0, "mail", "none")
    plan = shadowprice.allocate(shadowprice.train(obs=rows, **ROLES, method="lgbm-t"), rows, 500)
    assert "little overlap" in " ".join(x.text for x in plan.notices)


def test_from_a_file_that_was_not_random_to_a_tested_run(command, result):
    logged().to_csv("log.csv", index=False)
    people = logged(20_000, 1)[["id", "x", "z"]]
    people.to_csv("people.csv", index=False)
    roles = "--treatment offer --control none --revenue sales --arm-cost mail=0.5 --method lgbm-t"
    code, _, error = command(f"train --rct log.csv {roles} --out first")
    assert code == 2
    assert "--obs in place of --rct" in error
    assert result(f"train --obs log.csv {roles} --out first")["provisional"]
    plan = result("allocate first people.csv --budget 3000 --out list.csv")
    share = max(plan["sensitivity"]["slice_share"], 0.1)
    result(f"allocate first people.csv --budget 3000 --explore {share} --out list.csv")
    is_given = pd.read_csv("list.csv")["treatment"] == "mail"
    noise = np.random.default_rng(1).normal(0, 1.4, len(people))
    sales = 10 + 2 * people["z"] + is_given * (1 + people["x"]) + noise
    people[["id"]].assign(sales=sales).to_csv("outcomes.csv", index=False)
    found = result(
        "results first people.csv --sent list.csv --outcomes outcomes.csv --out round.csv"
    )
    assert (
        result("evaluate first --on round.csv --budget-per-head 0.15")["extra_revenue"]["low"] > 0
    )
    result(shlex.join(shlex.split(found["next_command"])[1:]))
    record = shadowprice.load("first-round-2").record
    assert (record.basis, record.log.rows) == ("experiment", 8_000 + round(20_000 * (1 - share)))


def test_the_slice_allows_for_the_noise_of_the_people_who_are_targeted():
    rows, people = logged(), logged(20_000, 1)
    rows["sales"] += (rows["x"] > 0.5) * np.random.default_rng(3).normal(0, 6, len(rows))
    noisy = shadowprice.allocate(shadowprice.train(obs=rows, **ROLES), people, 3_000)
    effect = noisy.extra_revenue.estimate / 6_000
    # Two arms of equal size, among the 30% of a slice whom the plan would give the offer.
    needed = 4 * 2.8**2 * (36 + 2) / effect**2 / 0.3
    assert noisy.sensitivity.slice_people == pytest.approx(needed, rel=0.3)


def test_under_a_rule_the_untargeted_plan_reaches_the_same_people(run):
    people = logged(seed=1)[["id", "x", "z"]]
    plan = shadowprice.allocate(run, people, 10**5, rules=["no offers where x < 1"])
    assert abs(plan.gain_over_untargeted.estimate) < 0.01 * plan.extra_revenue.estimate
