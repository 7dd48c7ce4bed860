from dataclasses import replace

import pytest
import torch

import shadowprice
from shadowprice.allocation.evaluation.interval import Interval
from shadowprice.reports.cards import plan_card
from tests.helpers import TOY, TOY_PRICES, is_near, toy
from tests.planning.audiences import audience, gain


def test_a_plan_is_compared_with_today_at_equal_spend(run):
    people = audience(3_000, 1)
    plan = shadowprice.allocate(run, people, 1_200, value=1)
    found = plan.recommend("bad")
    thinned = gain(people["bad"], people).sum() * 1_200 / (2 * (people["bad"] == "small").sum())
    assert found.call == plan.recommend().call == "ship"
    assert is_near(found.gain, gain(plan.table["treatment"], people).sum() - thinned)


def test_a_plan_that_is_no_better_than_today_is_not_shipped(run):
    people = audience(3_000, 1)
    people["today"] = shadowprice.allocate(run, people, 2_000).table["treatment"]
    assert shadowprice.allocate(run, people, 2_000, value=1).recommend("today").call == "test-first"


def test_a_plan_that_loses_money_is_not_shipped(run):
    plan = shadowprice.allocate(run, audience(3_000, 1), 9_000, margin=0.1, revenue_is="gross")
    assert plan.recommend().call == "do-not-ship"


def test_a_test_is_sized_to_find_the_doubtful_profit(run):
    """The margin is set so that the plan just breaks even."""
    people = audience(3_000, 1)
    revenue = shadowprice.allocate(run, people, 1_200).extra_revenue
    plan = shadowprice.allocate(
        run, people, 1_200, margin=1_200 / revenue.estimate, revenue_is="gross"
    )
    found = plan.recommend()
    assert (found.call, found.cause) == ("test-first", "unsure-to-pay")
    effect = (revenue.high - revenue.estimate) / 2 / len(people)
    # The toy's noise has a variance of 4.
    assert found.people_to_test == pytest.approx(2 * 4 * (2.8 / effect) ** 2, rel=0.15)


def test_the_logs_overlap_is_the_share_of_choices_that_it_made_too(
    shop_run, shop_audience, monkeypatch
):
    run = shadowprice.load(shop_run)
    plan = shadowprice.allocate(run, shop_audience.table, 5_000)
    assert 0.6 < plan.recommend().log_overlap <= 1

    only_the_control = torch.zeros(len(plan.mix), plan.rows)
    only_the_control[0] = 1
    monkeypatch.setattr(run.model, "log_propensities", lambda features: only_the_control)
    assert plan.recommend().log_overlap == pytest.approx(plan.mix["No offer"] / plan.rows)


def test_a_log_that_favours_the_worse_plan_earns_it_no_trust():
    log = toy(6_000, seed=2, gain=lambda x: 2 - 3 * x)
    run = shadowprice.train(
        toy(3_000), log, **TOY, arm_cost=TOY_PRICES, method="lgbm-t", learn_from="log"
    )
    plan = shadowprice.allocate(run, audience(3_000, 1), 2_000, value=1)
    assert plan.recommend().call == plan.recommend("good").call == "do-not-ship"


@pytest.mark.parametrize(("n_campaigns", "is_worth_it"), [(2, True), (78, False)])
def test_a_test_that_takes_too_long_is_not_asked_for(run, n_campaigns, is_worth_it):
    found = shadowprice.allocate(run, audience(3_000, 1), 1_200, value=1).recommend()
    doubtful = replace(
        found,
        call="test-first",
        cause="unsure-to-pay",
        profit=Interval(3.62, -100, 107),
        people_to_test=n_campaigns * found.people // 2,
    )
    test = plan_card("", doubtful).facts["Test plan"]
    assert f"{n_campaigns} campaigns" in test
    assert ("No test is worth its cost" not in test) == is_worth_it


@pytest.mark.parametrize(
    ("lower_is_better", "words"),
    [(False, "a fall of 1,260 and a rise of 458"), (True, "a fall of 458 and a rise of 1,260")],
)
def test_a_range_across_zero_names_both_directions(run, lower_is_better, words):
    found = shadowprice.allocate(run, audience(300, 1), 100, value=1).recommend()
    doubt = Interval(-401, -1_260, 458)
    found = replace(found, extra_revenue=doubt, profit=doubt, lower_is_better=lower_is_better)
    gain = plan_card("", found, "$").facts["Expected gain"]
    assert words in gain and "between a loss of $1,260 and a profit of $458" in gain
