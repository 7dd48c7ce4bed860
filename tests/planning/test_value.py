"""What the outcome is worth, what the offers cost, and what is said about both."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shadowprice
from benchmarks.real_experiments import profit_in_test_file
from shadowprice import InputError
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.data.design import Design
from shadowprice.data.notices import Notice
from shadowprice.data.outcome import PrimaryOutcome, kind_of
from shadowprice.planning.wording import Units
from shadowprice.reports.cards import plan_card
from shadowprice.reports.plans import rules_sentence, scenarios_table
from shadowprice.runs.scenarios import Scenario
from tests.helpers import TOY, is_near, said, toy
from tests.planning.audiences import audience, gain

QUICK = {"treatment": "offer", "control": "none", "method": "lgbm-t"}
PRICE = {"voucher": 0.5}


def shoppers(n, seed):
    """Simulated: the voucher makes a purchase 0.4 more likely, where x is above 0."""
    rng = np.random.default_rng(seed)
    x, is_offered = rng.normal(size=n), rng.random(n) < 0.5
    bought = rng.random(n) < 0.1 + 0.4 * is_offered * (x > 0)
    return pd.DataFrame(
        {"x": x, "offer": np.where(is_offered, "voucher", "none"), "purchase": bought.astype(int)}
    )


def extra_purchases(plan, people):
    return 0.4 * ((plan.table["treatment"] == "voucher") & (people["x"] > 0)).sum()


@pytest.fixture(scope="module")
def people():
    return shoppers(2_000, 101)[["x"]]


@pytest.fixture(scope="module")
def priced():
    return shadowprice.train(shoppers(6_000, 102), **QUICK, revenue="purchase", arm_cost=PRICE)


@pytest.fixture(scope="module")
def churn():
    """With no prices. Whoever does not buy has churned."""
    run = shadowprice.train(shoppers(6_000, 102), **QUICK, revenue="purchase")
    outcome = PrimaryOutcome("churned", "yes-no", lower_is_better=True, origin=1)
    return replace(run, record=run.record.model_copy(update={"outcome": outcome}))


def test_a_value_turns_a_count_into_profit(priced, people, tmp_path):
    plan = shadowprice.allocate(priced, people, 400, value=10, margin=0.5)
    assert plan.profit.estimate == pytest.approx(5 * plan.extra_revenue.estimate - 400)
    assert is_near(plan.profit, 5 * extra_purchases(plan, people) - 400)
    assert plan.recommendation == plan.summary()["recommendation"] == "ship"
    assert plan.break_even_line.numpy() == pytest.approx(plan.curve.spend.estimate.numpy() / 5)
    assert "One unit of &#39;purchase&#39; is worth 10" in shadowprice.report(plan)

    cheap = shadowprice.allocate(priced, people, 400, value=0.5)
    assert cheap.recommendation == "do-not-ship"
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for each, file in zip((plan, cheap), files, strict=True):
        assert shadowprice.save_scenario(each, file).recommendation.call == each.recommendation
    again = shadowprice.compare_scenarios(priced, people, files).plans
    assert (again["a"].profit, again["b"].profit) == (plan.profit, cheap.profit)


def test_the_most_profit_funds_those_who_are_worth_their_price(priced, people):
    plan = shadowprice.allocate(priced, people, most_profit=True, value=2.5)
    assert plan.budget == pytest.approx(0.5 * (people["x"] > 0).sum(), rel=0.4)
    with pytest.raises(InputError, match="--value"):
        shadowprice.allocate(priced, people, most_profit=True)


@pytest.mark.parametrize(
    "given", [{"margin": 1}, {"margin": 10}, {"margin": 0.4, "revenue_is": "gross"}]
)
def test_money_is_never_subtracted_from_a_count(priced, people, given):
    with pytest.raises(InputError, match=r"What is one unit of 'purchase' worth.*--value"):
        shadowprice.allocate(priced, people, 400, **given)


@pytest.mark.parametrize("name", ["sales_count", "num_sales", "SalesQty", "sales units"])
def test_a_number_of_sales_is_no_money(name):
    assert [kind_of(x, np.arange(9.0)) for x in (name, "sales")] == ["count", "amount"]


def test_an_empty_plan_says_nothing_against_other_budgets(priced, people):
    plan = shadowprice.allocate(priced, people, 0, value=10)
    assert "It gives nobody an offer" in plan_card("", plan.recommend()).brief


def test_a_margin_is_a_share_and_a_count_is_never_net(priced, people):
    with pytest.raises(InputError, match=r"--margin is 10\. Give a share"):
        shadowprice.allocate(priced, people, 400, value=10, margin=10)
    with pytest.raises(InputError, match="no cost taken off"):
        shadowprice.allocate(priced, people, 400, value=10, revenue_is="net")


def test_nothing_ships_without_profit(priced, people, tmp_path):
    plan = shadowprice.allocate(priced, people, 400)
    assert (plan.verdict, plan.recommendation) == ("targeting-helps", "not-judged")
    assert "--value" in plan_card("", plan.recommend()).brief

    file = tmp_path / "old.json"
    shadowprice.save_scenario(plan, file)
    old = json.loads(file.read_text())
    old["judgement"] |= {"call": "ship", "cause": "wins"}
    file.write_text(json.dumps(old | {"margin": {"share": 1, "revenue_is": "gross"}}))
    saved = Scenario.read_file(file)
    assert saved.recommendation.call == "not-judged"
    loss = replace(saved.recommendation, call="do-not-ship", profit=Interval(-100))
    mended = saved.model_copy(update={"recommendation": loss}).recommendation_for(priced.outcome)
    assert (mended.call, mended.profit) == ("not-judged", None)
    found = shadowprice.compare_scenarios(priced, people.assign(now="none"), [file], current="now")
    assert found.plans["old"].profit is None
    assert "--value" in said(found.notices)


def test_a_budget_of_people_is_money_only_with_prices(churn, people, tmp_path):
    plan = shadowprice.allocate(churn, people, 800, value=10)
    assert (plan.mix["voucher"], plan.profit, plan.recommendation) == (800, None, "not-judged")
    page = shadowprice.report(plan)
    assert "800 people out of 2,000 people" in page
    assert "spend" not in page.lower()

    paid = shadowprice.allocate(churn, people, 400, value=10, arm_cost=PRICE)
    assert is_near(paid.profit, 10 * extra_purchases(paid, people) - 400)
    assert paid.recommendation == "ship"
    with pytest.raises(InputError, match="none for 'voucher'"):
        shadowprice.allocate(churn, people, 400, extra_cost=PRICE)

    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for each, file in zip((plan, paid), files, strict=True):
        shadowprice.save_scenario(each, file)
    with pytest.raises(InputError, match="count people, and some money"):
        shadowprice.compare_scenarios(churn, people, files)
    found = shadowprice.compare_scenarios(
        churn, people.assign(now="voucher"), files[1:], current="now"
    )
    assert found.plans["Today (now)"].spend.estimate == pytest.approx(1_000)
    assert "Reduction in churned" in scenarios_table(found)


def test_sentences_and_levels_follow_the_outcome(churn, people, command):
    churn.save(Path("run"))
    people.to_csv("people.csv", index=False)
    text = command("allocate run people.csv --budget 800 --out list.csv --report a.html")[1]
    for shown in (text, Path("a.html").read_text(encoding="utf-8")):
        assert "reduces churned by" in shown
        assert "Reduction in churned" in shown
        assert "revenue" not in shown.lower()
    # 0.9 of people churn with no offer, and the plan keeps 0.4 of the 0.4 whom it reaches.
    assert shadowprice.evaluate(churn, 0.4).eom == pytest.approx(0.74, abs=0.06)
    curve = shadowprice.allocate(churn, people, 800).curve
    assert float(curve.eom.estimate[0]) == pytest.approx(0.9 * len(people), rel=0.1)
    harm = Units("churned", lower_is_better=True).moves(Interval(-5, -20, 10))
    assert harm == "raises churned by 5 (95% interval -10 to 20)"


def test_every_command_of_a_round_speaks_of_churn_and_of_people(command):
    def customers(seed):
        table = shoppers(3_000, seed).rename(columns={"purchase": "churned"})
        return table.assign(churned=1 - table["churned"], id=np.arange(3_000) + 3_000 * seed)

    customers(102).to_csv("test.csv", index=False)
    customers(103).to_csv("people.csv", index=False)
    roles = "--treatment offer --control none --revenue churned --lower-is-better --method lgbm-t"
    plan = "allocate run people.csv --out list.csv --explain"
    texts = {}
    for line in (
        f"train --rct test.csv {roles} --out run",
        "evaluate run --budget-per-head 0.3",
        f"{plan} --revenue-goal 100 --rule 'count <= 900' --save a.json",
        f"{plan} --budget 900 --explore 0.2 --save b.json",
        "scenarios run people.csv a.json b.json",
        "results run people.csv --sent list.csv --outcomes people.csv --out next.parquet",
        f"train --rct test.csv {roles} --previous run --out next",
    ):
        status, out, err = command(line)
        assert status == 0, err
        texts[line.split()[0]] = out.partition("Train again")[0] + err
        assert not re.search("revenue|spend", texts[line.split()[0]], re.IGNORECASE)
    assert re.search(r"Reduction in churned +\d", texts["results"])
    assert re.search(r"People with an offer +900 +900", texts["results"])
    assert re.search("same number of offers, it (raises|reduces) churned by", texts["train"])


@pytest.mark.parametrize("column", ["z", "postage"], ids=["a feature", "no feature"])
def test_a_price_column_is_paid_exactly(column):
    def positive(table):
        return table.assign(z=np.exp(table["z"] / 2))

    run = shadowprice.train(positive(toy(4_000, 100)), **TOY, method="lgbm-t")
    people = positive(audience(2_000, 101))
    people["postage"] = np.random.default_rng(102).uniform(0.2, 3, len(people))
    terms = {"cost_column": {"small": column}, "arm_cost": {"big": 5}, "cost_share": {"small": 0.5}}
    plan = shadowprice.allocate(run, people, 300, value=1, **terms)
    offer = plan.table["treatment"]
    paid = (people[column] / 2)[offer == "small"].sum() + 5 * (offer == "big").sum()
    assert 299 < paid <= 300
    assert (plan.spend.low, plan.spend.high) == pytest.approx((paid, paid))
    assert people[column][offer == "small"].mean() < 0.9 * people[column].mean()
    assert is_near(plan.profit, gain(offer, people).sum() - paid)
    assert shadowprice.explain(plan).drivers["x"] > 0

    with pytest.raises(InputError, match="none for 'big'"):
        shadowprice.allocate(run, people, 300, cost_column={"small": column})
    with pytest.raises(InputError, match="not both"):
        shadowprice.allocate(run, people, 300, **terms | {"arm_cost": {"small": 1}})
    people.loc[3, column] = np.nan
    with pytest.raises(InputError, match="is blank in 1 row, data row 4"):
        shadowprice.allocate(run, people, 300, **terms)


def test_what_doubts_a_run_follows_it_everywhere(priced, people, tmp_path):
    carried = [Notice("alarm", "Odd lottery."), Notice("warning", "Odd row.")]
    answer = Notice("info", "You said so.")
    changes = {"notices": carried, "design": Design(statements=[answer, carried[1]])}
    run = replace(priced, record=priced.record.model_copy(update=changes))
    plan = shadowprice.allocate(run, people, 400, value=10)
    assert plan.recommendation == "test-first"
    assert "sample ratio" not in plan.explanation
    shadowprice.save_scenario(plan, file := tmp_path / "a.json")
    compared = shadowprice.compare_scenarios(run, people.assign(now="none"), [file], current="now")
    for text in (
        said(plan.notices),
        said(shadowprice.evaluate(run, 0.2).notices),
        said(compared.notices),
        shadowprice.report(plan),
        plan_card("", Scenario.read_file(file).recommendation).text,
    ):
        assert [text.count(notice.text) for notice in (*carried, answer)] == [1, 1, 1]


def test_no_interval_holds_an_impossible_value():
    table = shoppers(600, 100)
    basket = np.random.default_rng(101).lognormal(0, 1.5, len(table))
    table["cost"] = table["purchase"] * basket * (table["offer"] == "voucher")
    run = shadowprice.train(table, **QUICK, revenue="purchase", cost="cost")
    for budget in (0.3, 1, 3):
        plan = shadowprice.allocate(run, table[["x"]].head(40), budget, value=10)
        offered = plan.mix["voucher"]
        assert plan.spend.low >= 0
        assert -offered <= plan.extra_revenue.low <= plan.extra_revenue.high <= offered
        assert plan.profit.high <= 10 * offered + 1e-6
    curve = plan.curve
    assert curve.spend.edges[0].min() >= 0
    assert (curve.extra_revenue.edges[2] <= curve.counts[:, 1]).all()
    assert shadowprice.evaluate(run, 0.002).spend.low >= 0


def test_rules_are_shown_as_a_paired_difference(priced, people):
    free = shadowprice.allocate(priced, people, 400)
    limited = shadowprice.allocate(priced, people, 400, rules=["no voucher where x > 0.5"])
    effect = limited.rules_effect
    assert free.rules_effect is None
    assert is_near(effect.change, extra_purchases(limited, people) - extra_purchases(free, people))
    assert effect.change.high < 0 < effect.predicted_loss
    assert "this plan reduces purchase by" in rules_sentence(effect, limited.units)


def test_starbucks_makes_the_profit_that_its_test_file_confirms(real_data):
    folder = real_data / "starbucks"
    roles = {"treatment": "Promotion", "control": "No", "revenue": "purchase"}
    run = shadowprice.train(folder / "training.csv.gz", **roles, arm_cost={"Yes": 0.15})
    plan = shadowprice.allocate(run, folder / "test.csv.gz", 1_750, value=10)

    chosen = pd.read_csv(folder / "test.csv.gz")[plan.table["treatment"] == "Yes"]
    confirmed = profit_in_test_file(chosen)
    assert confirmed.estimate > 0
    assert plan.profit.estimate > 0
    assert is_near(confirmed, plan.profit.estimate)
