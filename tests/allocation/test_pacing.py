import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadowprice.allocation.pacing import Controller, hard_stop


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1), st.integers(0, 30))
def test_the_hard_stop_pays_for_auctions_one_by_one(auctions, budget):
    expected, left = [], budget
    for is_won, cost in auctions:
        expected.append(is_won and cost <= left)
        if expected[-1]:
            left -= cost
    assert hard_stop(*map(np.array, zip(*auctions, strict=True)), budget).tolist() == expected


def test_the_controller_is_the_papers():
    controller = Controller(6)
    for spend in (1.5, 0.9):
        controller.update(spend)
    assert controller.threshold == pytest.approx(6 * 1.1 * (1 - 0.01 + 0.02))
