import json
from dataclasses import asdict

import numpy as np
import pytest

import shadowprice
from shadowprice import InputError
from tests.helpers import TOY, TOY_PRICES, is_near, said, toy
from tests.planning import audiences


def true_extra(allocation, audience):
    dose = allocation.table["treatment"].map({"none": 0, "small": 1, "big": 1.5})
    return dose.to_numpy() @ (2 + 2 * audience.x.to_numpy())


def test_budgets_at_the_edges(run):
    audience = toy(seed=1)
    with pytest.raises(InputError, match="cheapest possible plan, which costs 0"):
        shadowprice.allocate(run, audience, -1)
    for budget in (0, 1):
        nothing = shadowprice.allocate(run, audience, budget)
        assert nothing.mix["none"] == 1_500
        assert nothing.spend.high == nothing.extra_revenue.high == 0
    everything = shadowprice.allocate(run, audience, 1e9)
    assert everything.shadow_price == 0
    assert (audience.x < -1.4).sum() < everything.mix["none"] < (audience.x < -0.6).sum()
    assert "already funded" in said(everything.notices)


def test_fixed_prices_are_spent_exactly(run):
    plan = shadowprice.allocate(run, toy(seed=1), 1_234)
    spent = plan.table["treatment"].map(TOY_PRICES).sum()
    assert 1_232 <= spent == plan.spend.low == plan.spend.high <= 1_234


def test_blanks_and_new_categories_are_scored_and_counted(run):
    audience = toy(seed=1)
    audience.loc[:9, "x"] = None
    audience.loc[:4, "city"] = "Wien"
    plan = shadowprice.allocate(run, audience, 500)
    assert plan.table["expected_revenue"].notna().all()
    assert "10 in 'x'" in said(plan.notices)
    assert "'Wien'" in said(plan.notices)
    assert plan.extra_revenue.low is not None


def test_totals_are_reweighted_to_a_different_audience(run):
    audience = toy(20_000, seed=1).query("x > 0.5")
    plan = shadowprice.allocate(run, audience, 2 * len(audience))
    assert "reweighted" in said(plan.notices)
    assert is_near(plan.extra_revenue, true_extra(plan, audience))
    assert not is_near(
        shadowprice.evaluate(run, 2).extra_revenue, true_extra(plan, audience) / len(audience)
    )


@pytest.mark.parametrize(
    ("size", "offset"), [(1, 1.5), (8, 1), (15, -0.7), (100, 0.25), (400, 0.15)]
)
def test_totals_follow_audiences_too_small_or_too_alike_to_reweight(run, size, offset):
    audience = toy(size, seed=1).assign(x=lambda t: t.x - t.x.mean() + offset)
    plan = shadowprice.allocate(run, audience, 2 * size)
    assert is_near(plan.extra_revenue, true_extra(plan, audience))
    assert plan.extra_revenue.estimate == pytest.approx(
        true_extra(plan, audience), rel=0.2, abs=0.4 * size
    )


def test_offers_stored_as_numbers_come_back_as_numbers():
    table = toy(600).assign(offer=lambda t: t.offer.map({"none": 0, "small": 5, "big": 20}))
    run = shadowprice.train(table, **TOY | {"control": 0}, arm_cost={5: 2, 20: 5})
    assert set(shadowprice.allocate(run, table, 1_500).table["treatment"]) == {0, 5, 20}


@pytest.mark.parametrize("change", [{"city": "Wien"}, {"x": 9.0}])
def test_no_interval_is_claimed_for_people_that_the_experiment_lacks(run, change):
    plan = shadowprice.allocate(run, toy(seed=1).assign(**change), 500)
    assert (plan.extra_revenue.low, plan.gain_over_untargeted.high) == (None, None)
    assert plan.verdict == "no-evidence"
    assert plan.extra_revenue.estimate > 0


def test_a_sample_ratio_alarm_overrules_the_verdict():
    shares = dict.fromkeys(("none", "small", "big"), 1)
    run = shadowprice.train(
        toy(shares=(0.2, 0.4, 0.4)), **TOY, arm_cost=TOY_PRICES, arm_share=shares
    )
    result = shadowprice.evaluate(run, 1)
    assert result.gain_over_untargeted.low > 0
    assert result.verdict == "no-evidence"
    assert "Sample ratio alarm" in said(result.notices)


def test_unequal_arms_give_the_same_curve_with_a_wider_band():
    even, uneven = (
        shadowprice.evaluate(
            shadowprice.train(toy(8_000, 0, shares), **TOY, arm_cost={"small": 2}), 1
        )
        for shares in ((0.5, 0.5, 0), (0.05, 0.95, 0))
    )
    truth = 1 + 2 / np.sqrt(2 * np.pi)
    assert is_near(even.extra_revenue, truth)
    assert is_near(uneven.extra_revenue, truth)
    assert uneven.extra_revenue.high - uneven.extra_revenue.low > 1.3 * (
        even.extra_revenue.high - even.extra_revenue.low
    )
    assert even.aucc == pytest.approx(0.5 + 1 / np.sqrt(4 * np.pi), abs=0.1)
    assert even.qini > 0


def test_the_list_never_replaces_its_workbook(run, tmp_path):
    audiences.audience(50, 1).to_excel(
        path := tmp_path / "crm.xlsx", sheet_name="people", index=False
    )
    with pytest.raises(InputError, match="is the input file"):
        shadowprice.allocate(run, f"{path}:people", 10, out=path)


def test_the_figures_are_plain_values(run):
    plan = shadowprice.allocate(run, audiences.audience(50, 1), 40, rules=["count of big <= 5"])
    assert json.loads(json.dumps(asdict(plan.figures))).items() <= plan.summary().items()
