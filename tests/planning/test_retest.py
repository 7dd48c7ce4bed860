"""Runs are judged on a new experiment, against the simulator's truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import shadowprice
from shadowprice import InputError
from tests.helpers import is_near
from tests.planning.scored import PRICES, ROLES, alarms, effects, scored, true_gain, unscored


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("retest") / "spring"
    shadowprice.train(unscored(), **ROLES, arm_cost=PRICES, out=path)
    return path


@pytest.fixture(scope="module")
def run(folder):
    return shadowprice.load(folder)


def truth(run, rows, budget=0.6):
    return true_gain(rows, shadowprice.allocate(run, rows, budget * len(rows))) / len(rows)


def test_an_unchanged_run_holds_although_all_sales_have_risen(run):
    rows = unscored(seed=1)
    found = shadowprice.evaluate(run, 0.6, on=rows)
    risen = shadowprice.evaluate(run, 0.6, on=rows.assign(sales=rows["sales"] + 500))
    assert not found.stale
    assert found.conclusion.startswith("The run still holds")
    assert is_near(found.extra_revenue, truth(run, rows))
    assert vars(risen.extra_revenue) == pytest.approx(vars(found.extra_revenue), abs=1e-3)
    assert all(is_near(x.measured, x.predicted) for x in found.deciles[3:7])
    assert found.deciles[0].measured.low > found.deciles[9].measured.high


def test_a_run_whose_effect_has_vanished_is_stale(folder, result):
    unscored(seed=1, strength=0).to_csv("new.csv", index=False)
    found = result(f"evaluate {folder} --on new.csv --budget-per-head 0.6")
    assert found["stale"]
    assert found["promised"]["extra_revenue"]["low"] > found["extra_revenue"]["high"]


def test_a_run_is_stale_if_only_its_targeting_has_stopped_working(run):
    rows = unscored(12_000, 1, strength=0)
    rows["sales"] += 2.1 * rows["offer"].map(PRICES).fillna(0)
    found = shadowprice.evaluate(run, 0.6, on=rows)
    assert found.stale
    assert "gain over an untargeted plan" in found.conclusion


def test_other_people_get_their_own_promise(run):
    rows = unscored(12_000, 1).query("x < 0")
    found = shadowprice.evaluate(run, 0.3, on=rows)
    assert not found.stale
    assert found.promised.extra_revenue.high < shadowprice.evaluate(run, 0.3).extra_revenue.low


def test_a_small_experiment_does_not_vouch_for_a_run(run):
    found = shadowprice.evaluate(run, 0.02, on=unscored(150, 1))
    assert found.standing == "unclear"


def test_challengers_are_paired_with_the_champion(run):
    def with_noise(rows):
        return rows.rename(columns=lambda x: x.replace("uplift", "old uplift"))

    noisy = shadowprice.adopt(with_noise(scored(noise=4)), **ROLES, arm_cost=PRICES, prefix="old ")
    rows = with_noise(scored(8_000, 1, noise=4))
    found = shadowprice.evaluate({"old": noisy, "new": run, "same": run}, 0.6, on=rows)
    assert found.challengers["new"].verdict == "better"
    assert is_near(found.challengers["new"].gain, truth(run, rows) - truth(noisy, rows))
    assert (
        shadowprice.evaluate([run, run], 0.6, on=unscored(seed=1)).challengers["run 2"].gain.high
        == 0
    )


def test_scores_with_no_experiment_are_measured_on_one():
    rows = scored(seed=1).assign(cost_big=3, cost_small=1)
    run = shadowprice.adopt(rows[:100].drop(columns=["offer", "sales"]), control="none")
    with pytest.raises(InputError, match="came with none"):
        shadowprice.evaluate(run, 0.6)
    found = shadowprice.evaluate(run, 0.6, on=rows, treatment="offer", revenue="sales")
    assert is_near(found.extra_revenue, truth(run, rows))
    assert "was predicted" in found.conclusion


def test_the_new_experiments_own_design_counts():
    run = shadowprice.adopt(unscored(), **ROLES, arm_cost=PRICES, learner=LinearRegression())
    rows, rng = unscored(6_000, 1, strength=0), np.random.default_rng(3)
    store = np.arange(6_000) // 100
    offer = np.array(["none", "big", "small"])[store % 3]
    rows = rows.assign(store=rng.permutation(60)[store], offer=offer).sample(frac=1, random_state=0)
    rows = rows.assign(sales=rows["sales"] + rng.normal(0, 5, 60)[rows["store"]], id=range(6_000))
    found = shadowprice.evaluate(run, 0.6, on=rows)
    assert found.extra_revenue.high - found.extra_revenue.low > 1.2


def test_rows_that_the_run_learnt_from_are_no_test(run):
    with pytest.raises(InputError, match="learnt from this file"):
        shadowprice.evaluate(run, 0.6, on=unscored())
    found = shadowprice.evaluate(run, 0.6, on=pd.concat([unscored()[:500], unscored(seed=1)]))
    assert "repeats rows that the run learnt from" in alarms(found)
    assert found.standing == "unclear"

    again = unscored()
    arm = np.random.default_rng(5).integers(3, size=len(again))
    again["offer"] = np.array(["none", "big", "small"])[arm]
    again["sales"] = (
        unscored(seed=2, strength=0)["sales"] + effects(again.x, again.z)[range(len(arm)), arm]
    )
    assert not alarms(shadowprice.evaluate(run, 0.6, on=again))


def test_other_offers_are_refused(run):
    with pytest.raises(InputError, match="its offers are 'none', 'big', and"):
        shadowprice.evaluate(run, 0.6, on=unscored(seed=1).query("offer != 'small'"))


def test_the_qini_curve_is_radcliffes():
    rows = scored(1_000).query("offer != 'small'").drop(columns="uplift_small")
    found = shadowprice.evaluate(shadowprice.adopt(rows, **ROLES), 0.5)
    curve = found.qini_curve().set_index("share")["qini"]
    for share in (0.5, 1):
        best = rows.nlargest(round(share * len(rows)), "uplift_big").groupby("offer")["sales"]
        expected = best.sum()["big"] - best.mean()["none"] * best.size()["big"]
        assert curve[share] == pytest.approx(expected / len(rows), rel=0.02)


def test_a_feature_from_after_the_offer_or_an_outcome_in_cents_judges_nothing(run):
    rows = unscored(seed=1)
    for table, options in ((rows.assign(z=rows["sales"] - 20), {}), (rows, {"after": ["z"]})):
        with pytest.raises(InputError, match="'z', which here was recorded after"):
            shadowprice.evaluate(run, 0.6, on=table, **options)
    found = shadowprice.evaluate(run, 0.6, on=rows.assign(sales=100 * rows["sales"]))
    assert (found.standing, "as if its unit" in alarms(found)) == ("unclear", True)
    assert "repeats rows" in alarms(shadowprice.evaluate(run, 0.6, on=unscored().round(4)))


def test_a_fixed_price_that_has_risen_is_seen(run):
    rows = unscored(seed=1)
    rows["paid"] = 3 * rows["offer"].map(PRICES).fillna(0)
    found = shadowprice.evaluate(run, 0.6, on=rows, cost="paid")
    assert found.stale
    assert found.spend.estimate == pytest.approx(1.8, rel=0.05)
