"""What a bidder would have done on its own log, for the Bidding page."""

import math

import numpy as np
import pandas as pd
import torch

from shadowprice.bidding.bidder import Bidder
from shadowprice.bidding.forecast import Forecast
from shadowprice.bidding.log_model import LogFit
from shadowprice.bidding.threshold import Auctions
from shadowprice.bidding.values import Worth

_EXAMPLE_USERS = 200


def previews_of(fit: LogFit) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The predicted totals along the budgets, and a few users' own requests."""
    log, estimates = fit.sequences, fit.estimates
    known, user = torch.tensor(fit.prices), log.unsorted(log.user)
    columns = {
        "price": known.where(~known.isnan(), estimates.price),
        "predicted_price": estimates.price,
        "usual_bid": estimates.usual_bid,
        "now": estimates.now,
        "charge": estimates.charge,
        "value": estimates.worth.value,
        "later_cost": estimates.worth.later_cost,
    }
    bids = pd.DataFrame({name: x.numpy()[log.order] for name, x in columns.items()})
    bids = bids.assign(user=log.user + 1, shown=log.won)[log.user < _EXAMPLE_USERS]
    is_first = fit.auction == "first-price"
    if is_first or known.isnan().any():
        forecast = Forecast.of(estimates, fit.prices, fit.win_rates, is_first)
        return forecast.curve(user, estimates.now.numpy()), bids
    return Auctions(estimates, known).curve(user), bids


def bids_at(
    bidder: Bidder, requests: pd.DataFrame, budgets: pd.DataFrame, budget: float
) -> pd.DataFrame:
    """Stored requests, with their long-term and myopic bids at this budget's threshold."""
    level = max(float(np.interp(budget, budgets["spend"], budgets["threshold"])), 1e-9)
    price, usual_bid = (
        requests.get(x, requests["price"]).to_numpy() for x in ("predicted_price", "usual_bid")
    )
    value, later, now, charge = requests[["value", "later_cost", "now", "charge"]].to_numpy().T

    def bids(worth: Worth) -> np.ndarray:
        is_first = bidder.auction == "first-price"
        forecast = Forecast(worth, charge, price, usual_bid, price, bidder.win_rates, is_first)
        return forecast.bid(level if budget > 0 else math.inf)

    long_term = Worth(value, later, float(bidder.model.usual_return))
    return requests.assign(bid=bids(long_term), myopic_bid=bids(Worth(now, 0 * now)))
