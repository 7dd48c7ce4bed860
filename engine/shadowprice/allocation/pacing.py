"""Keeping to a budget: the controller on the threshold, and the hard stop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_GAIN = 0.1
_CATCH_UP = 0.75
_MOST_SPEED_UP = 16


@dataclass
class Controller:
    """The paper's PID rule, on the last period's spend and the mean of the last two."""

    threshold: float
    last_error: float | None = None

    def update(self, spend_over_plan: float) -> None:
        error = spend_over_plan - 1
        mean = error if self.last_error is None else (error + self.last_error) / 2
        self.threshold *= min(max(1 + _GAIN * (error + mean), 0.5), 2)
        self.last_error = error

    def asked(self, speed: float) -> float:
        """It finds the market's level, and this makes up for running ahead or behind."""
        return self.threshold / speed**_CATCH_UP


def speed_up(left: float, planned: float) -> float:
    """How much faster than planned the money that is left must go."""
    speed = left / planned if planned else 1
    return min(max(speed, 1 / _MOST_SPEED_UP), _MOST_SPEED_UP)


def hard_stop(is_won: np.ndarray, cost: np.ndarray, left: float) -> np.ndarray:
    """Of the auctions that the bids would win, in order, those that the money still pays for."""
    is_paid = np.zeros(len(cost), bool)
    waiting = np.flatnonzero(is_won)
    while len(waiting := waiting[cost[waiting] <= left]):
        spent = cost[waiting].cumsum()
        fits = int(spent.searchsorted(left, "right"))
        is_paid[waiting[:fits]] = True
        left = left - spent[fits - 1]
        waiting = waiting[fits:]
    return is_paid


def pace(
    play: Callable[[int, float, float], float],
    budget: float,
    n_ticks: int,
    controller: Controller,
    ticks_an_update: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Spend one budget evenly, and return each tick's spend and threshold.

    `play` takes the tick, the threshold and the money left, and returns what it spent.
    """
    spends, thresholds, needs = np.zeros((3, n_ticks))
    left = budget
    plan = budget / n_ticks
    for tick in range(n_ticks):
        speed = speed_up(left, (n_ticks - tick) * plan)
        needs[tick] = speed * plan
        thresholds[tick] = controller.asked(speed)
        spends[tick] = play(tick, thresholds[tick], left)
        left -= spends[tick]
        if plan and (tick + 1) % ticks_an_update == 0:
            recent = slice(tick + 1 - ticks_an_update, tick + 1)
            controller.update(spends[recent].sum() / needs[recent].sum())
    return spends, thresholds
