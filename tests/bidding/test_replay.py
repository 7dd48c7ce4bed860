import math

import numpy as np
import pandas as pd

import shadowprice
from tests.helpers import said


def auctions(n=20_000):
    rng = np.random.default_rng(4)
    return pd.DataFrame({"pctr": rng.lognormal(-5, 0.5, n), "price": rng.lognormal(3, 0.8, n)})


def test_a_replay_keeps_its_budget_through_a_price_jump_and_never_looks_ahead():
    log = auctions()
    jumped = log.assign(price=log["price"] * np.where(log.index < 10_000, 1, 1.5))
    calm, found = (shadowprice.bid_replay(x, 60_000, value="pctr") for x in (log, jumped))
    assert 0.97 * 60_000 <= found.spend <= 60_000
    assert calm.value > 0.975 * calm.hindsight
    assert calm.table["bid"][:10_001].equals(found.table["bid"][:10_001])
    assert shadowprice.bid_replay(log, 0, value="pctr").wins == 0


def test_ipinyou(real_data):
    options = {"value": "pctr", "period": 1_000, "max_bid": 300, "whole_bids": True}
    found = shadowprice.bid_replay(real_data / "ipinyou_2997" / "test.parquet", 1_969, **options)
    assert found.value >= 155
    assert math.isclose(found.hindsight, 170, abs_tol=0.5)
    assert found.table["cost"].groupby(found.table.index // 1_000).sum().max() <= 1_969
    assert said(found.notices) == ""
