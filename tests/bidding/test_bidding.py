import itertools

import numpy as np
import pandas as pd
import pytest

import shadowprice
from shadowprice import InputError
from shadowprice.bidding.auctions import read_times
from shadowprice.bidding.simulator import simulate_auctions
from shadowprice.bidding.values import Worth
from shadowprice.data.io.reading import read_table
from tests.helpers import said


def two_visits(n_users=6_000, seed=0):
    """An ad earns 1 at once. At the first visit it adds 4 to a keen user's second, too."""
    rng = np.random.default_rng(seed)
    keen = rng.random(n_users) < 0.5
    won = rng.random((2, n_users)) < 0.5
    price = rng.uniform(1, 3, (2, n_users))
    mean = won + np.array([[0], [4]]) * won[0] * keen
    columns = {
        "price": price,
        "won": won,
        "cost": price * won,
        "value": 10 * (rng.random(won.shape) < mean / 10),
    }
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    return table.assign(
        user=np.tile(range(n_users), 2), time=np.repeat([1, 2], n_users), keen=np.tile(keen, 2)
    )


@pytest.fixture(scope="module")
def run():
    return shadowprice.bid_train(two_visits(20_000))


def test_the_bid_wins_exactly_when_showing_beats_skipping():
    for value, later, price, charge in itertools.product(
        (-1, 3, 40), (-2, 0, 5), (1, 4, 30), (0.2, 1)
    ):
        bid = Worth(np.array(value), np.array(later)).bid(2.5, charge)
        assert (bid >= price) == (value - 2.5 * (charge * price + later) >= 0)


def test_long_term_values_are_learnt_from_a_log(run):
    requests = pd.DataFrame({"user": [1, 1, 2, 2], "time": [1, 2, 1, 2], "keen": [1, 1, 0, 0]})
    bids = shadowprice.bid_score(run, requests, 400, max_bid=400).table
    assert bids["long_term_value"].tolist() == pytest.approx([5, 1, 1, 1], abs=0.5)
    assert bids["later_cost"].abs().max() < 0.15
    # On the last request, there is nothing to bid for but the impression itself.
    assert bids["bid"][3] == pytest.approx(bids["myopic_bid"][3], rel=0.3)
    assert bids["bid"][0] > 3 * bids["myopic_bid"][0]


@pytest.mark.parametrize("budget", [0, 300, 5_000])
def test_bids_spend_the_budget_at_prices_they_never_saw(run, budget):
    log = two_visits(seed=1).sample(frac=1, random_state=0)
    bids = shadowprice.bid_score(run, log[["user", "time", "keen"]], budget).table
    assert bids["user"].tolist() == log["user"].tolist()
    paid = log["price"][bids["bid"].to_numpy() >= log["price"]].sum()
    assert paid == pytest.approx(budget, rel=0.45 if budget < 1_000 else 0.08)
    assert shadowprice.bid_score(run, log, budget).spend <= budget


def test_the_order_of_rows_does_not_matter_and_history_gets_no_bid(run):
    log = two_visits(500, seed=2)
    straight, shuffled = (shadowprice.bid_score(run, x, 200).table for x in (log, log[::-1]))
    np.testing.assert_allclose(straight["bid"], shuffled["bid"][::-1], rtol=1e-4)
    log[["won", "cost", "value"]] = (
        log[["won", "cost", "value"]].astype(float).mask(log["time"] == 2)
    )
    assert (shadowprice.bid_score(run, log, 200).table["bid"].isna() == (log["time"] == 1)).all()


def test_times_are_read_to_the_second():
    times = [
        "2026-03-25 09:00:01",
        "25/03/2026 9:00:02 AM",
        "2026-03-25T11:00:03+02:00",
        "25/03/2026 12:00 PM",
    ]
    seconds = read_times(read_table(pd.DataFrame({"time": times})), "time")
    assert np.diff(seconds).tolist() == [1, 1, 3 * 3_600 - 3]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x.assign(time=1), "repeats a time of one 'user' in 500 rows"),
        (lambda x: x.assign(price=-x["price"]), "'price' is negative in 1,000 rows"),
        (lambda x: x[x["won"]], "has no skips"),
        (lambda x: x.assign(cost=1), "is above 0 for a loss"),
        (lambda x: x.drop(columns="user"), "no column 'user'"),
    ],
)
def test_a_bad_log_names_the_cause(spoil, message):
    with pytest.raises(InputError, match=message):
        shadowprice.bid_train(spoil(two_visits(500)))


def test_a_log_without_lost_prices_trains_but_cannot_be_replayed(command, result):
    log = two_visits(1_000)
    log.assign(
        price=log["price"].where(log["won"]), clicked=log["won"] & (log["value"] > 0)
    ).to_csv("won.csv", index=False)
    log.to_csv("all.csv", index=False)
    notices = str(result("bid train won.csv --out run")["notices"])
    assert "lacks the prices of lost auctions" in notices
    assert "'clicked' is left out" in notices
    assert result("bid score run all.csv --budget 100 --out bids.csv")["spend"] <= 100
    assert 90 < result("bid replay all.csv --run run --budget 100")["spend"] <= 100
    assert "price of every auction" in command("bid replay won.csv --run run --budget 100")[2]
    assert "0 or more" in command("bid score run all.csv --budget -1 --out bids.csv")[2]


def test_bids_are_bounded_and_ties_are_shared(run):
    requests = pd.DataFrame({"user": range(2_000), "time": 1, "keen": 0})
    assert shadowprice.bid_score(run, requests.assign(price=2), 301).wins == 150
    slack = shadowprice.bid_score(run, requests.assign(price=0), 1e9)
    assert slack.table["bid"].max() <= 6
    assert "Prices are predicted" in said(slack.notices)
    log = two_visits(500)
    with pytest.raises(InputError, match="or 0 for a loss"):
        shadowprice.bid_replay(log.assign(price=log["cost"]), 100, run=run)


def test_a_small_budget_is_spent_on_average_without_prices():
    log = simulate_auctions(8_000, 1)
    run = shadowprice.bid_train(log[log["user_id"] < "U004000"], user="user_id")
    log = log[log["user_id"] >= "U004000"]
    spends = []
    for _, part in log.groupby(log["user_id"].str[-1]):
        bids = shadowprice.bid_score(run, part.drop(columns="price"), 100).table["bid"]
        spends.append(part["price"][bids >= part["price"]].sum())
    assert np.mean(spends) == pytest.approx(100, rel=0.1)
