import numpy as np
import pytest
import torch

from shadowprice.allocation.evaluation.evidence import Evidence
from shadowprice.allocation.evaluation.metrics import aucc, eom, qini
from shadowprice.allocation.evaluation.policy_value import PolicyValueEstimator
from shadowprice.allocation.evaluation.reweighting import ReweightedExperiment
from shadowprice.allocation.planner import Planner
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.data.checks.shift import Shift
from tests.helpers import contains

PRICES = torch.tensor([0, 1, 2.0]).double()


def truth(x):
    return Predictions(
        5 + torch.stack([0 * x, 1 + x, 1.5 + 2 * x], 1), PRICES * (1 + 0.2 * x.tanh())[:, None]
    )


def guess(x):
    """A model that is wrong about the level, the effects and the costs."""
    return Predictions(4 + torch.stack([0 * x, 1.2 + x, 2 + 1.5 * x], 1), PRICES.expand(len(x), 3))


def draw(seed, n=2_000, shares=(1 / 3, 1 / 3, 1 / 3), copies=1):
    torch.manual_seed(seed)
    shares = torch.tensor(shares).double()
    x = torch.randn(n).double()
    arm = torch.multinomial(shares, n, replacement=True)
    revenue = pick(truth(x).revenue, arm) + 3 * torch.randn(n)
    cost = pick(truth(x).cost, arm) * 2 * torch.rand(n)
    i = torch.arange(n).repeat(copies)
    return Evidence(guess(x[i]), x[i, None], arm[i], revenue[i], cost[i], shares[arm][i], i, i % 5)


def planner_for(x, evidence):
    return Planner(
        Knapsack.of(guess(x)), ReweightedExperiment(evidence, evidence.predictions, Shift())
    )


def extra_revenue(estimator, spend):
    return estimator.value(estimator.arms(spend), estimator.untargeted.at).extra_revenue


@pytest.mark.parametrize("shares", [(1 / 3, 1 / 3, 1 / 3), (0.1, 0.7, 0.2)])
def test_intervals_cover_the_truth_of_a_wrong_models_plan(shares):
    x = torch.randn(5_000, generator=torch.Generator().manual_seed(99)).double()
    extra, cost = truth(x).revenue - 5, truth(x).cost
    hits = []
    for seed in range(150):
        planner = planner_for(x, draw(seed, shares=shares))
        plan = planner.knapsack.plan(2_500)
        found = planner.evaluate(plan)
        earned, spent = pick(extra, plan.arm).sum(), pick(cost, plan.arm).sum()
        untargeted = spent * extra[:, 1].mean() / cost[:, 1].mean()
        pairs = (
            (found.spend, spent),
            (found.extra_revenue, earned),
            (found.gain_over_untargeted, earned - untargeted),
        )
        hits.append([bool(contains(*pair)) for pair in pairs])
    assert np.mean(hits, axis=0).min() >= 0.9


def test_copies_of_a_person_do_not_narrow_the_band():
    once, thrice = (
        extra_revenue(PolicyValueEstimator(draw(0, copies=copies)), 0.5) for copies in (1, 3)
    )
    torch.testing.assert_close(thrice[:2], once[:2], rtol=0.02, atol=0)


@pytest.mark.parametrize(("copies", "weighted"), [(1, False), (1, True), (2, True)])
def test_the_curve_agrees_with_single_budgets(copies, weighted):
    evidence = draw(1, copies=copies)
    weights = evidence.features[:, 0].sigmoid()
    estimator = PolicyValueEstimator(evidence, weights / weights.mean() if weighted else None)
    spends = torch.tensor([0, 0.3, 1.1]).double()
    for spend, *point in zip(spends, *estimator.trace_extra_revenue(spends)[:2], strict=True):
        torch.testing.assert_close(point, extra_revenue(estimator, float(spend))[:2])


def test_the_marginal_return_is_the_true_slope():
    x = torch.randn(400_000, generator=torch.Generator().manual_seed(5)).double()
    planner = planner_for(x, draw(2, n=200_000))
    low, high = (planner.knapsack.plan(spend, per_customer=True).arm for spend in (0.4, 0.8))
    true = truth(x)
    gain, price = ((pick(v, high) - pick(v, low)).sum() for v in (true.revenue, true.cost))
    slope = planner.estimator.marginal_return(planner.replay(0.4), planner.replay(0.8))
    assert slope.variance.sqrt() < 0.06
    assert abs(slope.mean - gain / price) < 4 * slope.variance.sqrt()


def test_eom_is_the_inverse_weighted_revenue_within_the_observed_budget():
    evidence = draw(3)
    estimator = PolicyValueEstimator(evidence)
    spends = torch.linspace(0, 1.5, 31).double()
    weights = [
        (estimator.arms(float(spend)) == evidence.arm) / evidence.probability for spend in spends
    ]
    affordable = [weight for weight in weights if (weight * evidence.cost).mean() <= 0.5]
    assert eom(estimator, 0.5, spends) == pytest.approx((affordable[-1] * evidence.revenue).mean())
    assert eom(estimator, -1, spends) is None


def test_aucc_and_qini_match_a_worked_example():
    score = torch.tensor([3, 3, 2, 2, 1, 1.0])
    is_treated = torch.tensor([True, False] * 3)
    revenue, cost = torch.tensor([4, 1, 2, 1, 1, 1.0]), torch.tensor([1, 0, 1, 0, 2, 0.0])
    areas = [aucc(sign * score, is_treated, revenue, cost) for sign in (1, -1, 0)]
    assert areas == pytest.approx([0.8125, 0.1875, 0.5])
    assert aucc(score, is_treated, -revenue, cost) is None
    assert qini(score, is_treated, revenue, torch.ones(6)) == pytest.approx(1 / 6)
