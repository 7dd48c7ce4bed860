"""The paper's simulated market: auctions on four channels, where interest builds up.

Nothing is random once the users are drawn, so each show-or-skip sequence has one value and cost.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from shadowprice.allocation.pacing import hard_stop

N_REQUESTS, N_TOPICS, N_CHANNELS = 7, 10, 4
ITEM_PRICE = 128.0
MAX_BID = 30.0
BUDGET_PER_USER = 12.0
CHANNEL_MEANS = (5.0, 10.0, 15.0, 20.0)
_RESPONSES = (-0.25, 0, 0.25, 0.75, 0.75)
_MIXES = (
    (0.5, 0.5, 0, 0),
    (0.5, 0, 0.5, 0),
    (0.5, 0, 0, 0.5),
    (0, 0.5, 0, 0.5),
    (0.5, 0.3, 0, 0.2),
    (0.5, 0, 0.2, 0.3),
)


@dataclass(frozen=True)
class Request:
    """All that a bidder may see of every user at one request. The price is not among it."""

    number: int
    interest: Tensor
    channel: Tensor
    mix: Tensor
    level: Tensor
    response: Tensor
    survival: Tensor
    displays: Tensor
    value: Tensor
    cost: Tensor

    @property
    def conversion_rate(self) -> Tensor:
        return normalize(self.interest)[:, 0].clamp(min=0)

    def inputs(self) -> Tensor:
        """Inputs × users, with the true response last."""
        number = one_hot(torch.full_like(self.channel, self.number), N_REQUESTS)
        blocks = 2 * normalize(self.interest), number, one_hot(self.channel, N_CHANNELS), self.mix
        history = self.survival, self.displays / 3, self.value / ITEM_PRICE, self.cost / MAX_BID
        singles = self.interest.norm(dim=1) - 1, 3 * (self.level - 1), *history, 2 * self.response
        return torch.cat([*(block.T for block in blocks), torch.stack(singles)]).float()


BidFunction = Callable[[Request], Tensor]


@dataclass(frozen=True)
class Episode:
    """One pass over the users. Each tensor is requests × users."""

    requests: list[Request]
    bid: Tensor
    price: Tensor
    shown: Tensor
    value: Tensor
    cost: Tensor

    @property
    def totals(self) -> tuple[float, float]:
        return float(self.value.sum()), float(self.cost.sum())

    @property
    def sequences(self) -> Tensor:
        """Each user's sequence as a number, whose bit t says that request t was shown."""
        return (self.shown.long() << torch.arange(N_REQUESTS)[:, None]).sum(0)


@dataclass(frozen=True)
class Market:
    """`top_bid` and `top_topic` describe each channel's strongest competing advertiser.

    At first price, `shade` turns what a request is worth into the bid for it.
    """

    first: Request
    channels: Tensor
    top_bid: Tensor
    top_topic: Tensor
    inflation: float = 1.0
    is_first_price: bool = False
    shade: Callable[[Request, Tensor], Tensor] | None = None

    @classmethod
    def draw(cls, seed: int, n_users: int, cohort: int = 0) -> "Market":
        """Competitors depend on the seed alone, so a cohort is new users in the same market."""
        competing_bids = np.random.default_rng([seed, 7]).normal(
            CHANNEL_MEANS, 1, (N_TOPICS - 1, 4)
        )
        rng = np.random.default_rng([seed, 7, cohort + 1])
        mix = np.array(_MIXES)[rng.integers(len(_MIXES), size=n_users)]
        channels = torch.tensor((mix.cumsum(1) < rng.random((N_REQUESTS, n_users, 1))).sum(2))
        nothing = torch.zeros(n_users).double()
        first = Request(
            number=0,
            interest=torch.tensor(rng.random((n_users, N_TOPICS))),
            channel=channels[0],
            mix=torch.tensor(mix),
            level=torch.tensor(rng.integers(6, 15, n_users) / 10),
            response=torch.tensor(rng.choice(_RESPONSES, n_users)),
            survival=nothing + 1,
            displays=nothing,
            value=nothing,
            cost=nothing,
        )
        return cls(
            first,
            channels,
            torch.tensor(competing_bids.max(0)),
            torch.tensor(competing_bids.argmax(0) + 1),
        )

    def __len__(self) -> int:
        return len(self.first.level)

    def play(self, bidder: BidFunction, budget: float = math.inf) -> Episode:
        """Every user's first request, then every second, and so on, while the money lasts."""
        request = self.first
        requests, steps = [], []
        for number in range(N_REQUESTS):
            request = replace(request, number=number, channel=self.channels[number])
            price = self.inflation * request.level * self.top_bid[request.channel]
            price = price.clamp(max=MAX_BID)
            bid = bidder(request).double()
            bid = (self.shade(request, bid) if self.shade else bid).clamp(0, MAX_BID)
            charge = request.survival * (bid if self.is_first_price else price)
            shown = bid >= price
            if budget < math.inf:
                shown = torch.from_numpy(hard_stop(shown.numpy(), charge.numpy(), budget))
            sale = shown * request.survival * request.conversion_rate
            value, cost = ITEM_PRICE * sale, shown * charge
            budget -= float(cost.sum())
            requests.append(request)
            steps.append((bid, price, shown, value, cost))
            topic = one_hot(self.top_topic[request.channel] * ~shown, N_TOPICS)
            request = replace(
                request,
                interest=normalize(request.interest + request.response[:, None] * topic),
                survival=request.survival - sale,
                displays=request.displays + shown,
                value=request.value + value,
                cost=request.cost + cost,
            )
        return Episode(requests, *map(torch.stack, zip(*steps, strict=True)))

    def follow(self, sequences: Tensor, budget: float = math.inf) -> Episode:
        return self.play(lambda request: MAX_BID * (sequences >> request.number & 1), budget)
