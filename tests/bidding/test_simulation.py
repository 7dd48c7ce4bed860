import numpy as np
import pytest
import torch

import shadowprice
from shadowprice.allocation.solver.frontier import Predictions
from shadowprice.bidding.market import Market
from shadowprice.bidding.optimum import all_sequences, optimum_bound


def test_the_simulator_follows_the_papers_equations():
    market = Market.draw(3, 4)
    options = all_sequences(market)
    user, sequence = 2, 0b1011010
    interest = market.first.interest[user].numpy().copy()
    survival = 1
    value, cost = 0, 0
    for step, channel in enumerate(market.channels[:, user]):
        rate = max(0, interest[0] / np.linalg.norm(interest))
        is_shown = sequence >> step & 1
        price = min(30, float(market.first.level[user] * market.top_bid[channel]))
        if is_shown:
            value += survival * rate * 128
            cost += survival * price
            survival *= 1 - rate
        interest[0 if is_shown else market.top_topic[channel]] += float(market.first.response[user])
        interest /= np.linalg.norm(interest)
    assert [options.revenue[user, sequence], options.cost[user, sequence]] == pytest.approx(
        [value, cost]
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_optimum_matches_brute_force(seed):
    options = all_sequences(Market.draw(seed, 3))
    budget = 12.0 * (seed + 1)
    value, cost = (sum(np.ix_(*x.numpy())) for x in (options.revenue, options.cost))
    assert optimum_bound(options, budget) == pytest.approx(value[cost <= budget].max())


def test_the_optimum_beats_greedy_where_it_should():
    value, cost = (torch.tensor([[0.0, a], [0, b], [0, b]]).double() for a, b in ((7, 5), (6, 5)))
    assert optimum_bound(Predictions(value, cost), 10) == 10


def test_msbcb_beats_its_baselines_in_a_small_market(result):
    found = result("bid simulate --seed 11 --users 200 --passes 100 --dump all.npz --out run")
    methods = found["methods"]
    dump = np.load("all.npz")
    assert all(
        x["spend"] <= found["budget"] + 1e-6 and x["value"] <= found["optimum"]
        for x in methods.values()
    )
    assert methods["msbcb"]["value"] > 0.97 * found["optimum"] > methods["bandit"]["value"]
    assert methods["msbcb-fresh"]["value"] > methods["bandit"]["value"] > methods["manual"]["value"]
    for name, figure in (("value", "value"), ("cost", "spend")):
        assert dump[name][range(200), dump["chosen"]].sum() == pytest.approx(
            methods["msbcb"][figure]
        )
    pacing = shadowprice.load("run").tables["pacing"]
    assert 0.97 <= pacing["spend"].sum() / pacing["plan"].sum() <= 1 + 1e-12
