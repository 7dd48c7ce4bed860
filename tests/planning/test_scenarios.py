"""Scenarios, the manager's card, the report, and learning from results."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.planning.review import judge
from tests.helpers import TOY, TOY_PRICES, contains, toy

DOSE = {"none": 0, "small": 1, "big": 1.5}


@pytest.fixture(scope="module")
def run():
    return shadowprice.train(
        toy(4_000).assign(customer=range(4_000)), **TOY, arm_cost=TOY_PRICES, id="customer"
    )


def audience(n, seed):
    people = toy(n, seed)[["x", "z", "city"]]
    good, bad = (np.where(sign * people["x"] > 0.3, "small", "none") for sign in (1, -1))
    return people.assign(customer=[f"={seed}-{i}" for i in range(n)], good=good, bad=bad)


def gain(offers, people):
    return pd.Series(offers).map(DOSE) * (2 + 2 * people["x"])


def test_scenarios_are_compared_in_pairs(run, tmp_path):
    people = audience(3_000, 1)
    low, high = (
        shadowprice.allocate(run, people, x, rules=["count of big <= 50"]) for x in (2_000, 2_400)
    )
    for name, plan in (("low", low), ("high", high)):
        shadowprice.save_scenario(plan, tmp_path / f"{name}.json")
    files = [tmp_path / "low.json", tmp_path / "high.json"]
    found = shadowprice.compare_scenarios(run, people, files).plans["high"]
    before, after = low.table["treatment"], high.table["treatment"]
    assert contains(found.revenue_change, gain(after, people).sum() - gain(before, people).sum())
    assert (
        found.revenue_change.high - found.revenue_change.low
        < high.extra_revenue.high - high.extra_revenue.low
    )
    assert found.spend_change.low == found.spend_change.high == pytest.approx(400, abs=2)
    assert found.moves["none"]["small"] == ((before == "none") & (after == "small")).sum() > 100

    found = shadowprice.compare_scenarios(run, people, files[:1], current="bad").plans
    assert contains(found["Today (bad)"].extra_revenue, gain(people["bad"], people).sum())
    assert found["low"].revenue_change.low > 0
    with pytest.raises(InputError, match="exists"):
        shadowprice.save_scenario(low, files[0])
    files[0].write_text(files[0].read_text()[:200])
    with pytest.raises(InputError, match="not a whole scenario"):
        shadowprice.compare_scenarios(run, people, files)


def test_a_plan_is_judged_against_today_at_equal_spend(run):
    people = audience(3_000, 1)
    plan = shadowprice.allocate(run, people, 1_200)
    found = judge(plan, "bad")
    thinned = gain(people["bad"], people).sum() * 1_200 / (2 * (people["bad"] == "small").sum())
    assert found.call == judge(plan).call == "ship"
    assert contains(found.gain, gain(plan.table["treatment"], people).sum() - thinned)
    same = judge(shadowprice.allocate(run, people, 2 * (people["good"] == "small").sum()), "good")
    assert same.call == "test-first"
    assert same.people_to_test > 1_000
    assert (
        judge(shadowprice.allocate(run, people, 9_000, margin=0.1, revenue_is="gross")).call
        == "do-not-ship"
    )


def test_a_log_that_favours_the_worse_plan_earns_it_no_trust():
    log = toy(6_000, seed=2, gain=lambda x: 2 - 3 * x)
    run = shadowprice.train(
        toy(3_000), log, **TOY, arm_cost=TOY_PRICES, method="lgbm-t", learn_from="log"
    )
    plan = shadowprice.allocate(run, audience(3_000, 1), 2_000)
    assert judge(plan).call == judge(plan, "good").call == "do-not-ship"


def test_the_logs_overlap_is_shown(shop_run, shop_audience):
    assert 0.6 < judge(shadowprice.allocate(shop_run, shop_audience.table, 5_000)).log_overlap < 1


def test_the_report_is_self_contained_and_keeps_text_as_text():
    label = "<script>alert(1)</script>"
    table = toy().replace({"offer": {"big": label}})
    run = shadowprice.train(table, **TOY, arm_cost={"small": 2, label: 5})
    plan = shadowprice.allocate(
        run, table, 900, margin=0.9, revenue_is="gross", rules=[f"count of {label} >= 9"]
    )
    page = shadowprice.report(plan)
    assert "&lt;script&gt;" in page
    assert not any(outside in page for outside in ("<script", "http", "src="))
    for part in (
        f"{plan.profit.estimate:,.0f} profit",
        "<svg",
        "Rules",
        "SHA-256",
        "outcome window",
    ):
        assert part in page


def test_two_full_cycles(run, tmp_path):
    for cycle in (1, 2):
        people = audience(9_000, cycle).drop(columns=["good", "bad"])
        rules = ["no offers where z > 1.5", "no big where z < -1.5", "count of big <= 900"]
        plan = shadowprice.allocate(
            run, people, 9_000, rules=rules, detect=0.3, out=tmp_path / "sent.csv"
        )
        sent = plan.table
        drawn = sent[sent["randomised"]]
        assert plan.exploration.detects == pytest.approx(0.3, rel=0.01)
        assert plan.exploration.revenue_lost > 0
        assert sent["expected_cost"].sum() <= 9_000
        assert plan.mix["big"] <= 900
        assert set(sent["treatment"][people["z"] > 1.5]) == {"none"}
        assert (
            drawn["propensity"] == np.where(people["z"][drawn.index] < -1.5, 1 / 2, 1 / 3)
        ).all()
        assert (1 / drawn["propensity"])[drawn["treatment"] == "none"].sum() == pytest.approx(
            len(drawn), rel=0.1
        )

        earned = gain(sent["treatment"], people)
        sales = 11 + people["z"] + earned + np.random.default_rng(cycle + 50).normal(0, 2, 9_000)
        outcomes = people[["customer"]].assign(sales=sales).sample(frac=1, random_state=0)
        found = shadowprice.results(run, people, tmp_path / "sent.csv", outcomes)
        assert found.realised["revenue"].estimate == pytest.approx(sales.sum())
        assert found.promised["extra_revenue"] == pytest.approx(earned.sum(), rel=0.15)
        assert contains(found.realised["extra_revenue"], earned.sum())
        run = shadowprice.train(found.table, **found.roles.keywords())
        assert run.record.experiment.rows == (drawn["eligible_offers"] == 3).sum()
        assert run.record.log.rows == 9_000 - run.record.experiment.rows
        assert [x.name for x in run.record.blueprint.encoder.features] == ["city", "x", "z"]
        assert shadowprice.evaluate(run, 1).verdict == "targeting-helps"
    with pytest.raises(InputError, match="lacks 1 of the audience"):
        shadowprice.results(run, people, sent, outcomes[1:])


def test_one_file_with_a_source_column_gives_the_same_run():
    experiment, log = toy(600), toy(400, seed=1)
    both = pd.concat([experiment.assign(kind="RCT"), log.assign(kind="Log")])
    options = {**TOY, "arm_cost": TOY_PRICES, "method": "lgbm-t"}
    runs = (
        shadowprice.train(experiment, log, **options),
        shadowprice.train(both, source="kind", **options),
    )
    pd.testing.assert_frame_equal(*(shadowprice.predict(run, log) for run in runs))


def test_the_week_by_command_line(run, command, result):
    run.save(Path("run"))
    people = audience(2_000, 1)
    people.to_csv("people.csv", index=False)
    options = "--rule 'count of big <= 150' --explore 0.2 --margin 0.9 --revenue-is gross"
    line = f"allocate run people.csv {options} --current bad --explain --out list.xlsx"
    planned = result(f"{line} --average-return 1.4 --save a.json --report a.html")
    assert planned["advice"]["is_reached"]
    assert planned["review"]["call"] == "ship"
    assert planned["explained"]["by"] == "x"
    assert json.loads(Path("a.json").read_text())["budget"] == planned["budget"]
    assert "Ship this plan" in Path("a.html").read_text(encoding="utf-8")
    assert "Profit" in command(f"{line} --budget 2000")[1]
    assert "Today (bad)" in command("scenarios run people.csv a.json --current bad")[1]
    people[["customer"]].assign(sales=people["z"] + 10).to_csv("seen.csv", index=False)
    joined = command(
        "results run people.csv --sent list.xlsx --outcomes seen.csv --out next.parquet"
    )
    assert "--source row_source" in joined[1]
    assert command("allocate run people.csv --out b.csv")[0] == 2
    assert command("allocate run people.csv --budget 5 --out b.csv --report b.txt")[0] == 2
    assert not Path("b.csv").exists()


@pytest.mark.parametrize("size", [10, 1_500])
def test_a_plan_does_not_beat_itself(run, tmp_path, size):
    people = audience(size, 3)
    people["today"] = shadowprice.allocate(run, people, size).table["treatment"]
    scenario = shadowprice.save_scenario(
        shadowprice.allocate(run, people, size), tmp_path / "a.json", current="today"
    )
    found = shadowprice.compare_scenarios(run, people, [tmp_path / "a.json"], current="today")
    assert scenario.judgement.gain.high == found.plans["a"].revenue_change.high == 0


def test_realised_spend_is_at_the_prices_that_were_planned(run):
    people = audience(1_500, 1)
    sent = shadowprice.allocate(run, people, 1_000, arm_cost={"big": 1, "small": 0.5}, explore=0.3)
    found = shadowprice.results(run, people, sent.table, people.assign(sales=people["z"]))
    assert found.realised["spend"].estimate == pytest.approx(1_000)
    assert found.roles.arm_cost == {"none": 0, "big": 1, "small": 0.5}


def test_the_list_never_replaces_its_workbook(run, tmp_path):
    audience(50, 1).to_excel(path := tmp_path / "crm.xlsx", sheet_name="people", index=False)
    with pytest.raises(InputError, match="is the input file"):
        shadowprice.allocate(run, f"{path}:people", 10, out=path)
