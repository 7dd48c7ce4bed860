"""An agent's life in the simulated market: explore, learn, and steer the threshold."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from shadowprice.allocation.pacing import Controller
from shadowprice.bidding.agents import Agent
from shadowprice.bidding.market import N_REQUESTS, Bidder, Episode, Market
from shadowprice.training.adam import Adam

FIRST_THRESHOLD = 6.0
_PASSES_KEPT, _UPDATES, _BATCH_SIZE, _LEARNING_RATE = 4, 12, 512, 0.004
_PASSES_A_CHECK, _SETTLING_PASSES = 5, 40

Policy = Callable[[Market, float], Bidder]


@dataclass(frozen=True)
class Outcome:
    """`episode` is the final pass, within budget. `curve` pairs interactions with value."""

    episode: Episode
    threshold: float | None = None
    interactions: int = 0
    curve: tuple[tuple[int, float], ...] = ()


def policy_of(agent: Agent) -> Policy:
    @torch.no_grad()
    def policy(market: Market, threshold: float) -> Bidder:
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
    judged_on: Market,
    budget: float,
    passes: int,
    report: Callable[[float], None],
) -> Outcome:
    """Train on `cohort(pass)`. The buffer is short, since its targets go with the policy."""
    optimiser, controller = Adam(agent.parameters()), Controller(FIRST_THRESHOLD)
    buffer: deque[list[Tensor]] = deque(maxlen=_PASSES_KEPT)
    policy, curve, interactions = policy_of(agent), [], 0
    for number in range(1, passes + 1):
        market, threshold = cohort(number), controller.threshold
        last_trial = torch.randint(N_REQUESTS, (len(market),))
        with torch.no_grad():
            bidder = partial(agent.exploring_bid, threshold=threshold, last_trial=last_trial)
            buffer.append(agent.lessons(market.play(bidder), last_trial, threshold))
        interactions += N_REQUESTS * len(market)
        lessons = [torch.cat(parts) for parts in zip(*buffer, strict=True)]
        rate = _LEARNING_RATE * (0.51 + 0.49 * math.cos(math.pi * number / passes))
        for rows in torch.randint(len(lessons[0]), (_UPDATES, _BATCH_SIZE)):
            inputs, user, weight, *rest = (x.index_select(0, rows) for x in lessons)
            losses = agent.losses(agent(inputs, user), rest, threshold)
            optimiser.step((weight * losses).mean(), rate)
        if number % _PASSES_A_CHECK == 0:
            # Without the hard stop, since capped spend could never show an overshoot.
            controller.update(market.play(policy(market, threshold)).totals[1] / budget)
            interactions += N_REQUESTS * len(market)
            report(number / passes)
        if number % max(1, passes // 40) == 0:
            value, _ = judged_on.play(policy(judged_on, threshold), budget).totals
            curve.append((interactions, value))
    final = settle(policy, judged_on, budget, controller.threshold)
    interactions += final.interactions
    curve.append((interactions, final.episode.totals[0]))
    return Outcome(final.episode, final.threshold, interactions, tuple(curve))
