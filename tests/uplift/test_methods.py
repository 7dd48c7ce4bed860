"""Every method works end to end, and each has the property that makes it that method."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from scipy.stats import wasserstein_distance

import shadowprice
from shadowprice import InputError
from shadowprice.uplift import registry
from shadowprice.uplift.baselines import causal_forest, representation
from shadowprice.uplift.baselines.trees import FoldRows
from shadowprice.uplift.registry import METHODS
from tests.helpers import TOY, TOY_PRICES, said, toy


def train(method, experiment, log=None, **options):
    options = options if "cost" in options else {"arm_cost": TOY_PRICES, **options}
    return shadowprice.train(experiment, log, **TOY, method=method, **options)


def lift(run, people, offer="small"):
    scores = shadowprice.predict(run, people)
    return scores[f"revenue_{offer}"] - scores["revenue_none"]


def with_costs(table):
    return table.assign(paid=table.offer.map({"none": 0, **TOY_PRICES}) * (0.5 + expit(table.z)))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_targets_keeps_the_budget_and_reloads(method, tmp_path):
    experiment, log = with_costs(toy(1_500)), with_costs(toy(2_500, seed=1))
    audience = toy(seed=2)
    run = train(method, experiment, log, cost="paid", out=tmp_path / "run")
    plan = shadowprice.allocate(tmp_path / "run", audience, 1_200)
    assert plan.table.equals(shadowprice.allocate(run, audience, 1_200).table)
    if not METHODS[method].is_trees:
        terms = run.history.filter(like="loss_")
        assert (terms.notna().sum(axis="columns") >= 2).all()
        np.testing.assert_allclose(terms.sum(axis="columns"), run.history["loss"], atol=1e-9)
    funded = with_costs(audience.assign(offer=plan.table["treatment"]))
    assert funded["paid"].sum() == pytest.approx(1_200, rel=0.1)
    # Without targeting, each unit of cost would earn 1.
    earned = funded.offer.map({"none": 0, "small": 1, "big": 1.5}) @ (2 + 2 * audience.x)
    assert earned > 1.5 * 1_200


@pytest.mark.parametrize("method", ["bi-dfcl-pifd", "dhcl", "tsm-cf", "cfr-wass", "lgbm-x"])
def test_two_arms_are_enough(method):
    experiment, log = (toy(1_200, seed, shares=(0.5, 0.5, 0)) for seed in (0, 1))
    run = train(method, experiment, log, arm_cost={"small": 2})
    assert shadowprice.evaluate(run, 1).aucc > 0.56  # A random order gives 0.5.


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("ips", {}, "needs a log"),
        ("bi-dfcl-ppl", {}, "needs a log"),
        ("tsm-sl", {"learn_from": "both"}, "needs a log"),
        ("dhcl", {"learn_from": "log"}, "only from 'experiment'"),
        ("tsm-cf", {}, r"pip install '.\[econml\]'"),
        ("bi-dfcl", {"gate": 2}, "from 0 to 1"),
    ],
)
def test_what_cannot_run_is_refused_before_any_file_is_read(method, options, message, monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=message):
        train(method, "absent.csv", **options)


def test_an_option_that_a_method_ignores_is_named():
    assert "--gate has no effect" in said(train("lgbm-t", toy(300), gate=0.5).record.notices)


@cache
def overstating_log():
    """A hidden confounder makes the offers look 3 better than they are."""
    return toy(4_000, seed=1).assign(sales=lambda t: t.sales + 3 * (t.offer != "none"))


@cache
def bias_of(method, **options):
    people = toy(seed=2)
    run = train(method, toy(2_000), overstating_log(), **options)
    return (lift(run, people) - 2 - 2 * people.x).mean()


def test_tsm_sl_learns_from_what_it_is_told_to_and_pools_by_default():
    biases = [
        bias_of("tsm-sl", learn_from="experiment"),
        bias_of("tsm-sl"),
        bias_of("tsm-sl", learn_from="log"),
    ]
    assert biases == pytest.approx([0, 2, 3], abs=0.5)


@pytest.mark.parametrize("method", ["bi-dfcl-ppl", "kd-label", "cause", "autodebias"])
def test_fusion_methods_remove_some_of_a_hidden_confounders_bias(method):
    assert bias_of(method) < bias_of("tsm-sl", learn_from="log") - 0.3


@cache
def error_with_a_rigid_network(method):
    """The offer mostly went where z is high, and a linear model cannot fit the baseline z²."""
    rng = np.random.default_rng(0)

    def table(n, lean):
        z = rng.uniform(-2, 2, n)
        is_offered = rng.random(n) < np.where(np.abs(z) > 1, 0.5 + lean, 0.5 - lean)
        return pd.DataFrame(
            {
                "z": z,
                "offer": np.where(is_offered, "small", "none"),
                "sales": z**2 + is_offered + rng.normal(0, 0.3, n),
            }
        )

    experiment, log = table(2_000, 0), table(6_000, 0.35)
    with pytest.MonkeyPatch.context() as patch:
        # Only the outcome network is made rigid; the other networks keep their hidden layers.
        build = registry.NetworkModel.__init__

        def rigid(model, blueprint):
            build(model, blueprint)
            model.network.tower.trunk._activation = lambda x: x

        patch.setattr(registry.NetworkModel, "__init__", rigid)
        options = {"learn_from": "log"} if method == "tsm-sl" else {}
        run = train(method, experiment, log, arm_cost={"small": 1}, **options)
        return abs(lift(run, experiment).mean() - 1)


@pytest.mark.parametrize("method", ["ips", "dr-jt", "ltd-ips", "ltd-dr"])
def test_weighting_removes_a_bias_that_the_plain_learner_keeps(method):
    assert error_with_a_rigid_network("tsm-sl") > 1
    assert error_with_a_rigid_network(method) < 0.5


def hidden_units(run, people):
    features, _ = run.record.blueprint.encoder.encode(
        shadowprice.data.io.reading.read_table(people)
    )
    with torch.inference_mode():
        return run.model.network(torch.tensor(features)).hidden


@cache
def log_led_by_city():
    """The city sets the offer. It matters to sales too, so a plain network keeps it."""
    log = toy(9_000, seed=1).assign(sales=lambda t: t.sales + 1.5 * (t.city == "Ulm"))
    is_usual = log.offer == log.city.map({"Köln": "none", "Bonn": "small", "Ulm": "big"})
    return log[is_usual | (log.index % 6 == 0)]


@cache
def imbalance_under(method):
    log = log_led_by_city()
    run = train(method, toy(), log, learn_from="log")
    arm = torch.tensor(log.offer[:900].factorize()[0])
    everyone = torch.ones(5, 900, dtype=bool)
    return representation.imbalance_of(
        representation.mmd, hidden_units(run, log[:900]), arm, everyone, 3
    ).mean()


def test_dragonnet_keeps_what_predicts_the_offer():
    assert imbalance_under("dragonnet") > 1.5 * imbalance_under("tsm-sl")


@pytest.mark.parametrize("method", ["cfr-mmd", "cfr-wass"])
def test_cfr_removes_what_predicts_the_offer(method, monkeypatch):
    """The usual weights are so light that noise can hide their effect."""
    measure, _ = METHODS[method].fit.args
    heavier = partial(representation.fit_cfr, measure, 3.0)
    monkeypatch.setitem(METHODS, method, replace(METHODS[method], fit=heavier))
    assert imbalance_under(method) < 0.7 * imbalance_under("tsm-sl")


def test_the_balancing_distances_match_independent_answers():
    points = torch.cat([torch.linspace(0, 1, 50), torch.linspace(2, 3, 50)])
    distance = (points[:, None] - points).abs()[None]
    first = torch.zeros(1, 1, 100)
    both = torch.full((1, 1, 100), 0.01)
    first[..., :50] = 0.02
    exact = wasserstein_distance(points[:50], points)
    assert float(representation.wasserstein(distance, first, both)) == pytest.approx(exact, rel=0.1)
    kernel = (-((distance[0] / torch.pdist(points[:, None]).median()) ** 2) / 2).exp()
    by_definition = kernel[:50, :50].mean() + kernel.mean() - 2 * kernel[:50].mean()
    assert float(representation.mmd(distance, first, both)) == pytest.approx(
        float(by_definition), rel=1e-4
    )


def test_kd_feature_carries_over_what_only_the_teacher_saw():
    """In the experiment z drives sales; in the log it does not."""
    log = toy(4_000, seed=1).assign(sales=lambda t: t.sales - t.z)
    people = toy(seed=2)
    experiment = toy(3_000).assign(sales=lambda t: t.sales + 4 * t.z)

    def trace_of_z(method, **options):
        run = train(method, experiment, log, epochs=15, **options)
        high, low = (hidden_units(run, people.assign(z=z)) for z in (1, -1))
        return (high - low).abs().mean()

    assert trace_of_z("kd-feature") > 3 * trace_of_z("tsm-sl", learn_from="log")


@cache
def spread_of_lifts(method):
    return lift(train(method, toy(2_000), epochs=10), toy(seed=2)).std()


@pytest.mark.parametrize("method", ["dfcl-dpl", "dfcl-ppl"])
def test_policy_losses_sharpen_the_choice_between_offers(method):
    assert spread_of_lifts(method) > 1.06 * spread_of_lifts("tsm-sl")


def test_dhcl_learns_the_return_on_each_step_and_claims_no_revenue():
    run = train("dhcl", toy(8_000, gain=lambda x: 3 + x))
    people = toy(seed=2)
    scores = shadowprice.predict(run, people)
    first_step = (scores["score_small"] - scores["score_none"]) / 2
    assert (first_step - (3 + people.x) / 2).abs().mean() < 0.3
    assert not any(name.startswith("revenue") for name in scores)
    assert shadowprice.allocate(run, people, 500).table["expected_revenue"].isna().all()


def test_the_stored_causal_forest_gives_econmls_effects():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=(1_500, 4)).astype(np.float32), rng.integers(3, size=1_500)
    sample = FoldRows(x, arm, arm * x[:, 0] + rng.normal(size=1_500), x[:, 3] > 1, 3, 0)
    estimator = causal_forest.CausalForest().estimate(sample)
    arrays = causal_forest.forest_arrays(estimator)
    assert len(arrays["roots"]) == 200
    stored = causal_forest.forest_effects(arrays, x)
    np.testing.assert_allclose(stored, estimator.const_marginal_effect(x), atol=1e-6)


def test_the_x_learner_borrows_strength_for_a_small_arm_and_the_s_learner_shares_the_baseline():
    def world(n, seed):
        return toy(n, seed, shares=(0.96, 0.04, 0), gain=lambda x: 2).assign(
            sales=lambda t: t.sales + 5 * np.sin(3 * t.z)
        )

    s, t, x = (
        (lift(train(name, world(5_000, 0), arm_cost={"small": 2}), world(500, 1)) - 2).abs().mean()
        for name in ("lgbm-s", "lgbm-t", "lgbm-x")
    )
    assert max(s, x) < 0.8 * t
