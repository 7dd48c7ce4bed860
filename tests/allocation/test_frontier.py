import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from shadowprice import InputError
from shadowprice.allocation.evaluation.untargeted import Untargeted
from shadowprice.allocation.solver.frontier import Frontier, Predictions, pick
from shadowprice.allocation.solver.knapsack import Knapsack
from shadowprice.allocation.solver.piece import SolvedPiece
from shadowprice.allocation.solver.workers import Workers


def predictions_of(revenue, cost):
    return Predictions(*(torch.tensor(x, dtype=torch.float64) for x in (revenue, cost)))


def solve(revenue, cost, piece=10**9):
    people = predictions_of(revenue, cost)
    pieces = torch.arange(len(people)).split(piece)
    return Knapsack([SolvedPiece(people[rows]) for rows in pieces], Workers())


def highs(revenue, cost, budget):
    n, m = revenue.shape
    one_each = np.kron(np.eye(n), np.ones(m))
    result = linprog(-revenue.ravel(), cost.reshape(1, -1), [budget], one_each, np.ones(n))
    return -result.fun, -result.ineqlin.marginals[0]


@st.composite
def problems(draw):
    """Small whole numbers make ties, dominated offers, and zero and negative costs common."""
    n, m = draw(st.integers(1, 6)), draw(st.integers(2, 4))
    cells = st.lists(st.integers(-2, 6), min_size=n * m, max_size=n * m)
    revenue, cost = (np.reshape(draw(cells), (n, m)).astype(float) for _ in range(2))
    return revenue, cost, cost.min(1).sum() + draw(st.integers(0, 40)) / 2


@given(problems())
def test_the_frontier_is_the_linear_programs_optimum(problem):
    revenue, cost, budget = problem
    frontier = Frontier(predictions_of(revenue, cost))
    earned = frontier.moments(torch.tensor(revenue), torch.arange(len(frontier.spend)))[0]
    assert np.interp(budget, frontier.spend, earned) == pytest.approx(
        highs(revenue, cost, budget)[0]
    )


@given(problems(), st.integers(1, 6))
def test_a_plan_fits_and_is_within_one_persons_gain_of_brute_force(problem, piece):
    revenue, cost, budget = problem
    rows = np.arange(len(cost))
    plans = np.array(list(itertools.product(range(cost.shape[1]), repeat=len(cost))))
    best = revenue[rows, plans].sum(1)[cost[rows, plans].sum(1) <= budget].max()
    plan = solve(revenue, cost, piece).plan(budget)
    assert plan.totals.counts.tolist() == np.bincount(plan.arm, minlength=cost.shape[1]).tolist()
    assert cost[rows, plan.arm.numpy()].sum() == plan.spend <= budget
    assert best - np.ptp(revenue, axis=1).max() <= revenue[rows, plan.arm.numpy()].sum() <= best


@pytest.mark.parametrize("piece", [300, 70])
@pytest.mark.parametrize("share", [0.1, 0.45, 0.9])
def test_the_shadow_price_is_the_dual_of_the_budget(share, piece):
    rng = np.random.default_rng(1)
    revenue = rng.normal(size=(300, 5))
    cost = rng.uniform(-0.2, 2, (300, 5))
    frontier = solve(revenue, cost, piece)
    budget = frontier.cheapest + share * (frontier.dearest - frontier.cheapest)
    assert frontier.plan(budget).shadow_price == pytest.approx(
        highs(revenue, cost, budget)[1], 1e-5
    )


@pytest.mark.parametrize("by_person", [False, True])
def test_running_sums_agree_with_the_plans_themselves(by_person):
    torch.manual_seed(0)
    revenue, cost, values = torch.rand(3, 70_000, 4).double()
    person = torch.randint(9_000, (70_000,)) if by_person else None
    frontier = Frontier(Predictions(revenue, cost))
    cuts = torch.linspace(0, len(frontier.row), 6).long()
    traced = (cuts, frontier.counts(cuts), *frontier.moments(values, cuts, person))
    for cut, counts, total, squares in zip(*traced, strict=True):
        arm = frontier.arms(int(cut))
        terms = torch.bincount(person, pick(values, arm)) if by_person else pick(values, arm)
        assert counts.tolist() == arm.bincount(minlength=4).tolist()
        torch.testing.assert_close((total, squares), (terms.sum(), terms.square().sum()))
        assert frontier.spend[cut] == pytest.approx(pick(cost, arm).sum())


@pytest.mark.parametrize("digits", [0, 6])
def test_pieces_give_the_plan_and_the_curve_of_the_whole(digits):
    """Whole numbers make thousands of people tie at every shadow price."""
    rng = np.random.default_rng(2)
    revenue, cost = (5 * rng.random((2, 40_000, 4))).round(digits)
    whole, pieces = solve(revenue, cost), solve(revenue, cost, 7_000)
    budgets = torch.linspace(whole.cheapest, whole.dearest, 9).double()
    prices, totals = whole.trace(budgets)
    their_prices, theirs = pieces.trace(budgets)
    torch.testing.assert_close(their_prices[1:-1], prices[1:-1], rtol=1e-3, atol=0)
    torch.testing.assert_close(theirs.spend, totals.spend, rtol=0, atol=5 * 6)
    for budget in budgets[1:].tolist():
        ours, split = whole.plan(budget), pieces.plan(budget)
        earned, spent = (x[range(len(x)), split.arm].sum() for x in (revenue, cost))
        assert budget - 5 < spent <= budget + 1e-6
        assert split.totals.extra == pytest.approx(earned - revenue[:, 0].sum())
        assert split.totals.extra == pytest.approx(float(ours.totals.extra), abs=5)
        assert split.shadow_price == ours.shadow_price
        assert digits == 0 or (split.arm != ours.arm).sum() <= 4


def test_a_budget_below_the_cheapest_plan_is_refused_with_that_minimum():
    frontier = solve([[1, 2]] * 4, [[0.5, 2]] * 4)
    with pytest.raises(InputError, match=r"costs 2\. "):
        frontier.plan(1.9)
    with pytest.raises(InputError, match=r"costs 0\.5 per customer"):
        frontier.plan(0.4, per_customer=True)
    with pytest.raises(InputError, match="finite"):
        frontier.plan(float("nan"))


def test_money_that_the_best_upgrade_cannot_use_buys_a_cheaper_one():
    assert solve([[0, 1, 10]], [[0, 2, 5]]).plan(3).arm.tolist() == [1]


def test_prices_that_floats_cannot_hold_still_fill_the_budget():
    plan = solve([[0, 1]] * 1_000, [[0, 0.1]] * 1_000).plan(30)
    assert plan.arm.sum() == 300


@pytest.mark.parametrize("piece", [1_000, 130])
def test_tied_people_are_not_funded_in_file_order(piece):
    arm = solve([[0, 1]] * 1_000, [[0, 1]] * 1_000, piece).plan(500).arm
    assert arm.sum() == 500
    assert 200 < arm[:500].sum() < 300


def test_the_untargeted_plan_mixes_the_offers_on_the_hull():
    line = Untargeted(torch.tensor([0, 3, 2, 5.0]).double(), torch.tensor([0, 1, 2, 3.0]).double())
    shares = line.shares(torch.tensor([0.25, 2, 9]).double())
    assert shares.tolist() == [[0.75, 0.25, 0, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]]
    assert [line.at(spend)[1] for spend in (0.25, 2, 9)] == [3, 1, 0]
