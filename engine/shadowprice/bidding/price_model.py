"""The price that it takes to win each auction, learnt from prices or from wins and losses.

Its logarithm is taken as logistic about a prediction, which makes the chance of a win a logistic
regression on the log of the bid (as in Pan et al., arXiv 2009.09259). The table of win rates then
has the shape that was really seen.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.encoding import Encoder
from shadowprice.progress import Reporter
from shadowprice.training.folds import Folds, cross_fit
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import SoftSteps, Tower

N_MEMBERS = 3
_WIDTHS, _STEPS, _PENALTY = (32, 16), 1_000, 0.02
_LEAST_SPREAD = 0.01
# Bids that differ less than this, on like requests, cannot show what another bid would win.
_LEAST_BID_SPREAD = 0.05
_CHEAPEST, _UNTESTED = 1e-3, 0.005


@dataclass(frozen=True)
class Results:
    """Of auctions. A `price` or a `bid` is NaN where it is not known."""

    price: np.ndarray
    bid: np.ndarray
    won: np.ndarray


class PriceNetwork(nn.Module):
    """Its outputs are the logs of the price and of the log's own bid, over a `usual` amount."""

    usual: Tensor

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.steps = SoftSteps(encoder)
        self.tower = Tower(N_MEMBERS, (self.steps.width, *_WIDTHS), 2)
        self.spread = nn.Parameter(torch.zeros(N_MEMBERS, 1))
        self.register_buffer("usual", torch.tensor(1.0))

    def forward(self, features: Tensor) -> Tensor:
        return self.tower(self.steps(features))[0]

    def predict(self, features: np.ndarray) -> Tensor:
        """The prices, and the bids."""
        return self.usual * score_rows(lambda x: self(x).mean(0), torch.from_numpy(features)).exp()


def fit_prices(
    encoder: Encoder, features: np.ndarray, seen: Results, folds: Folds, report: Reporter
) -> tuple[PriceNetwork, WinRates | None]:
    """With no win rates if some prices are unknown, and the bids cannot stand in for them."""
    device, usual = folds.fold.device, np.nanmean(np.fmax(seen.price, seen.bid)) or 1.0
    model = PriceNetwork(encoder).to(device)
    model.usual.fill_(usual)
    inputs, won = torch.from_numpy(features).to(device), torch.from_numpy(seen.won).to(device)
    price, bid = (
        torch.tensor(np.log((x / usual).clip(_CHEAPEST)), dtype=torch.float32, device=device)
        for x in (seen.price, seen.bid)
    )
    has_price, has_bid = ~price.isnan(), ~bid.isnan()
    limit, bid = torch.where(has_price, price, bid).nan_to_num(), bid.nan_to_num()

    def losses(network: PriceNetwork, rows: Tensor) -> Tensor:
        centre, usual_bid = network(inputs[rows]).unbind(1)
        spread = _LEAST_SPREAD + (3 * network.spread - 1).exp()
        gap = (limit[rows] - centre) / spread
        exact = softplus(gap) + softplus(-gap) + spread.log()
        bounded = softplus(torch.where(won[rows], -gap, gap)) * has_bid[rows]
        following = (usual_bid - bid[rows]).abs() * has_bid[rows]
        return torch.where(has_price[rows], exact, bounded) + following

    def penalty() -> Tensor:
        return _PENALTY / len(features) ** 0.5 * model.tower.size()

    cross_fit(model, losses, penalty, folds, _STEPS, 1_024, "Prices", report)
    centre, usual_bid = model.cpu().predict(features).double().numpy()
    is_priced, is_bid = ~np.isnan(seen.price), seen.bid > 0
    if is_priced.all():
        return model, WinRates.of_prices(seen.price / centre)
    tried = (seen.bid / usual_bid)[is_bid]
    if not is_bid.any() or np.abs(np.log(tried)).mean() <= _LEAST_BID_SPREAD:
        return model, None
    rates = WinRates.of_results((seen.bid / centre)[is_bid], seen.won[is_bid])
    low, high = np.quantile(tried, [_UNTESTED, 1 - _UNTESTED]).tolist()
    return model, replace(rates, tested=(low, high))
