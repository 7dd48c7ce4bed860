"""The GPU runs the same code as the CPU, and must agree with it."""

import numpy as np
import pytest
import torch

import shadowprice
from benchmarks import doses
from benchmarks.contest import run_regret, tables
from benchmarks.worlds import ROLES
from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.conversion.simulator import simulate_impressions
from shadowprice.offline_eval.simulator import simulate_requests
from shadowprice.options.training import TrainingSettings
from shadowprice.progress import ignore
from shadowprice.training import checkpoint, graphs, residence
from shadowprice.uplift.fitting import fit_method
from shadowprice.uplift.registry import METHODS
from tests.helpers import TOY, TOY_PRICES, study_of, toy

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

NETWORKS = [name for name, method in METHODS.items() if not method.is_trees]
VARIANTS = [
    "bi-dfcl hypergradient=cg cg-steps=5",
    "bi-dfcl gate=0.5",
    "bi-dfcl-ppl hypergradient=explicit bridge=reweighting",
    "bi-dfcl-ppl hypergradient=last-layer",
]


@pytest.fixture(scope="module")
def study():
    return study_of(toy(3_000), toy(6_000, 1))


def fit(study, entry, device="cuda", kept=None):
    settings = TrainingSettings(device=device, epochs=2, cg_steps=10).varied(entry)
    return fit_method(study, settings, ignore, kept)


def lifts(fitted):
    return fitted.evidence.predictions.extra_revenue[:, 1:]


@pytest.mark.parametrize("entry", NETWORKS + VARIANTS)
def test_every_network_learns_what_it_learns_on_the_cpu(study, entry):
    """The devices draw other random numbers, so the two agree only as two seeds would."""
    on_gpu, on_cpu = (lifts(fit(study, entry, device)) for device in ("cuda", "cpu"))
    assert np.corrcoef(on_gpu.flatten(), on_cpu.flatten())[0, 1] > 0.97


@pytest.mark.parametrize("family", ["misleading", "stores"])
def test_gates_and_levels_earn_what_they_earn_on_the_cpu(family):
    experiment, log, audience = tables(family, 2, 0.5)
    on_gpu, on_cpu = (
        run_regret(shadowprice.train(experiment, log, **ROLES.keywords(), device=x), audience)
        for x in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_cpu, 0.25)


def test_responses_to_amounts_agree():
    table = doses.discounts(0, "experiment", 8_000).table
    runs = (shadowprice.train(table, **doses.ROLES, dose=True, device=x) for x in ("cuda", "cpu"))
    on_gpu, on_cpu = (run.evidence.predictions.extra_revenue.flatten() for run in runs)
    assert np.corrcoef(on_gpu, on_cpu)[0, 1] > 0.97


@pytest.mark.parametrize("entry", ["bi-dfcl", "bi-dfcl-ppl", "dfcl-ppl", "autodebias"])
def test_replayed_steps_are_the_steps_themselves(study, entry, monkeypatch):
    replayed = fit(study, entry)
    monkeypatch.setattr(graphs, "_EAGER_CALLS", 10**9)
    eager = fit(study, entry)
    torch.testing.assert_close(lifts(replayed), lifts(eager), rtol=0.02, atol=0.02)
    assert replayed.history[0] == pytest.approx(eager.history[0], rel=0.02, abs=1e-3)


def test_a_log_in_pinned_memory_gives_the_same_model(study, monkeypatch):
    resident = lifts(fit(study, "bi-dfcl"))
    monkeypatch.setattr(residence, "SHARE_OF_FREE_MEMORY", 0)
    before = torch.cuda.memory_allocated()
    pinned = residence.resident(np.ones((10**6, 8), np.float32), torch.device("cuda"))
    assert pinned.is_cuda and torch.cuda.memory_allocated() - before < 10**6
    torch.testing.assert_close(lifts(fit(study, "bi-dfcl")), resident, rtol=0.02, atol=0.02)


def test_a_fit_goes_on_from_a_checkpoint(study, monkeypatch):
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr("shadowprice.training.loop._SECONDS_BETWEEN_REPORTS", 0)
    saved = []
    whole = fit(study, "bi-dfcl", kept=checkpoint.Checkpoint(None, saved.append))
    resumed = fit(study, "bi-dfcl", kept=checkpoint.Checkpoint(saved[-15]))
    torch.testing.assert_close(lifts(resumed), lifts(whole), rtol=0.02, atol=0.02)


def test_scores_and_plans_agree_and_the_run_opens_on_the_cpu(tmp_path):
    run = tmp_path / "run"
    people = toy(70_000, 2)
    shadowprice.train(toy(), toy(seed=1), **TOY, arm_cost=TOY_PRICES, device="cuda", out=run)
    on_gpu, on_cpu = (shadowprice.predict(run, people, device=x) for x in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu.to_numpy(float), on_cpu.to_numpy(float), 1e-4, 1e-4)
    alone = shadowprice.predict(run, people[500:503], device="cuda")
    assert (alone["revenue_big"].to_numpy() == on_gpu["revenue_big"][500:503]).all()
    ours, theirs = (shadowprice.allocate(run, people, 1e5, device=x) for x in ("cuda", "cpu"))
    assert (ours.table["treatment"] != theirs.table["treatment"]).sum() <= 10
    assert ours.shadow_price == pytest.approx(theirs.shadow_price, 1e-4)


def test_the_frontier_agrees():
    people = Predictions(*torch.rand(2, 100_000, 8, generator=torch.Generator().manual_seed(0)))
    on_cpu, on_gpu = Frontier(people), Frontier(people.to("cuda"))
    assert on_gpu.keys.cpu().equal(on_cpu.keys)
    budgets = torch.linspace(on_cpu.cheapest, on_cpu.dearest, 11)
    totals = (x.moments(x.predictions.revenue, x.cuts(budgets))[0].cpu() for x in (on_gpu, on_cpu))
    torch.testing.assert_close(*totals, rtol=1e-4, atol=0)


@pytest.mark.parametrize("method", ["dcmt", "escm2-dr"])
def test_conversion_rates_agree(method):
    table = simulate_impressions(40_000).table.drop(columns="current_model")
    names = {"click": "click", "conversion": "conversion", "method": method}
    on_gpu, on_cpu = (
        shadowprice.predict(shadowprice.cvr(table, **names, device=x), table, device=x)["cvr"]
        for x in ("cuda", "cpu")
    )
    assert on_gpu.mean() == pytest.approx(on_cpu.mean(), 0.05)
    assert on_gpu.corr(on_cpu) > 0.9


def test_offline_values_agree():
    table = simulate_requests(20_000).table.drop(columns="propensity")
    names = {"request": "request_id", "policy": "policy", "logged": "live", "reward": "click"}
    on_gpu, on_cpu = (
        [x.value for x in shadowprice.ope(table, **names, controls=True, device=x).candidates]
        for x in ("cuda", "cpu")
    )
    assert on_gpu == pytest.approx(on_cpu, 0.05)


def test_bids_agree():
    log = simulate_auctions(8_000)
    runs = (shadowprice.bid_train(log, user="user_id", device=x) for x in ("cuda", "cpu"))
    on_gpu, on_cpu = (shadowprice.bid_score(x, log, 5e4).table["long_term_value"] for x in runs)
    assert on_gpu.corr(on_cpu) > 0.9
