from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

import shadowprice
from benchmarks.contest import run_regret, tables
from benchmarks.worlds import ROLES
from shadowprice.uplift.core.links import LINKS
from shadowprice.uplift.splines.grid import Grid, Tally
from shadowprice.uplift.splines.sample import Sample
from shadowprice.uplift.splines.stepwise import stepwise
from tests.helpers import TOY, said


def drawn(n_rows, seed, gain, level=lambda x: x.x0, noise=0.3):
    """The table, and each person's true effect."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    people["store"] = rng.integers(300, size=n_rows)
    is_given, effect = rng.random(n_rows) < 0.5, gain(people)
    sales = level(people) + is_given * effect + noise * rng.normal(size=n_rows)
    return people.assign(offer=np.where(is_given, "small", "none"), sales=sales), effect


def missed_share(run, people, effect):
    scores = shadowprice.predict(run, people)
    return np.var(scores["revenue_small"] - scores["revenue_none"] - effect) / np.var(effect)


@pytest.mark.parametrize("seed", range(5))
def test_stepwise_finds_the_best_subset_and_its_posterior_mean(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 7)) + 0.5 * rng.normal(size=(200, 1))
    y = x @ (rng.normal(0, 0.4, 7) * (rng.random(7) < 0.5)) + rng.normal(size=200)
    gram, score, precision = x.T @ x, x.T @ y, np.full(7, 4.0)

    def solved(chosen):
        hessian = (gram + np.diag(precision))[np.ix_(chosen, chosen)]
        mean = np.zeros(7)
        mean[chosen] = np.linalg.solve(hessian, score[chosen])
        occam = np.log(precision[chosen]).sum() - np.linalg.slogdet(hessian)[1]
        return (mean @ score + occam) / 2 - 2 * chosen.sum(), mean.tolist()

    _, best = max(solved(np.array(x)) for x in product([False, True], repeat=7))
    found = stepwise(gram, score, precision, rng.random(7) < 0.5, np.ones(7), lambda x: 2 + 0.0 * x)
    assert found == pytest.approx(best)


def test_a_tally_is_the_sum_in_each_bin():
    rng = np.random.default_rng(0)
    features = torch.tensor(np.c_[rng.normal(size=500), rng.random(500) < 0.1]).float()
    left, right = torch.tensor(rng.normal(size=(5, 500))).float().split([3, 2])
    bins = Grid(features).bins(features.T)
    is_in = (bins[:, None] == torch.arange(32)[:, None]).float()
    expected = torch.einsum("ibn,ln,rn->iblr", is_in, left, right).flatten(2)
    assert torch.allclose(Tally(bins)(left, right), expected, atol=1e-3)
    assert torch.equal(bins[1].float(), features[:, 1])


def test_sharp_rules_are_learnt_far_better_than_by_the_towers_alone():
    def gain(x):
        return 2.0 * ((x.x1 > 0.5) & (x.x2 < 0)) + (x.x3 > -1)

    table, audience = drawn(3_000, 0, gain)[0], drawn(2_000, 1, gain)
    both, towers = (
        missed_share(shadowprice.train(table, **TOY, hyperparameters=x), *audience)
        for x in (None, {"spline_rounds": 0})
    )
    assert both < min(0.05, 0.6 * towers)


@pytest.mark.parametrize(
    "name, spelt", [("store", "shop {}".format), ("store_id", lambda x: 7 * x)]
)
def test_hundreds_of_stores_are_learnt_by_name_or_by_number(name, spelt, tmp_path):
    effects = np.random.default_rng(9).normal(size=300)
    (table, _), (people, effect) = (drawn(9_000, x, lambda x: effects[x.store]) for x in (0, 1))
    table, people = (x.assign(**{name: x.pop("store").map(spelt)}) for x in (table, people))
    shadowprice.train(table, **TOY, out=tmp_path / "run")
    assert missed_share(tmp_path / "run", people, effect) < 0.15
    assert "new or rare" not in said(shadowprice.predict(tmp_path / "run", people).attrs["notices"])
    assert shadowprice.allocate(tmp_path / "run", people, 2_000).explain().by == name
    strangers = shadowprice.predict(tmp_path / "run", people.assign(**{name: spelt(150.5)}))
    assert (strangers["revenue_small"] - strangers["revenue_none"]).abs().mean() < 0.5


def test_a_few_stores_that_stand_out_among_hundreds_are_found():
    def gain(people):
        return 15.0 * (people.store % 25 == 3)

    (table, _), (people, effect) = (drawn(6_000, seed, gain, noise=5) for seed in (0, 1))
    table, people = (x.assign(store=x.store.map("shop {}".format)) for x in (table, people))
    plan = shadowprice.allocate(shadowprice.train(table, **TOY), people, (effect > 0).sum())
    assert effect[plan.table["treatment"] == "small"].sum() > 0.8 * effect.sum()
    assert "differs from the experiment" not in said(plan.notices)


def test_a_skewed_outcome_gets_the_link_that_its_effects_follow():
    table, _ = drawn(3_000, 0, lambda x: 1 + 0.5 * x.x1, level=lambda x: x.x0 + x.x2 + x.x3)
    added = table.assign(sales=table.sales + 3 * table.x4.clip(0) ** 2)
    multiplied = table.assign(sales=np.exp(0.3 * table.sales))
    links = [shadowprice.train(x, **TOY).record.blueprint.links[0] for x in (added, multiplied)]
    assert links == ["identity", "log"]


def test_a_step_that_overshoots_is_cut_short():
    outcome = torch.tensor([1.0, 2, 3] * 500)
    none = torch.zeros_like(outcome)
    sample = Sample(none[None], none[None], outcome, none + 1, none, None, LINKS["log"], none, None)

    def step(change):
        return sample.safe_step(none, change, sample.working(none)[1])

    # The dispersion at the start is 5/3, and each row gains 2 ln 2 − 1.
    assert step(none + np.log(2)) == (1, pytest.approx(900 * (np.log(4) - 1), 1e-4))
    assert step(none + 3)[0] == 0.25
    assert step(none.index_fill(0, torch.tensor(7), 900))[0] == 0


def test_rare_corners_of_real_features_do_not_derail_the_logs_splines(real_data):
    """They are missing from the rows on which curvature is measured."""
    experiment, log, audience = tables("steps", 100, 1)
    assert run_regret(shadowprice.train(experiment, log, **ROLES.keywords()), audience) < 0.03
