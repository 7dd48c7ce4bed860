"""The four values, learnt from a log by Monte Carlo regression.

They describe showing or skipping once, and then bidding as the log did. Bids that follow from them
are therefore one step of improvement on the log's bidder.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shadowprice.bidding.auctions import N_HISTORY, AuctionUnits, Sequences
from shadowprice.bidding.price_model import N_MEMBERS, PriceNetwork, fit_prices
from shadowprice.bidding.rules import auction_of, bid_column, paid_second_prices, results_in
from shadowprice.bidding.support import check_support
from shadowprice.bidding.values import Heads, Worth, worth_of
from shadowprice.bidding.win_rates import WinRates
from shadowprice.data.checks.features import Screen, choose_features
from shadowprice.data.checks.leaks import follows, groups_of, nearly_determines
from shadowprice.data.coarsening import LEAST_ROWS
from shadowprice.data.encoding import Encoder, Kind
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.options.bidding import Auction, AuctionRoles
from shadowprice.progress import Reporter
from shadowprice.training.device import choose_device, mixed_precision, seeded
from shadowprice.training.folds import Folds, cross_fit
from shadowprice.training.scoring import score_rows
from shadowprice.training.towers import SoftSteps, Tower

_WIDTHS = (32, 16)
_STEPS = 1_500
_PENALTY = 0.02
_N_HEADS = 7
# After the four long-term values: this request's own value, its price, and the share of it paid.
_NOW, _PRICE, _CHARGE = 4, 5, 6
_BIDS_FOLLOW = (
    "column '{}' hardly differs between like requests, so the log cannot show what another bid "
    "would win. Vary the bids at random, by a fifth or more, or add the least that would have won."
)
_NO_LOST_PRICES = (
    "The log lacks the prices of lost auctions. Bids do not need them, but a budget's threshold "
    "does: it takes them to be like the won ones, which were cheaper, so spend will fall short of "
    "its forecast at low budgets. Add the log's own bids (--bid), or pace the threshold."
)


@dataclass(frozen=True)
class Estimates:
    """For each request. `now` is the value of this impression alone."""

    worth: Worth
    now: Tensor
    price: Tensor
    charge: Tensor
    usual_bid: Tensor

    def in_numpy(self) -> Any:
        """The same fields, as arrays in float64."""
        value, later_cost, most_return = self.worth
        tensors = value, later_cost, self.now, self.price, self.charge, self.usual_bid
        arrays = [x.double().numpy() for x in tensors]
        return Estimates(Worth(arrays[0], arrays[1], most_return), *arrays[2:])  # type: ignore[arg-type]


class ValueNetwork(nn.Module):
    """`usual_return` is the log's value for cost.

    A run from before 0.3 has no network for `prices`. It has only a head for them, and in `misses`
    quantiles of the true price over that head's.
    """

    scale: Tensor
    start: Tensor
    misses: Tensor
    pays_the_price: Tensor
    usual_return: Tensor

    def __init__(self, encoder: Encoder, prices: PriceNetwork | None = None) -> None:
        super().__init__()
        self.prices = prices
        self.steps = SoftSteps(encoder)
        self.tower = Tower(N_MEMBERS, (self.steps.width + N_HISTORY, *_WIDTHS), 2 * _N_HEADS)
        self.register_buffer("scale", torch.ones(_N_HEADS, 1))
        self.register_buffer("start", torch.zeros(2 * _N_HEADS, 1))
        self.register_buffer("misses", torch.ones(101))
        self.register_buffer("pays_the_price", torch.tensor(True))
        self.register_buffer("usual_return", torch.tensor(1.0))

    def forward(self, rows: Tensor) -> Heads:
        features, history = rows.tensor_split([-N_HISTORY], dim=1)
        with mixed_precision(rows.device):
            inputs = self.steps(features)
            outputs, _ = self.tower(torch.cat([inputs, history.T.to(inputs)]))
        return Heads.of(outputs + self.start)

    def estimate(self, rows: np.ndarray) -> Estimates:
        expected = score_rows(lambda x: self(x).expected.mean(0), torch.from_numpy(rows))
        expected = expected * self.scale
        charge = torch.where(self.pays_the_price, 1, expected[_CHARGE].clamp(min=1e-9))
        worth = worth_of(expected, float(self.usual_return))
        price = usual_bid = expected[_PRICE]
        if self.prices:
            price, usual_bid = self.prices.predict(rows[:, :-N_HISTORY])
        return Estimates(worth, expected[_NOW], price, charge, usual_bid)


@dataclass(frozen=True)
class LogFit:
    model: ValueNetwork
    encoder: Encoder
    units: AuctionUnits
    notices: list[Notice]
    sequences: Sequences
    estimates: Estimates
    auction: Auction
    win_rates: WinRates
    prices: np.ndarray


def inputs_of(features: np.ndarray, sequences: Sequences, units: AuctionUnits) -> np.ndarray:
    """In the file's own order."""
    return np.concatenate([features, sequences.unsorted(sequences.history(units))], axis=1)


def fit_log(
    table: Table,
    roles: AuctionRoles,
    auction: Auction | None,
    seed: int,
    device_name: str,
    report: Reporter,
) -> LogFit:
    device = choose_device(device_name)
    log = Sequences.of(table, roles)
    won = log.unsorted(log.won)
    notices = check_support(table, roles, log)
    auction = auction_of(table, roles, auction)
    is_first = auction == "first-price" and not paid_second_prices(table, roles, won)
    seen, bids = results_in(table, roles, is_first, won), bid_column(table, roles)
    cost = log.unsorted(log.cost)
    due = (seen.bid if bids else np.where(won, cost, seen.price)) if is_first else seen.price
    hindsight = {"bid": bids} if bids and (is_first or roles.features is None) else {}
    hindsight |= {x: y for x, y in roles.columns().items() if table.has(y)}
    kinds, screened = choose_features(
        table,
        Screen(
            hindsight,
            roles.features,
            None,
            partial(_why_leaked, won, log.unsorted(log.value)),
        ),
    )
    encoder = Encoder.fit(kinds, None, table)
    features, encoded = encoder.encode(table)
    gaps = np.diff(log.time)[np.diff(log.user) == 0]
    top = np.sort(due[~np.isnan(due)])[-LEAST_ROWS:][0]  # No one auction's own.
    units = AuctionUnits(
        value=float(log.value[log.value > 0].mean()),
        price=float(np.nanmean(due)) or 1.0,
        top_price=float(f"{1.05 * top:.2g}"),
        time=float(f"{np.median(gaps):.2g}") if len(gaps) else 1.0,
    )
    rows = inputs_of(features, log, units)
    folds = Folds.deal(log.unsorted(log.user), N_MEMBERS, seed, device)
    with seeded(seed, device):
        model = ValueNetwork(encoder).to(device)
        _train(model, rows, _targets(log, due), folds, report)
        model.prices, rates = fit_prices(encoder, features, seen, folds, report)
    model.cpu().pays_the_price.fill_(np.allclose(cost[won], due[won], 0.01))
    model.usual_return.fill_(log.value.sum() / (log.cost.sum() or 1))
    estimates = model.estimate(rows)
    if rates is None:
        if auction == "first-price":
            table.refuse(_BIDS_FOLLOW.format(bids))
        notices.append(Notice("warning", _NO_LOST_PRICES))
        rates = WinRates.of_prices((seen.price / estimates.price.numpy())[~np.isnan(seen.price)])
    notices += screened + encoded
    return LogFit(model, encoder, units, notices, log, estimates, auction, rates, seen.price)


def _why_leaked(
    won: np.ndarray, value: np.ndarray, kind: Kind, values: np.ndarray, n_tests: int
) -> str | None:
    groups = groups_of(kind, values)
    is_after_wins = follows(groups, won, purity=0.995)
    is_flag = np.ptp(groups[~won]) == 0
    if nearly_determines(values, groups, value, is_after_wins) or (is_after_wins and is_flag):
        return "it seems to be recorded after the auction, since it goes with wins or value"
    return None


def _targets(log: Sequences, price: np.ndarray) -> Tensor:
    """Heads × rows, with NaN where a row says nothing about a head."""
    value = log.from_here(log.value)
    later_cost = (log.from_here(log.cost) - log.cost).clip(0)
    won = log.won
    price = price[log.order]
    charge = log.cost / np.where(price > 0, price, np.nan)
    where_known: list[tuple[np.ndarray, np.ndarray | bool]] = [
        (value, ~won),
        (value, won),
        (later_cost, ~won),
        (later_cost, won),
        (log.value, won),
        (price, True),
        (charge, won),
    ]
    columns = [log.unsorted(np.where(is_known, x, np.nan)) for x, is_known in where_known]
    return torch.tensor(np.array(columns), dtype=torch.float32)


def _train(
    model: ValueNetwork, rows: np.ndarray, targets: Tensor, folds: Folds, report: Reporter
) -> None:
    inputs = torch.from_numpy(rows).to(folds.fold.device)
    targets = targets.to(folds.fold.device)
    is_known = ~targets.isnan()
    targets = targets.nan_to_num()
    n_positive = (targets > 0).sum(1, keepdim=True)
    model.scale.copy_(targets.sum(1, keepdim=True) / n_positive.clamp(min=1))
    positive_share = n_positive / is_known.sum(1, keepdim=True).clamp(min=1)
    amount_of_one = torch.full_like(positive_share, 0.5413)  # softplus(0.5413) = 1
    model.start.copy_(torch.cat([positive_share.logit(1e-3), amount_of_one]))
    targets = targets / model.scale.clamp(min=1e-12)

    def losses(network: ValueNetwork, batch: Tensor) -> Tensor:
        heads, observed = network(inputs[batch]), targets[:, batch]
        errors = heads.log_loss(observed) + (heads.expected - observed).square()
        return (errors * is_known[:, batch]).sum(1)

    def penalty() -> Tensor:
        return _PENALTY / len(rows) ** 0.5 * model.tower.size()

    cross_fit(model, losses, penalty, folds, _STEPS, 1_024, "Training", report)
