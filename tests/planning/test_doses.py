import json

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.data.doses import amounts_of
from tests.helpers import is_near, said

ROLES = {"treatment": "discount", "control": 0, "revenue": "sales"}
PRICES = {30: 3}


def response(people, amount):
    return (3 + 2 * np.tanh(people.x)) * (1 - np.exp(-amount / 12))


def drawn(n_rows=3_000, seed=0, levels=range(0, 31, 5), noise=2):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["x", "z"])
    table["discount"] = rng.choice(levels, n_rows)
    sales = 10 + table.z + response(table, table.discount) + noise * rng.normal(size=n_rows)
    return table.assign(sales=sales)


def gains(run, people, **options):
    scores = shadowprice.predict(run, people, **options).filter(like="revenue_")
    scores.columns = scores.columns.str.removeprefix("revenue_").astype(float)
    return scores.sub(scores[0], axis="index").sort_index(axis="columns")


def error(run, people, **options):
    found = gains(run, people, **options)
    return np.mean([np.square(found[x] - response(people, x)) for x in found])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("doses") / "run"
    shadowprice.train(drawn(), **ROLES, dose=True, arm_cost=PRICES, out=out)
    return out


@pytest.fixture(scope="module")
def people():
    return drawn(2_000, seed=1)[["x", "z"]].assign(customer_id=range(2_000))


def test_amounts_are_read_as_people_type_them():
    typed = ["0", "2,5", "10%", "$5", "1,000", "0,125"]
    assert amounts_of(typed).tolist() == [0, 2.5, 0.1, 5, 1_000, 0.125]


def test_levels_learn_from_each_other(people):
    table = drawn(levels=range(25), noise=3)
    as_amounts, as_labels = (shadowprice.train(table, **ROLES, dose=x) for x in (True, False))
    assert error(as_amounts, people) < 0.5 * error(as_labels, people)


def test_prices_are_interpolated_unless_given(run, people):
    scores = shadowprice.predict(run, people, doses="7.5,20")
    assert scores.filter(like="cost_").iloc[0].to_dict() == pytest.approx(
        {"cost_0": 0, "cost_7.5": 0.75, "cost_20": 2}
    )
    assert error(run, people, doses=[7.5, 12, 27]) < 0.1
    listed = shadowprice.allocate(run, people, 500, doses=[7.5], arm_cost={7.5: 2}).table
    assert listed["treatment"].value_counts().to_dict() == {0: 1_750, 7.5: 250}


def test_only_tested_amounts_get_intervals(run, people):
    for doses in ((), (10, 25)):
        plan = shadowprice.allocate(run, people, 1_500, doses=doses)
        assert is_near(plan.extra_revenue, response(people, plan.table["treatment"]).sum())
        assert plan.extra_revenue.high - plan.extra_revenue.low < plan.extra_revenue.estimate
    between = shadowprice.allocate(run, people, 1_500, doses=(10, 12), value=1)
    assert between.extra_revenue.low is None
    assert between.recommendation == "test-first"
    assert "gave '12' to fewer than 20" in said(between.notices)


def test_many_levels_with_few_rows_are_planned_with_no_interval(people):
    table = drawn(1_000, levels=np.linspace(0, 30, 61), noise=1)
    table["paid"] = table.discount / 10 * (table.index % 4 == 0)
    run = shadowprice.train(table, **ROLES, dose=True, cost="paid")
    assert error(run, people) < 0.15
    costs = shadowprice.predict(run, people).filter(like="cost_").mean().to_numpy()
    assert costs == pytest.approx(np.linspace(0, 0.75, 61), abs=0.25)
    assert (costs[1:] > 0).all()
    assert shadowprice.evaluate(run, 0.2).extra_revenue.low is None


@pytest.mark.parametrize("method", ["bi-dfcl", "lgbm-t"])
def test_a_response_can_be_required_to_rise(method, people):
    table = drawn(1_000).eval("sales = sales - discount ** 2 / 200")
    run = shadowprice.train(table, **ROLES, dose=True, rising=True, method=method)
    assert (np.diff(gains(run, people, doses=range(31))) > -1e-5).all()


def test_a_plan_between_amounts_is_saved_compared_and_measured(run, people, tmp_path):
    plans = {
        x: shadowprice.allocate(run, people, x, doses="8,22", explore=0.2) for x in (900, 1_500)
    }
    for budget, plan in plans.items():
        shadowprice.save_scenario(plan, tmp_path / f"{budget}.json")
    found = shadowprice.compare_scenarios(run, people, sorted(tmp_path.iterdir()))
    assert found.plans["900"].extra_revenue == plans[900].extra_revenue
    sent = plans[900].table
    outcomes = people.assign(sales=10 + people.z + response(people, sent["treatment"]))
    realised = shadowprice.results(run, people, sent, outcomes).realised
    assert realised["spend"].estimate == pytest.approx(sent["treatment"].sum() / 10)
    assert is_near(realised["extra_revenue"], response(people, sent["treatment"]).sum())


def test_the_command_takes_doses(run, people, command, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    words = f"allocate {run} {tmp_path}/people.csv --budget 900 --out {tmp_path}/list.csv --json"
    code, out, _ = command(f"{words} --doses 0,7.5,15")
    assert (code, [*json.loads(out)["mix"]]) == (0, ["0", "7.5", "15"])
    code, _, message = command(f"{words} --doses 15,35")
    assert code == 2 and "from 0 to 30" in message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dose": False, "rising": True}, "goes with --dose"),
        ({"arm_cost": {20: 2}}, "no price for '25', '30'"),
        ({"rct": drawn(500).astype({"discount": str}).replace("5", "half")}, "'half' is not"),
    ],
)
def test_what_is_no_dose_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        shadowprice.train(**{"rct": drawn(500), "dose": True} | ROLES | changes)


def test_new_prices_move_those_that_are_interpolated(run, people):
    plan = shadowprice.allocate(run, people, 3_000, doses=[7.5, 15], arm_cost={5: 2, 30: 4.5})
    paid = plan.table.groupby("treatment")["expected_cost"].mean()
    assert paid.to_dict() == pytest.approx({x: {0: 0, 7.5: 2.25, 15: 3}[x] for x in paid.index})
    assert len(paid) > 1 and plan.table["expected_cost"].sum() <= 3_000


def test_a_round_that_tests_other_amounts_can_be_trained_on(run, people, command, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    options = {"doses": "8,22", "explore": 0.3, "out": tmp_path / "sent.csv"}
    sent = shadowprice.allocate(run, people, 1_500, **options).table
    outcomes = people.assign(sales=10 + people.z + response(people, sent["treatment"]))
    outcomes.to_csv(tmp_path / "seen.csv", index=False)
    files = f"--sent {tmp_path}/sent.csv --outcomes {tmp_path}/seen.csv --out {tmp_path}/next.csv"
    _, out, _ = command(f"results {run} {tmp_path}/people.csv {files} --json")
    assert command(json.loads(out)["next_command"].removeprefix("shadowprice "))[0] == 0
    assert [x.amount for x in shadowprice.load(run.parent / "run-round-2").offers] == [0, 8, 22]


def test_amounts_in_doubtful_units_are_refused(run, people):
    with pytest.raises(InputError, match="thousands or decimals"):
        amounts_of(["0 €", "500 €", "1.000 €"])
    with pytest.raises(InputError, match="as the experiment did"):
        shadowprice.predict(run, people, doses="7%")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plan_says_so_if_a_response_that_clearly_falls_had_to_rise(sign):
    table = drawn(1_000).assign(discount=lambda x: sign * x.discount)
    plan = shadowprice.allocate(shadowprice.train(table, **ROLES, dose=True, rising=True), table, 9)
    assert ("as positive amounts" in said(plan.notices)) == (sign < 0)
