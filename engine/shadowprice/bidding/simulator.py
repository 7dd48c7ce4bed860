"""A simulated auction log, as an advertiser would export it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch import Tensor

from shadowprice.bidding.market import ITEM_PRICE, MAX_BID, N_REQUESTS, Market, Request
from shadowprice.bidding.price_model import N_MEMBERS, Results, fit_prices
from shadowprice.data.encoding import Encoder
from shadowprice.data.table import Table
from shadowprice.options.bidding import AuctionRoles
from shadowprice.progress import Reporter
from shadowprice.training.device import seeded
from shadowprice.training.folds import Folds

ROLES = AuctionRoles(user="user_id")
SHADING_USERS = 10_000
_CHANNELS = np.array(["Feed", "Video", "Search", "Home page"])


def logged_features(request: Request) -> dict[str, np.ndarray]:
    return {
        "channel": _CHANNELS[request.channel.numpy()],
        "interest": request.conversion_rate.numpy().round(2),
        "price_level": request.level.numpy(),
        "responsiveness": request.response.numpy(),
    }


def simulate_auctions(n_users: int, seed: int = 0, is_first_price: bool = False) -> pd.DataFrame:
    """Bids are random. A user buys at most once, and is not seen again after that.

    A log of first-price auctions has its bids in place of the prices.
    """
    rng = np.random.default_rng([seed, 8])
    market = Market.draw(seed, n_users, cohort=2_000_000)
    episode = market.play(lambda request: torch.tensor(rng.uniform(0, MAX_BID, n_users)))
    seconds = rng.integers(600, 86_400, (N_REQUESTS, n_users)).cumsum(0)
    is_active = np.ones(n_users, bool)
    parts = []
    for number, request in enumerate(episode.requests):
        won = episode.shown[number].numpy()
        price = (episode.bid if is_first_price else episode.price)[number].numpy().round(2)
        buys = won & (rng.random(n_users) < request.conversion_rate.numpy())
        columns = {
            "user_id": [f"U{index:06d}" for index in range(n_users)],
            "time": np.datetime64("2026-05-04T00:00:00") + seconds[number],
            **logged_features(request),
            "bid" if is_first_price else "price": price,
            "won": won.astype(int),
            "cost": price * won,
            "value": ITEM_PRICE * buys,
        }
        parts.append(pd.DataFrame(columns)[is_active])
        is_active = is_active & ~buys
    return pd.concat(parts).sort_values("time", ignore_index=True)


def learnt_shading(seed: int, report: Reporter) -> Callable[[Request, Tensor], Tensor]:
    """From the wins and losses of other users' random bids, by channel and price level."""
    log, columns = simulate_auctions(SHADING_USERS, seed, True), ["channel", "price_level"]
    table, cpu = Table("", pa.table(log[columns]), ""), torch.device("cpu")
    encoder = Encoder.fit({"channel": "text", "price_level": "number"}, None, table)
    seen = Results(np.full(len(log), np.nan), log["bid"].to_numpy(), log["won"].to_numpy() > 0)
    features, folds = (
        encoder.encode(table)[0],
        Folds.deal(np.arange(len(log)), N_MEMBERS, seed, cpu),
    )
    with seeded(seed, cpu):
        model, rates = fit_prices(encoder, features, seen, folds, report)
    assert rates
    # Levels come in tenths, so every request's price is in a small table.
    prices = np.ones((len(_CHANNELS), 20))
    kind = (
        pd.Index(_CHANNELS).get_indexer(log["channel"]),
        (10 * log["price_level"]).round().astype(int),
    )
    prices[kind] = model.predict(features)[0]

    def shade(request: Request, worth: Tensor) -> Tensor:
        price = prices[request.channel, (10 * request.level).round().long()]
        return torch.from_numpy(price * rates.shaded(worth.numpy() / price))

    return shade
