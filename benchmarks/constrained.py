"""Plans under rules, against HiGHS: python -m benchmarks.constrained"""

import resource
import time

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.optimize import linprog

from shadowprice.allocation.constraints.conditions import offers_of, people_where
from shadowprice.allocation.constraints.constraint_set import ConstraintSet
from shadowprice.allocation.solver.frontier import Predictions, pick
from shadowprice.allocation.solver.rounding import solve
from shadowprice.data.io.reading import read_table
from shadowprice.data.people import People
from shadowprice.options.rules import Rule

LABELS = [f"offer {arm}" for arm in range(8)]
# Amounts are for each person in the audience.
RULES = {
    "count of offer 1 <= {:.0f}": 0.05,
    "count of offer 2 <= {:.0f}": 0.08,
    "count of offer 7 >= {:.0f}": 0.04,
    "spend on offer 3 <= {}": 0.1,
    "spend on offer 6 >= {}": 0.25,
    "spend <= {} where region = 0": 0.2,
    "spend >= {} where region = 1": 0.45,
    "count <= {:.0f} where age < 30": 0.05,
    "no offers where opted_out = yes": 0,
    "no offer 4 where age >= 60": 0,
}


def draw(
    n_people: int, seed: int, is_tied: bool = False
) -> tuple[Predictions, pd.DataFrame, list[Rule]]:
    """With `is_tied`, all have the same predictions, as when the data cannot tell them apart."""
    rng = np.random.default_rng(seed)
    n_kinds = 1 if is_tied else n_people
    cost = np.arange(8) * rng.lognormal(0, 0.3, (n_kinds, 1))
    revenue = np.sqrt(cost) * rng.lognormal(0, 0.5, (n_kinds, 1)) + rng.normal(0, 0.2, cost.shape)
    columns = {"region": 4, "age": 80, "opted_out": 10}
    people = pd.DataFrame({name: rng.integers(n, size=n_people) for name, n in columns.items()})
    rules = [Rule.parse(text.format(share * n_people)) for text, share in RULES.items()]
    predictions = (torch.tensor(x).expand(n_people, -1) for x in (revenue, cost))
    return Predictions(*predictions), people.assign(opted_out=people["opted_out"] == 0), rules


def ours(
    predictions: Predictions, people: pd.DataFrame, rules: list[Rule], budget: float
) -> torch.Tensor:
    constraints = ConstraintSet.of(
        rules, LABELS, People.by_row(read_table(people), None), len(people)
    )
    arm, _ = solve(constraints.with_budget(budget).problem(predictions, constraints.group))
    return arm


def linear_programme(
    predictions: Predictions,
    people: pd.DataFrame,
    rules: list[Rule],
    budget: float,
    labels: list[str] = LABELS,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rules written out in full: each limit's row and bound, and which cells are allowed."""
    cost = predictions.cost.numpy()
    everyone = People.by_row(read_table(people), None)
    rows, bounds = [cost.ravel()], [budget]
    allowed = np.ones(cost.shape, bool)
    for rule in rules:
        members = people_where(rule, everyone)[0] if rule.where else np.ones(len(cost), bool)
        cells = np.outer(members, offers_of(rule, labels))
        if rule.kind == "no":
            allowed &= ~cells
        else:
            sign = -1 if rule.is_floor else 1
            rows.append(sign * (cells * (cost if rule.kind == "spend" else 1)).ravel())
            bounds.append(sign * rule.amount)
    return np.array(rows), np.array(bounds), allowed.ravel()


def highs(
    predictions: Predictions, rows: np.ndarray, bounds: np.ndarray, allowed: np.ndarray
) -> object:
    """The relaxation, by HiGHS's faster method here. Its value bounds every whole plan's."""
    one_each = sparse.kron(sparse.eye(len(predictions)), np.ones((1, predictions.cost.shape[1])))
    gain = predictions.extra_revenue.numpy().ravel()
    box = np.c_[0 * allowed, allowed]
    ones = np.ones(len(predictions))
    return linprog(-gain, sparse.csr_array(rows), bounds, one_each, ones, box, method="highs-ipm")


if __name__ == "__main__":
    for size in (1_000_000, 10_000, 100_000):
        case = (*draw(size, 100), 1.3 * size)
        started = time.perf_counter()
        earned = float(pick(case[0].extra_revenue, ours(*case)).sum())
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF)
        print(f"{size:,} people: {seconds:.2f} s; peak so far {peak.ru_maxrss / 1e6:.2f} GB")
        if size < 1_000_000:
            written = linear_programme(*case)
            started = time.perf_counter()
            best = -highs(case[0], *written).fun
            print(f"  HiGHS {time.perf_counter() - started:.1f} s; gap {1 - earned / best:.4%}")
