"""Train an agent in the simulated market: explore, learn, and steer the threshold."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from shadowprice.allocation.pacing import Controller
from shadowprice.bidding.agents import Agent
from shadowprice.bidding.market import N_REQUESTS, BidFunction, Episode, Market
from shadowprice.training.adam import Adam

FIRST_THRESHOLD = 6.0
_PASSES_KEPT = 4
_UPDATES_PER_PASS = 12
_BATCH_SIZE = 512
_LEARNING_RATE = 0.004
_PASSES_PER_CHECK = 5
_SETTLING_PASSES = 40

Policy = Callable[[Market, float], BidFunction]


@dataclass(frozen=True)
class Outcome:
    """`episode` is the final pass, within budget. `curve` pairs interactions with value."""

    episode: Episode
    threshold: float | None = None
    interactions: int = 0
    curve: tuple[tuple[int, float], ...] = ()


def policy_of(agent: Agent) -> Policy:
    @torch.no_grad()
    def policy(market: Market, threshold: float) -> BidFunction:
        is_selected = agent.selected(market.first, threshold)
        return torch.no_grad()(lambda request: agent.bid(request, threshold) * is_selected)

    return policy


def settle(
    policy: Policy, market: Market, budget: float, threshold: float = FIRST_THRESHOLD
) -> Outcome:
    """Let the controller find the threshold, then play once under the hard stop."""
    controller = Controller(threshold)
    for _ in range(_SETTLING_PASSES):
        controller.update(market.play(policy(market, controller.threshold)).totals[1] / budget)
    episode = market.play(policy(market, controller.threshold), budget)
    return Outcome(episode, controller.threshold, _SETTLING_PASSES * episode.shown.numel())


def learn(
    agent: Agent,
    cohort: Callable[[int], Market],
    evaluation_market: Market,
    budget: float,
    passes: int,
    report: Callable[[float], None],
) -> Outcome:
    """Train on `cohort(pass)`. The buffer is short, since its targets go with the policy."""
    optimiser = Adam(agent.parameters())
    controller = Controller(FIRST_THRESHOLD)
    buffer: deque[list[Tensor]] = deque(maxlen=_PASSES_KEPT)
    policy = policy_of(agent)
    curve = []
    interactions = 0
    for number in range(1, passes + 1):
        market = cohort(number)
        threshold = controller.threshold
        last_random = torch.randint(N_REQUESTS, (len(market),))
        with torch.no_grad():
            bidder = partial(agent.exploring_bid, threshold=threshold, last_random=last_random)
            buffer.append(agent.training_rows(market.play(bidder), last_random, threshold))
        interactions += N_REQUESTS * len(market)
        columns = [torch.cat(parts) for parts in zip(*buffer, strict=True)]
        rate = _LEARNING_RATE * (0.51 + 0.49 * math.cos(math.pi * number / passes))
        for rows in torch.randint(len(columns[0]), (_UPDATES_PER_PASS, _BATCH_SIZE)):
            inputs, user, weight, *targets = (x.index_select(0, rows) for x in columns)
            losses = agent.losses(agent(inputs, user), targets, threshold)
            optimiser.step((weight * losses).mean(), rate)
        if number % _PASSES_PER_CHECK == 0:
            # Without the hard stop, since capped spend could never show an overshoot.
            controller.update(market.play(policy(market, threshold)).totals[1] / budget)
            interactions += N_REQUESTS * len(market)
            report(number / passes)
        if number % max(1, passes // 40) == 0:
            value, _ = evaluation_market.play(policy(evaluation_market, threshold), budget).totals
            curve.append((interactions, value))
    final = settle(policy, evaluation_market, budget, controller.threshold)
    interactions += final.interactions
    curve.append((interactions, final.episode.totals[0]))
    return Outcome(final.episode, final.threshold, interactions, tuple(curve))
