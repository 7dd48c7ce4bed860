import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import constrained
from shadowprice.allocation.constraints.conditions import people_where
from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.relaxation import Limits, Problem, relax
from shadowprice.allocation.solver.rounding import as_shares, solve
from shadowprice.allocation.solver.screening import StreamedProblem, solve_streamed
from shadowprice.data.io.reading import read_table
from shadowprice.data.people import People
from shadowprice.options.rules import Rule

RULES = [
    "count of 20% off <= 300",
    "count of Free shipping >= 1500",
    "spend <= 700 where region = City",
    "no offers where opted_out = yes",
    "no 10% off where age >= 60",
]


@pytest.mark.parametrize("is_tied", [False, True])
def test_it_comes_within_a_thousandth_of_highs_and_keeps_every_rule(is_tied):
    case = (*constrained.draw(6_000, 5, is_tied), 7_800)
    arm = constrained.ours(*case)
    written = constrained.linear_programme(*case)
    rows, bounds, allowed = written
    chosen = np.eye(8)[arm].ravel()
    assert (rows @ chosen <= bounds + 1e-6).all()
    assert not chosen[~allowed].any()
    extra = case[0].extra_revenue
    best = -constrained.highs(case[0], *written).fun
    # HiGHS may split a person between offers for each limit, which no list can.
    split_people = len(bounds) * extra.amax(1).median() / 2
    assert pick(extra, arm).sum() >= 0.999 * best - split_people


def test_each_rules_price_is_the_linear_programmes():
    predictions, people, rules = constrained.draw(3_000, 6)
    constraints = ConstraintSet.of(
        rules, constrained.LABELS, People.by_row(read_table(people), None), 3_000
    )
    _, prices = solve(constraints.with_budget(3_900).problem(predictions, constraints.group))
    solved = constrained.highs(
        predictions, *constrained.linear_programme(predictions, people, rules, 3_900)
    )
    np.testing.assert_allclose(prices, -solved.ineqlin.marginals, rtol=0.02, atol=0.01)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(0, 6), st.integers(0, 4), st.integers(0, 16))
def test_six_people_match_full_enumeration(seed, cap, floor, budget):
    rng = np.random.default_rng(seed)
    revenue = rng.normal(size=(6, 3)).round(1)
    cost = rng.integers(0, 5, (6, 3)) * 1.0
    rules = [Rule("count", "a", False, cap), Rule("count", "b", True, floor)]
    constraints = ConstraintSet.of(rules, ["none", "a", "b"], None, 6).with_budget(budget)
    solved = solve(
        constraints.problem(
            Predictions(torch.tensor(revenue), torch.tensor(cost)), constraints.group
        )
    )
    plans = np.array([*itertools.product(range(3), repeat=6)])
    fits = (cost[range(6), plans].sum(1) <= budget) & ((plans == 1).sum(1) <= cap)
    fits &= (plans == 2).sum(1) >= floor
    assert (solved is not None) == fits.any()
    if solved:
        assert solved[0].tolist() in plans[fits].tolist()
        best = revenue[range(6), plans[fits]].sum(1).max()
        assert revenue[range(6), solved[0]].sum() == pytest.approx(best)


def test_conditions_read_cells_as_the_reader_does():
    def barred(rule, columns):
        people = People.by_row(read_table(pd.DataFrame(columns)), None)
        return people_where(Rule.parse(rule), people)[0].tolist()

    flags = {"Out": ["Yes", " y", "no", "maybe", None, "TRUE"]}
    assert barred("NO offers WHERE out = yes", flags) == [True, True, False, False, False, True]
    assert all(str(Rule.parse(text)) == text for text in RULES)
    columns = {
        "risk": np.float32([0.7, 0.1, 0]),
        "sex": ["F", "M", "N"],
        "id": 10**17 + np.arange(3),
    }
    for condition in ("risk >= 0.7", "sex = F", f"id = {10**17}"):
        assert barred(f"no offers where {condition}", columns) == [True, False, False]


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("budget", [0.02, 0.6, 50])
def test_streaming_keeps_every_limit_and_earns_as_much_as_solving_at_once(budget, is_tied):
    n, rng = 60_000, torch.Generator().manual_seed(0)
    revenue, cost = (
        torch.rand(2, 3, n, generator=rng, dtype=torch.float64) * torch.arange(3)[:, None]
    )
    if is_tied:
        revenue, cost = (
            torch.tensor(x).double()[:, None].expand(3, n) for x in ([0, 1, 3], [0, 1, 2])
        )
    group = (torch.arange(n) >= 40).long() + (torch.arange(n) > n / 2)
    limits = Limits(
        member=torch.tensor([[1, 1, 1], [1, 0, 0], [0, 0, 1]]).double(),
        per_person=torch.tensor([[0, 0, 0], [0, -1, 0], [0, 0, 1]]).double(),
        per_cost=torch.tensor([[1, 1, 1], [0, 0, 0], [0, 0, 0]]).double(),
        bound=torch.tensor([budget * n, -35, 500]).double(),
        is_exact=torch.zeros(3, dtype=torch.bool),
    )
    whole = Problem(revenue, cost, group, torch.ones(n).double(), limits)
    arm, _ = solve_streamed(StreamedProblem(whole.__getitem__, group, 3), most_at_once=0)
    shares = as_shares(whole, arm.long())
    assert (whole.usage(shares) <= limits.bound + 1e-6).all()
    assert (shares * revenue).sum() >= 0.9995 * (relax(whole).shares * revenue).sum()
    impossible = whole.bounded(torch.tensor([budget * n, -41, 500]).double())
    assert solve_streamed(StreamedProblem(impossible.__getitem__, group, 3), 0) is None


@pytest.mark.parametrize("far", [-1e9, -1.0, 0.0, 3.0, 1e9])
def test_any_starting_prices_lead_to_the_linear_programmes_optimum(far):
    predictions, people, rules = constrained.draw(2_000, 7)
    constraints = ConstraintSet.of(
        rules, constrained.LABELS, People.by_row(read_table(people), None), 2_000
    )
    problem = constraints.with_budget(2_600).problem(predictions, constraints.group)
    relaxed = relax(problem, near=torch.full_like(problem.limits.bound, far))
    written = constrained.linear_programme(predictions, people, rules, 2_600)
    earned = float((relaxed.shares.T * predictions.extra_revenue).sum())
    assert relaxed.excess < 0.1
    assert earned == pytest.approx(-constrained.highs(predictions, *written).fun, rel=1e-3)
