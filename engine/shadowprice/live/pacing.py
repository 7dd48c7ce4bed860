"""How much to spend on each person, so that the money lasts.

The controller's threshold is the number of people to a unit of money, over the planned number. It
learns from how many people come, and not from what they cost, which is far noisier.
"""

from dataclasses import dataclass, field

from shadowprice.allocation.pacing import Controller, speed_up

_PEOPLE_A_TICK, _TICKS = 25, (50, 400)
# A crowd ends a tick early, once it is due this many times the tick's money.
_CROWD, _MOST_SURPRISE = 2, 6
_HOUR, _DAY = 3_600, 86_400
# From so many days on, traffic is taken by the day, or the price would follow day and night.
_LEAST_DAYS = 4


@dataclass
class Pacing:
    """It spreads the `allowance` over so many `people`, or from its `start` `until` a time.

    Progress runs from 0 to 1. `n_seen` and `progress` are as at the last tick, and `marks` hold
    the times and counts of the last day.
    """

    allowance: float
    people: float
    until: float | None
    controller: Controller = field(default_factory=lambda: Controller(1.0))
    start: float | None = None
    n_people: int = 0
    n_seen: int = 0
    progress: float = 0.0
    speed: float = 1.0
    marks: list[tuple[float, int]] = field(default_factory=list)

    @property
    def per_head(self) -> float:
        return self.allowance / self.people / self.controller.asked(self.speed)

    @property
    def people_to_come(self) -> float:
        arrivals = self.people * self.speed * self.controller.asked(self.speed)
        return max(1.0, arrivals * self._remaining)

    def progress_at(self, now: float) -> float:
        if self.until is None:
            return self.n_people / self.people
        return (
            0.0 if self.start is None else (now - self.start) / max(self.until - self.start, 1e-9)
        )

    def count(self, now: float, left: float) -> bool:
        """One more person has come. True if that ends a tick, so that the prices are due."""
        self.n_people += 1
        if self.start is None:
            self.start, self.marks = now, [(now, 0)]
        progress, n_new = self.progress_at(now), self.n_people - self.n_seen
        step = progress - self.progress
        # As a share of the people for whom the present rate is meant.
        crowd = n_new / (self.people * self.speed * self.controller.asked(self.speed))
        if max(step, crowd / _CROWD * (n_new >= _PEOPLE_A_TICK)) < self._tick:
            return False
        arrivals = self._daily_arrivals(now) or n_new / max(step, 1e-12)
        self.controller.update(min(crowd * arrivals / n_new, _MOST_SURPRISE))
        self.n_seen, self.progress = self.n_people, progress
        self.speed = speed_up(left, self._remaining * self.allowance)
        return True

    @property
    def _tick(self) -> float:
        return 1 / min(max(self.people / _PEOPLE_A_TICK, _TICKS[0]), _TICKS[1])

    @property
    def _remaining(self) -> float:
        """It aims a little before the end, since the hard stop mends only an overshoot."""
        return max(1 - self.progress - self._tick / 2, self._tick / 2)

    def _daily_arrivals(self, now: float) -> float | None:
        """For the whole span, at the last day's rate. The first day is filled up as expected."""
        if self.until is None or self.start is None or self.until - self.start < _LEAST_DAYS * _DAY:
            return None
        if now - self.marks[-1][0] >= _HOUR / 2:
            self.marks.append((now, self.n_people))
        while len(self.marks) > 1 and now - self.marks[1][0] >= _DAY:
            del self.marks[0]
        (then, n_before), span = self.marks[0], self.until - self.start
        unseen = max(0, _DAY - (now - then)) / span * self.people
        return (self.n_people - n_before + unseen) / max(_DAY, now - then) * span
