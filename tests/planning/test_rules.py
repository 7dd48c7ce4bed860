import numpy as np
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.data.simulator import OFFERS
from tests.helpers import is_near, toy

RULES = [
    "count of 20% off <= 300",
    "count of Free shipping >= 1500",
    "spend <= 700 where region = City",
    "no offers where opted_out = yes",
    "no 10% off where age >= 60",
]


@pytest.fixture(scope="module")
def people(shop_audience):
    """Those who opted out are the keenest buyers, which the experiment has no column for."""
    table = shop_audience.table
    is_out = (table["share_bought_on_sale"] > 0.5) & (np.arange(len(table)) % 2 == 0)
    return table.assign(opted_out=np.where(is_out, "Y", "N"))


@pytest.fixture(scope="module")
def plan(shop_run, people):
    return shadowprice.allocate(shop_run, people, 5_000, rules=RULES)


def test_the_list_obeys_every_rule(plan, people):
    offer, cost = plan.table["treatment"], plan.table["expected_cost"]
    assert (offer == "20% off").sum() <= 300
    assert (offer == "Free shipping").sum() >= 1_500
    assert cost[people["region"] == "City"].sum() <= 700
    assert set(offer[people["opted_out"] == "Y"]) == {"No offer"}
    assert "10% off" not in set(offer[(people["age"] >= 60).fillna(False)])
    assert 4_975 < cost.sum() <= 5_000


def test_a_rules_cost_is_what_dropping_it_would_add(plan, shop_run, people):
    looser = shadowprice.allocate(shop_run, people, 5_000, rules=RULES[:2] + RULES[3:])
    gained = looser.table["expected_revenue"].sum() - plan.table["expected_revenue"].sum()
    city = next(rule for rule in plan.rules if "City" in rule.rule)
    assert city.revenue_lost == pytest.approx(gained, abs=15)
    assert city.shadow_price > 0


def test_a_rule_that_does_not_bind_changes_nothing(shop_run, people):
    free, with_rule = (
        shadowprice.allocate(shop_run, people, 5_000, rules=x) for x in ([], ["count <= 8000"])
    )
    assert (free.table["treatment"] == with_rule.table["treatment"]).mean() > 0.99
    for name in ("extra_revenue", "gain_over_untargeted", "spend", "marginal_return"):
        a, b = getattr(free, name), getattr(with_rule, name)
        assert [b.low, b.high] == pytest.approx([a.low, a.high], abs=0.1 * (a.high - a.low))
    assert (with_rule.rules[0].shadow_price, with_rule.rules[0].revenue_lost) == (0, 0)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            ["spend <= 9000", "count of 10% off >= 101", "count <= 100"],
            "conflict: 'count of 10% off >= 101', 'count <= 100'",
        ),
        (
            ["count of 20% off >= 7000", "count <= 7500"],
            "cheapest plan that keeps 'count of 20% off >= 7000'. Give",
        ),
        (["count >= 1 where opted_out = y", RULES[3]], "conflict: .*, 'no offers where opted_out"),
        (["count of 30% off <= 5"], "names no offer"),
        (["no offers where region = Mars"], "never holds 'Mars'"),
        (["no offers where planet = Mars"], "no column 'planet'"),
        (["at most five"], "cannot be read"),
    ],
)
def test_rules_that_cannot_be_kept_are_named(shop_run, people, rules, message):
    with pytest.raises(InputError, match=message):
        shadowprice.allocate(shop_run, people, 5_000, rules=rules)


def test_intervals_describe_the_constrained_plan(plan, shop_run, people, shop_audience):
    def true_totals(plan):
        chosen = range(len(people)), plan.table["treatment"].map(OFFERS.index)
        extra = shop_audience.revenue[chosen].sum() - shop_audience.revenue[:, 0].sum()
        return extra, shop_audience.cost[chosen].sum()

    extra, spend = true_totals(plan)
    assert is_near(plan.extra_revenue, extra)
    assert is_near(plan.spend, spend)

    # These rules leave very little to earn, and the interval must follow them.
    rules = ["no 10% off", "no Free shipping", "count of 20% off <= 100"]
    narrow = shadowprice.allocate(shop_run, people, 5_000, rules=rules)
    assert is_near(narrow.extra_revenue, true_totals(narrow)[0])
    assert not is_near(narrow.extra_revenue, extra)


def test_the_curve_agrees_with_the_plan(plan, shop_run, people):
    for name in ("extra_revenue", "spend"):
        interval = getattr(plan, name)
        edges = getattr(plan.curve, name).edges
        on_curve = [np.interp(plan.budget, plan.curve.budget, edge) for edge in edges]
        exact = [interval.low, interval.estimate, interval.high]
        assert on_curve == pytest.approx(exact, abs=0.25 * (interval.high - interval.low))
    cheapest = shadowprice.allocate(shop_run, people, float(plan.curve.budget[0]), rules=RULES)
    assert cheapest.mix["Free shipping"] == 1_500
    assert plan.curve.counts[0].tolist() == list(cheapest.mix.values())


def test_the_curve_of_a_few_people_is_as_uncertain_as_their_plan(run):
    """At the last budget nobody is split between offers, so both describe the same list."""
    people = toy(12, seed=1)
    last = float(shadowprice.allocate(run, people, 0).curve.budget[-1])
    plan = shadowprice.allocate(run, people, last, rules=["count <= 12"])
    low, _, high = (float(edge[-1]) for edge in plan.curve.extra_revenue.edges)
    assert [low, high] == pytest.approx([plan.extra_revenue.low, plan.extra_revenue.high], rel=0.01)
