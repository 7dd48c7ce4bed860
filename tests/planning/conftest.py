import numpy as np
import pytest

import shadowprice
from tests.helpers import TOY, TOY_PRICES, toy


@pytest.fixture(scope="session")
def run():
    """On the toy experiment, where 'big' also makes a tenth of people leave."""
    table = toy(12_000)
    gone = np.random.default_rng(101).random(len(table)) < 0.02 + 0.1 * (table["offer"] == "big")
    roles = {**TOY, "outcomes": ["gone"]}
    return shadowprice.train(table.assign(gone=gone), **roles, arm_cost=TOY_PRICES)
