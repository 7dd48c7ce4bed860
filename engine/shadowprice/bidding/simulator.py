"""A simulated auction log, as an advertiser would export it."""

import numpy as np
import pandas as pd
import torch

from shadowprice.bidding.market import ITEM_PRICE, MAX_BID, N_REQUESTS, Market, Request
from shadowprice.options.bidding import AuctionRoles

ROLES = AuctionRoles(user="user_id")
_CHANNELS = np.array(["Feed", "Video", "Search", "Home page"])


def logged_features(request: Request) -> dict[str, np.ndarray]:
    return {
        "channel": _CHANNELS[request.channel.numpy()],
        "interest": request.conversion_rate.numpy().round(2),
        "price_level": request.level.numpy(),
        "responsiveness": request.response.numpy(),
    }


def simulate_auctions(n_users: int, seed: int = 0) -> pd.DataFrame:
    """Bids are random. A user buys at most once, and is not seen again after that."""
    rng = np.random.default_rng([seed, 8])
    market = Market.draw(seed, n_users, cohort=2_000_000)
    episode = market.play(lambda request: torch.tensor(rng.uniform(0, MAX_BID, n_users)))
    seconds = rng.integers(600, 86_400, (N_REQUESTS, n_users)).cumsum(0)
    is_active = np.ones(n_users, bool)
    parts = []
    for number, request in enumerate(episode.requests):
        won = episode.shown[number].numpy()
        price = episode.price[number].numpy().round(2)
        buys = won & (rng.random(n_users) < request.conversion_rate.numpy())
        columns = {
            "user_id": [f"U{index:06d}" for index in range(n_users)],
            "time": np.datetime64("2026-05-04T00:00:00") + seconds[number],
            **logged_features(request),
            "price": price,
            "won": won.astype(int),
            "cost": price * won,
            "value": ITEM_PRICE * buys,
        }
        parts.append(pd.DataFrame(columns)[is_active])
        is_active = is_active & ~buys
    return pd.concat(parts).sort_values("time", ignore_index=True)
