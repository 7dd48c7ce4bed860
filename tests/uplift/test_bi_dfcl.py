from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import shadowprice
from benchmarks.contest import our_regrets, peer_regrets, run_regret
from shadowprice.data.simulator import OFFERS, Simulated, simulate
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.uplift.core.splits import Splits
from shadowprice.uplift.fitting import fit_method
from tests.helpers import SHOP, TOY, TOY_PRICES, is_near, said, study_of, toy


def train(experiment, log=None, **options):
    return shadowprice.train(experiment, log, **TOY | {"arm_cost": TOY_PRICES} | options)


def shop_regret(run, audience):
    order = [OFFERS.index(label) for label in run.record.labels]
    return run_regret(
        run, Simulated(audience.table, audience.revenue[:, order], audience.cost[:, order])
    )


def test_the_plan_earns_and_spends_what_it_says(shop_run, shop_audience):
    plan = shadowprice.allocate(shop_run, shop_audience.table, 6_000)
    chosen = np.arange(plan.rows), [OFFERS.index(label) for label in plan.table["treatment"]]
    assert plan.verdict == "targeting-helps"
    earned = (shop_audience.revenue - shop_audience.revenue[:, :1])[chosen].sum()
    spent = shop_audience.cost[chosen].sum()
    for interval, truth in ((plan.extra_revenue, earned), (plan.spend, spent)):
        assert is_near(interval, truth)
        assert interval.high - interval.low < truth
    assert spent == pytest.approx(6_000, rel=0.15)


def test_a_confounded_log_still_helps(shop_run, shop_audience):
    """The gain is clearest beside a small experiment."""
    experiment = simulate("experiment", 1_500, 7).table
    alone = shadowprice.train(experiment, **SHOP)
    helped = shadowprice.train(experiment, simulate("log", 30_000, 7).table, **SHOP, epochs=2)
    assert "experiment alone" in said(alone.record.notices)
    assert shop_regret(helped, shop_audience) < shop_regret(alone, shop_audience)
    assert shop_regret(shadowprice.load(shop_run), shop_audience) < 0.3


def test_regret_is_near_the_best_peers_and_below_the_worst_in_a_small_world():
    world = "segments", 50, 0.1, True
    ours, peers = our_regrets(*world)["ours"], peer_regrets(*world).values()
    assert ours < min(1.5 * min(peers), max(peers))


def test_a_log_that_says_the_opposite_is_overruled():
    log = toy(20_000, seed=1, gain=lambda x: 2 - 2 * x).assign(sales=lambda t: t.sales * 100)
    audience = toy(seed=2)
    scores = shadowprice.predict(train(toy(3_000), log), audience)
    error = scores["revenue_small"] - scores["revenue_none"] - (2 + 2 * audience.x)
    assert error.abs().mean() < 0.4


def test_a_folds_outcomes_influence_nothing_that_scores_it():
    """Its people are in the log too, and their outcomes there must not reach it either."""
    experiment = toy(900).assign(id=np.arange(900) // 2)
    log = toy(1_200, seed=1).assign(id=np.arange(1_200) // 2)
    study = study_of(experiment, log, id="id")
    splits = Splits.deal(study, 0, torch.device("cpu"))
    assert all(len(splits.fold[study.experiment.person == i].unique()) == 1 for i in range(450))

    def scrambled(rows, is_changed):
        # A permutation leaves the outcome's overall scale, the one thing that folds share.
        revenue = rows.revenue.copy()
        revenue[is_changed] = revenue[is_changed][::-1]
        return replace(rows, revenue=revenue)

    is_own = splits.fold == 0
    changed = replace(
        study,
        experiment=scrambled(study.experiment, is_own),
        log=scrambled(study.log, splits.log_fold == 0),
    )
    before, after = (
        fit_method(x, TrainingSettings(), ignore).evidence.predictions.revenue
        for x in (study, changed)
    )
    assert torch.equal(before[is_own], after[is_own])
    assert (before - after)[~is_own].abs().mean() > 0.1


def test_the_same_values_give_the_same_model_whatever_the_format(tmp_path):
    table = toy(600).assign(flag=lambda t: t.z > 0, x=lambda t: t.x.where(t.index % 9 > 0))
    table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    table[table.columns[::-1]].to_parquet(tmp_path / "a.parquet")
    runs = (
        train(tmp_path / "a.csv", features=["x", "city", "flag"]),
        train(
            tmp_path / "a.parquet", features=["flag", "x", "city"], arm_cost={"big": 5, "small": 2}
        ),
        train(table, features=["x", "city", "flag"], seed=1),
    )
    first, second, reseeded = (shadowprice.predict(run, table) for run in runs)
    assert first.equals(second)
    assert not first.equals(reseeded)


def test_a_score_does_not_depend_on_who_else_is_in_the_file(shop_run, shop_audience):
    everyone = shadowprice.predict(shop_run, shop_audience.table)
    for rows in ([4_321], [7_999, 5, 77]):
        some = shadowprice.predict(shop_run, shop_audience.table.iloc[rows])
        assert some.equals(everyone.iloc[rows])


def test_epochs_are_exact():
    assert train(toy(600), toy(1_000, seed=1), epochs=3).record.effort.rows_seen == 3_000
    assert train(toy(600), epochs=40).record.effort.rows_seen == 24_000


def test_a_few_hundred_rows_agree_with_the_arm_means_within_a_wide_band():
    table = toy(300)
    run = train(table)
    scores = shadowprice.predict(run, table)
    for label, mean in table.groupby("offer")["sales"].mean().items():
        assert scores[f"revenue_{label}"][table.offer == label].mean() == pytest.approx(
            mean, abs=0.4
        )
    extra = shadowprice.evaluate(run, 1).extra_revenue
    assert 0.3 < extra.high - extra.low < 2


def test_profit_keeps_its_sign_and_units():
    rng = np.random.default_rng(0)
    table = toy(4_000)
    profit = np.where(table.x > 0, rng.exponential(200, 4_000).clip(max=900), -40)
    table["sales"] = profit * (rng.random(4_000) < 0.2)
    scores = shadowprice.predict(train(table), table)["revenue_none"]
    assert scores[table.x < -0.5].mean() == pytest.approx(-8, abs=6)
    assert scores[table.x > 0.5].mean() == pytest.approx(40, abs=16)


def test_an_offer_with_no_purchases_gives_finite_numbers_and_a_real_band():
    table = toy().assign(sales=lambda t: ((t.z > 1) & (t.offer != "big")) * t.sales)
    run = train(table, redeemed="sales")
    assert "for everyone who got 'big'" in said(run.record.notices)
    scores = shadowprice.predict(run, table)
    assert np.isfinite(scores.to_numpy()).all()
    assert (scores["cost_big"] > 0).all()
    extra = shadowprice.evaluate(run, 0.1).extra_revenue
    assert extra.low < extra.estimate < extra.high


def test_nobody_is_funded_when_every_offer_harms():
    table = toy(3_000, gain=lambda x: -3)
    assert shadowprice.allocate(train(table), table, 1e6).mix["none"] == 3_000


def test_targeting_is_seldom_claimed_when_everyone_gains_the_same():
    """At the nominal 2.5%, four false claims in twelve come once in 6,000 times."""
    runs = (train(toy(1_000, seed, gain=lambda x: 2)) for seed in range(12))
    assert [shadowprice.evaluate(run, 1).verdict for run in runs].count("targeting-helps") <= 3


def test_with_no_features_the_plan_is_untargeted():
    table = toy()[["offer", "sales"]]
    assert shadowprice.allocate(train(table), table, 1_000).mix == {
        "none": 1_000,
        "big": 0,
        "small": 500,
    }


def test_a_log_made_by_a_fixed_rule_is_shown_to_lack_overlap():
    log = toy(15_000, seed=1)
    log = log[log.offer == pd.cut(log.z, [-9, -0.5, 0.5, 9], labels=["none", "small", "big"])]
    assert "little overlap" in said(train(toy(), log).record.notices)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_decides_as_well_as_the_cpu(shop_run, shop_audience):
    experiment, log = simulate("experiment", 12_000, 7).table, simulate("log", 50_000, 7).table
    run = shadowprice.train(experiment, log, **SHOP, device="cuda")
    on_cpu = shop_regret(shadowprice.load(shop_run), shop_audience)
    assert shop_regret(run, shop_audience) == pytest.approx(on_cpu, abs=0.03)
