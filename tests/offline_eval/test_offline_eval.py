import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.offline_eval.simulator import RANKERS, Ranker, simulate_requests
from shadowprice.options.offline_eval import Stakes
from tests.helpers import contains, said
from tests.runs.test_stored import STORED

NAMES = {"request": "request_id", "policy": "policy", "logged": "live", "reward": "click"}


def ope(drawn, **options):
    return shadowprice.ope(drawn.table.drop(columns="propensity"), **NAMES, **options)


@pytest.fixture(scope="module")
def shop():
    return simulate_requests(25_000, 5)


@pytest.fixture(scope="module")
def found(shop):
    return ope(shop, controls=True)


def test_a_clear_and_covered_winner_is_trusted(shop, found):
    assert (found.verdict, found.best) == ("trust-offline", "better fit")
    for candidate in found.candidates:
        true_value = shop.values[candidate.name]
        gain = candidate.gain
        assert gain.estimate == pytest.approx(true_value - shop.values["live"], abs=0.006)
        assert gain.low < gain.estimate < gain.high < gain.low + 0.015
        assert candidate.value == pytest.approx(found.live.value + gain.estimate)
        assert 0.007 < candidate.high - candidate.low < 0.015
        assert candidate.cold_start < 0.02 < candidate.ess < 1
    assert len(found.estimators) >= 6
    # Every estimator shares the noise of the logged clicks, which a gain leaves out.
    true_gain = shop.values["better fit"] - shop.values["live"]
    for values in found.estimators.values():
        assert values["better fit"] - found.live.value == pytest.approx(true_gain, abs=0.01)


def test_a_mostly_new_candidate_goes_to_a_test_and_moves_no_other_figure(shop, found):
    copies = {f"copy {n}": RANKERS["live"] for n in range(3)}
    drawn = simulate_requests(25_000, 5, RANKERS | {"new": Ranker(fit=0.2, new=2.2)} | copies)
    wider = ope(drawn, daily_requests=1_000)
    by_name = {x.name: x for x in wider.candidates}
    assert (wider.verdict, wider.cause) == ("ab-test", "cold-start")
    assert "unreliable" not in said(wider.notices)
    truly_new = drawn.table.query("policy == 'new'")["is_new"].mean()
    assert by_name["new"].cold_start == pytest.approx(truly_new, abs=0.03)
    assert contains(by_name["new"], drawn.values["new"])
    for before in found.candidates:
        after = by_name[before.name]
        assert [after.ess, after.cold_start] == pytest.approx(
            [before.ess, before.cold_start], abs=0.05
        )
        assert after.value == pytest.approx(before.value, abs=0.005)
    test = wider.test
    rate = wider.live.value
    assert {"live", "new"} <= {*test.policies}
    usual = 2 * 2.8**2 * rate * (1 - rate) / (0.05 * rate) ** 2
    assert usual < test.requests_each < 1.6 * usual
    assert test.days == np.ceil(test.requests_each * len(test.policies) / 1_000)


def test_one_worse_candidate_means_keep_what_runs_today():
    found = ope(simulate_requests(15_000, 6, {"live": Ranker(fit=0.5), "worse": Ranker(fit=0)}))
    assert (found.verdict, found.best) == ("trust-offline", "live")
    assert found.explanation.startswith("Keep what runs today")
    with pytest.raises(InputError, match="ceiling"):
        found.run.decide(Stakes(ceiling=0.001))


def test_a_blind_classifier_is_not_taken_for_overlap():
    found = ope(simulate_requests(6_000, 7), features=["taste", "is_member"])
    assert (found.verdict, found.cause) == ("ab-test", "blind")
    assert "blind" in said(found.notices)


def test_logged_propensities_give_the_textbook_estimate():
    table = simulate_requests(6_000, 8).table
    found = shadowprice.ope(table, **NAMES, clip=1e6)
    live, other = (table[table["policy"] == x].reset_index() for x in ("live", "better fit"))
    same = (live[["style", "price"]] == other[["style", "price"]]).all(axis=1)
    assert found.estimators["IPS"]["better fit"] == pytest.approx(
        (same * live["click"] / live["propensity"]).mean()
    )


def test_one_row_a_request_with_an_item_table_and_a_real_reward(result):
    rng = np.random.default_rng(9)
    n = 5_000
    quality = np.linspace(0, 5, 10)
    live, better = rng.integers(10, size=n), np.maximum(*rng.integers(10, size=(2, n)))
    log = pd.DataFrame({"hour": rng.integers(24, size=n), "live": live, "better": better})
    log.assign(profit=quality[live] - 1 + rng.normal(0, 2, n)).to_csv("log.csv", index=False)
    pd.DataFrame({"item_id": range(10), "quality": quality}).to_csv("items.csv", index=False)
    found = result(
        "ope log.csv --choices better --logged live --reward profit --items items.csv --out run"
    )
    [candidate] = found["candidates"]
    assert (found["verdict"], found["best"]) == ("trust-offline", "better")
    assert candidate["value"] == pytest.approx(quality[better].mean() - 1, abs=0.2)
    assert candidate["high"] - candidate["low"] < 0.25
    assert shadowprice.load("run").decide().candidates[0].value == candidate["value"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x[:-3], "'cheapest first' is missing for 3 requests"),
        (lambda x: pd.concat([x, x[:1]]), "duplicate rows"),
        (lambda x: x.fillna({"click": 0}), "reward for a policy other than the logged"),
        (lambda x: x.replace({"policy": {"live": "prod"}}), "logged policy 'live' is not in"),
    ],
)
def test_a_bad_log_names_the_cause(spoil, message):
    with pytest.raises(InputError, match=message):
        shadowprice.ope(spoil(simulate_requests(500).table), **NAMES)


def choices(n=5_000):
    """The candidate shows the better half of ten items, and truly earns 44% more."""
    rng = np.random.default_rng(0)
    live, new = rng.integers(10, size=n), rng.integers(5, 10, n)
    click = rng.random(n) < np.linspace(0.05, 0.45, 10)[live]
    return pd.DataFrame({"age": rng.integers(18, 70, n), "live": live, "new": new, "click": click})


def wide_ope(table, **options):
    return shadowprice.ope(
        table, **{"choices": ["new"], "logged": "live", "reward": "click"} | options
    )


def test_columns_recorded_with_the_reward_are_left_out():
    table = choices()
    table = table.assign(paid=table["click"] * np.linspace(8, 12, 5_000), user_id="anonymous")
    found = wide_ope(table, reward="paid")
    assert "'click' is left out" in said(found.notices)
    assert "not taken to name users" in said(found.notices)
    assert found.candidates[0].gain.estimate == pytest.approx(1.11, abs=0.32)


def test_ids_that_the_log_never_showed_are_cold():
    rng = np.random.default_rng(1)
    live = np.where(rng.random(5_000) < 0.5, rng.integers(80, size=5_000), 100 + np.arange(5_000))
    new = np.where((np.arange(5_000) % 2 == 0) & (live >= 100), live + 10_000, live)
    found = wide_ope(choices().assign(live=live, new=new))
    assert found.candidates[0].cold_start == pytest.approx((new != live).mean(), abs=0.01)
    assert found.verdict == "ab-test"


def test_propensities_that_do_not_add_up_are_not_used():
    found = wide_ope(choices().assign(propensity=0.04))
    assert "does not fit" in said(found.notices)
    assert found.run.scores.known_weight is None
    assert found.candidates[0].value == pytest.approx(0.361, abs=0.042)


def test_a_few_heavy_rows_without_a_click_settle_nothing():
    rng = np.random.default_rng(0)
    chance = np.r_[0.81, [0.01] * 19]
    live, new = rng.choice(20, 5_000, p=chance), rng.integers(1, 20, 5_000)
    # The candidate's 50 rows get no click, as they would one time in five at its true rate of 3%.
    click = (rng.random(5_000) < np.where(live, 0.03, 0.02)) & (live != new)
    found = wide_ope(choices().assign(live=live, new=new, click=click, propensity=chance[live]))
    exact = -np.log(0.025) / (live == new).sum()
    assert found.candidates[0].high == pytest.approx(exact, rel=0.3)
    assert found.verdict == "ab-test"


def test_a_copy_of_the_live_policy_needs_no_test():
    found = wide_ope(choices().assign(new=lambda x: x["live"]))
    assert (found.verdict, found.best) == ("trust-offline", "live")
    assert found.candidates[0].gain.high == 0


def test_a_card_leads_with_the_best_supported_choice_within_possible_values():
    found = ope(simulate_requests(3_000, 1, RANKERS | {"far": Ranker(new=6)}))
    assert "Expected gain: 'better fit'" in found.explanation
    found = shadowprice.load(STORED / "evaluation").decide()
    assert min(x.low for x in found.candidates) < 0
    shown = found.as_shown()
    assert min(x.low for x in shown.candidates) == 0
    assert min(x.gain.low for x in shown.candidates) == pytest.approx(-found.live.value)


def test_the_traffic_comes_from_the_logs_own_dates():
    table = simulate_requests(2_800, 1).table
    day = pd.to_timedelta(table["request_id"].factorize()[0] // 100, "D")
    found = shadowprice.ope(table.assign(date=pd.Timestamp("2026-03-01") + day), **NAMES)
    assert found.stakes.daily_requests == pytest.approx(100, rel=0.04)
