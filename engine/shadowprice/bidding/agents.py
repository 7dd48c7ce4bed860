"""Bidders that learn from their own auctions: MSBCB, and a DQN over discrete bids."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from shadowprice.allocation.solver.frontier import Frontier, Predictions
from shadowprice.bidding.market import ITEM_PRICE, MAX_BID, N_REQUESTS, Episode, Request
from shadowprice.bidding.values import Heads, worth_of

_WIDTH, _ID_WIDTH = 128, 32
_BID_LEVELS = torch.linspace(0, MAX_BID, 11)
_UNITS = torch.tensor([ITEM_PRICE, ITEM_PRICE, MAX_BID, MAX_BID])[:, None] / 2
_EXPLORATION_RATE = 0.2


class Agent(nn.Module, ABC):
    """Values are for a user who has not bought yet, so the probability of paying cancels.

    With `n_users` 0, the agent sees neither who a user is nor their true response.
    """

    def __init__(self, n_inputs: int, n_users: int, n_outputs: int) -> None:
        super().__init__()
        self.ids: nn.Parameter | None = None
        if n_users:
            self.ids = nn.Parameter(torch.randn(n_users, _ID_WIDTH) * 0.1)
            self._n_inputs = n_inputs
            width = n_inputs + _ID_WIDTH
        else:
            self._n_inputs = n_inputs - 1  # The true response is the last input.
            width = self._n_inputs
        self.body = nn.Sequential(
            nn.Linear(width, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, n_outputs),
        )

    def forward(self, inputs: Tensor, user: Tensor | None = None) -> Tensor:
        """From rows × inputs to outputs × rows. Without `user`, row i is user i."""
        inputs = inputs[:, : self._n_inputs]
        if self.ids is not None:
            ids = self.ids if user is None else self.ids.index_select(0, user)
            inputs = torch.cat([inputs, ids], 1)
        return self.body(inputs).T

    @abstractmethod
    def bid(self, request: Request, threshold: float) -> Tensor: ...

    @abstractmethod
    def random_bid(self, n_users: int) -> Tensor: ...

    @abstractmethod
    def training_rows(
        self, episode: Episode, last_random: Tensor, threshold: float
    ) -> list[Tensor]:
        """Rows of inputs, user and weight, then whatever else `losses` needs."""

    @abstractmethod
    def losses(self, outputs: Tensor, targets: list[Tensor], threshold: float) -> Tensor: ...

    def selected(self, first: Request, threshold: float) -> Tensor:
        """The users who are worth any bid at all."""
        return torch.ones(len(first.level), dtype=torch.bool)

    def exploring_bid(self, request: Request, threshold: float, last_random: Tensor) -> Tensor:
        """Random at each user's `last_random`, sometimes before it, and never after."""
        explores = torch.rand(len(last_random)) < _EXPLORATION_RATE
        is_random = (request.number == last_random) | (request.number < last_random) & explores
        return torch.where(is_random, self.random_bid(len(is_random)), self.bid(request, threshold))


class Msbcb(Agent):
    """Monte Carlo regression of the four values, from which the bid follows in closed form."""

    def __init__(self, n_inputs: int, n_users: int) -> None:
        super().__init__(n_inputs, n_users, 8)

    def bid(self, request: Request, threshold: float) -> Tensor:
        return worth_of(self._values(request)).bid(threshold)

    def random_bid(self, n_users: int) -> Tensor:
        return MAX_BID * torch.randint(2, (n_users,))

    def selected(self, first: Request, threshold: float) -> Tensor:
        """The greedy step: the users whose value for cost reaches the threshold.

        The price is not known yet, so showing is counted at its later cost alone.
        """
        nobody = torch.zeros(1, len(first.level))
        value, cost = (torch.cat([nobody, x]).T for x in self._values(first).chunk(2))
        frontier = Frontier(Predictions(value, cost))
        return frontier.arms(int((frontier.ratio >= threshold).sum())) > 0

    def training_rows(
        self, episode: Episode, last_random: Tensor, threshold: float
    ) -> list[Tensor]:
        """Only from the last random bid on, since earlier sums hold other random bids too."""
        inputs, user, survival = _rows(episode)
        value, cost = (x.flip(0).cumsum(0).flip(0) for x in (episode.value, episode.cost))
        totals = torch.stack([value, cost - episode.cost], 2).flatten(0, 1).float()
        outcomes = episode.shown.flatten().long(), totals / survival[:, None].clamp(min=1e-9)
        is_kept = (torch.arange(N_REQUESTS)[:, None] >= last_random).flatten() & (survival > 1e-3)
        return [x[is_kept] for x in (inputs, user, survival, *outcomes)]

    def losses(self, outputs: Tensor, targets: list[Tensor], threshold: float) -> Tensor:
        shown, totals = targets
        observed = totals.T
        heads = Heads.of(outputs.unflatten(0, (4, 2)).gather(1, shown.expand(4, 1, -1))[:, 0])
        value, cost = (heads.expected * _UNITS[::2] - observed) / ITEM_PRICE
        # The bid rests on value less priced cost, which stays smooth where the policy jumps.
        both = (value - threshold * cost).square()
        each = value.square() + (threshold * cost).square()
        return both + 0.1 * each + 1e-3 * heads.log_loss(observed).sum(0)

    def _values(self, request: Request) -> Tensor:
        return Heads.of(self(request.inputs().T)).expected * _UNITS


class Dqn(Agent):
    """The same reward, with a value for each of 11 bids: what MSBCB is without its reduction."""

    def __init__(self, n_inputs: int, n_users: int) -> None:
        super().__init__(n_inputs, n_users, len(_BID_LEVELS))

    def bid(self, request: Request, threshold: float) -> Tensor:
        return _BID_LEVELS[self(request.inputs().T).argmax(0)]

    def random_bid(self, n_users: int) -> Tensor:
        return _BID_LEVELS[torch.randint(len(_BID_LEVELS), (n_users,))]

    def training_rows(
        self, episode: Episode, last_random: Tensor, threshold: float
    ) -> list[Tensor]:
        """Targets come from the network as it was at the pass, which makes it the target net."""
        inputs, user, survival = _rows(episode)
        best = (self(inputs, user).amax(0) * survival).view(N_REQUESTS, -1)
        reward = (episode.value - threshold * episode.cost).float() / ITEM_PRICE
        reward[:-1] += best[1:]
        level = (episode.bid.flatten() / _BID_LEVELS[1]).round().long()
        outcomes = level, reward.flatten() / survival.clamp(min=1e-9)
        return [x[survival > 1e-3] for x in (inputs, user, survival, *outcomes)]

    def losses(self, outputs: Tensor, targets: list[Tensor], threshold: float) -> Tensor:
        level, target = targets
        return (outputs.gather(0, level[None])[0] - target).square()


def _rows(episode: Episode) -> tuple[Tensor, Tensor, Tensor]:
    """Every request's inputs, user, and probability that the user has not bought yet."""
    inputs = torch.cat([request.inputs().T for request in episode.requests])
    survival = torch.cat([request.survival for request in episode.requests]).float()
    return inputs, torch.arange(episode.shown.shape[1]).repeat(N_REQUESTS), survival
