"""Bids for first-price auctions, against brute force and the simulator's true prices."""

import numpy as np
import pandas as pd
import pytest

import shadowprice
from benchmarks.shading import values_won
from shadowprice import InputError
from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.bidding.win_rates import WinRates

LOG = simulate_auctions(4_000, 3, is_first_price=True)
FIRST = {"user": "user_id", "auction": "first-price"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "run"
    shadowprice.bid_train(LOG, **FIRST, out=path)
    return path


def test_the_shaded_bid_has_the_most_surplus_among_lumpy_prices():
    rng = np.random.default_rng(0)
    prices = np.r_[rng.choice([5, 6, 20, 70], 500), rng.integers(1, 90, 100)].astype(float)
    worths, bids = np.linspace(0, 200, 300), np.arange(100.0)

    def surplus(bid, worth):
        return (worth - bid) * (bid[..., None] >= prices).mean(-1)

    found = surplus(WinRates.of_prices(prices).shaded(worths), worths)
    np.testing.assert_allclose(found, surplus(bids[:, None], worths).max(0), rtol=0.01, atol=0.01)


def test_from_wins_and_losses_alone_bids_spend_the_budget_just_above_the_prices(folder):
    requests = simulate_auctions(4_000, 3)
    bids = shadowprice.bid_score(folder, requests.drop(columns="price"), 20_000).table["bid"]
    is_won = bids >= requests["price"]
    assert bids[is_won].sum() == pytest.approx(20_000, rel=0.1)
    assert bids[is_won].sum() < 1.1 * requests["price"][is_won].sum()
    replayed = shadowprice.bid_replay(requests, 20_000, run=folder)
    assert 0.97 * 20_000 < (replayed.table["bid"] @ replayed.table["won"]) <= 20_000
    assert shadowprice.bid_score(folder, requests, 0).wins == 0


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        LOG.assign(cost=LOG["cost"] * np.resize([1.1, 1.15, 1.2], len(LOG))),
        LOG.assign(cost=(LOG["cost"] + 3 * LOG["won"]).round()),
        LOG.assign(price=LOG["cost"], cost=LOG["cost"] / 1_000),
        LOG.assign(price=LOG["bid"] ** 0.7 - 1).query("price > 0").drop(columns="bid"),
    ],
)
def test_winners_who_paid_their_bids_are_not_taken_for_second_price(log):
    with pytest.raises(InputError, match="Say which kind"):
        shadowprice.bid_train(log, user="user_id")


def test_a_log_that_cannot_show_what_wins_is_refused():
    with pytest.raises(InputError, match="own bid"):
        shadowprice.bid_train(LOG.drop(columns="bid"), **FIRST)
    bid = 12 * LOG["price_level"]
    with pytest.raises(InputError, match="hardly differs"):
        shadowprice.bid_train(LOG.assign(bid=bid, cost=bid * LOG["won"]), **FIRST)


def test_a_replay_with_no_run_shades_by_earlier_prices():
    rng = np.random.default_rng(1)
    log = pd.DataFrame(
        {"pctr": rng.lognormal(-5, 1, 30_000), "price": rng.integers(20, 60, 30_000)}
    )
    shaded, plain = values_won(log, 5_000)
    assert shaded.sum() > 1.1 * plain.sum()
    later = log.assign(price=log["price"].where(log.index < 9_000, 5))
    assert np.array_equal(values_won(later, 5_000)[0][:9_000], shaded[:9_000])


def test_shading_wins_more_in_the_simulated_market(result):
    line = "bid simulate --auction first-price --users 100 --passes 40 --methods msbcb-unshaded"
    found = result(line)
    shaded, plain = found["methods"].values()
    assert found["optimum"] > shaded["value"] > 1.2 * plain["value"]
    assert max(shaded["spend"], plain["spend"]) <= found["budget"] + 1e-6


def market(seed, n_rows=15_000):
    """Three sites' prices, above a floor."""
    rng = np.random.default_rng(seed)
    site = rng.integers(3, size=n_rows)
    price = np.maximum(2.0**site * rng.lognormal(0, 0.4, n_rows), 2.5)
    value = 20.0 * (rng.random(n_rows) < 0.25)
    columns = {"user": np.arange(n_rows) // 3, "time": np.arange(n_rows), "site": site}
    return pd.DataFrame(columns), price, value, rng.uniform(3, 8, n_rows)


@pytest.mark.parametrize("is_second_price", [False, True])
def test_a_log_of_high_bids_or_of_second_prices_forecasts_the_true_spend(is_second_price):
    log, price, value, bid = market(0)
    won = bid >= price
    log = log.assign(bid=bid, won=won, cost=bid * won, value=value * won)
    if is_second_price:
        log = log.assign(price=price, cost=price * won)
        with pytest.raises(InputError, match="did not pay what they bid"):
            shadowprice.bid_train(log.drop(columns="price"), auction="first-price")
    requests, price, *_ = market(1)
    found = shadowprice.bid_score(
        shadowprice.bid_train(log, auction="first-price"), requests, 9_000
    )
    bids = found.table["bid"]
    assert bids[bids >= price].sum() == pytest.approx(found.spend, rel=0.1)
    assert (bids >= price).sum() == pytest.approx(found.wins, rel=0.1)


def test_a_replay_refuses_prices_that_are_the_logs_own_bids():
    with pytest.raises(InputError, match="only repeats 'bid'"):
        shadowprice.bid_replay(
            LOG.assign(price=LOG["bid"]).query("bid > 0"), 100, value="value", auction="first-price"
        )
