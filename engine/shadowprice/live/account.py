"""Where a live campaign stands. The ledger holds it, so that every server sees the same."""

import math
from dataclasses import dataclass

from pydantic import BaseModel

from shadowprice.data.io.ledger import Entry
from shadowprice.live.pacing import Pacing
from shadowprice.live.prospect import Prospect
from shadowprice.live.record import BUDGET, PolicyRecord

# Sums are rounded, so that a thousand offers at 0.1 cost 100.
_DIGITS = 9
# The plan's own reserve counts as much as settled costs of this share of the budget.
_PRIOR = 0.05
_COHORTS = 40


@dataclass
class Cohort:
    """Decisions that were made close together. The amounts are of those whose costs have come."""

    n_pending: int = 0
    expected: float = 0.0
    realised: float = 0.0


class Account(BaseModel):
    """`paid` is what is known. `pending` costs are predicted, and reserved at `factor` times that.

    What seems to be saved in cohorts that are not wholly reported is `unsure`, and is not spent.
    `used` is how far each rule's limit has gone, and `absent` how often a column was not sent.
    """

    budget: float = 0.0
    reserve: float = 1.0
    prices: dict[str, float] = {}
    pacing: Pacing = Pacing(0, 1, None)
    is_paused: bool = False
    decisions: int = 0
    mix: dict[str, int] = {}
    treatments: dict[str, str | int | float] = {}
    used: dict[str, float] = {}
    paid: float = 0.0
    pending: float = 0.0
    factor: float = 1.0
    unsure: float = 0.0
    first_expected: int = 0
    cohorts: dict[int, Cohort] = {}
    absent: dict[str, int] = {}

    def follow(self, record: PolicyRecord, now: float) -> None:
        """A policy's budget and people are the whole campaign's, so what has gone counts."""
        self.budget, self.reserve, self.prices = record.budget, record.reserve, dict(record.prices)
        self.treatments |= {offer.label: offer.treatment for offer in record.offers}
        self.first_expected = self.first_expected or record.expect
        self.reckon()
        until, old = record.until.timestamp() if record.until else None, self.pacing
        people = float(record.expect - self.decisions * (self.decisions < record.expect))
        if until and old.start and old.n_seen and now > old.start:
            people = max(1, old.n_people * (until - now) / (now - old.start))
        self.pacing = Pacing(max(0, self.left), people, until)

    @property
    def reserved(self) -> float:
        return round(self.factor * self.pending, _DIGITS)

    @property
    def spent(self) -> float:
        return round(self.paid + self.reserved, _DIGITS)

    @property
    def left(self) -> float:
        return round(self.budget - self.spent - self.unsure, _DIGITS)

    def planned(self, now: float) -> float:
        """What even spending would have come to."""
        return self.budget - self.pacing.allowance * max(0, 1 - self.pacing.progress_at(now))

    def stop(self, now: float) -> str | None:
        """Why nobody gets an offer."""
        has_ended = self.pacing.until is not None and now >= self.pacing.until
        return "paused" if self.is_paused else "ended" if has_ended else None

    def affordable(self, person: Prospect, record: PolicyRecord) -> list[int]:
        """The hard stop: the open offers that pass neither the budget nor any cap."""
        left, factor, offers = self.left, self.factor, record.offers
        arms = [
            x
            for x in person.open
            if not x or round(person.cost[x] * (offers[x].is_fixed or factor), _DIGITS) <= left
        ]
        for rule in record.rules:
            if rule.bound is not None and not rule.is_floor and (use := person.uses.get(rule.name)):
                room = rule.bound - self.used.get(rule.name, 0) + 10**-_DIGITS
                arms = [x for x in arms if use[x] <= max(room, min(use))]
        return arms or [0]

    def charge(self, person: Prospect, arm: int, record: PolicyRecord) -> None:
        offer = record.offers[arm]
        self.decisions += 1
        self.mix[offer.label] = self.mix.get(offer.label, 0) + 1
        if offer.is_fixed:
            self.paid = round(self.paid + person.cost[arm], _DIGITS)
        else:
            self.pending += person.cost[arm]
            self._cohort(self.decisions).n_pending += 1
        for name in record.columns:
            if name not in person.features:
                self.absent[name] = self.absent.get(name, 0) + 1
        for name, use in person.uses.items():
            if name != BUDGET:
                self.used[name] = self.used.get(name, 0) + use[arm]

    def settle(self, entry: Entry, cost: float) -> None:
        """A later report replaces an earlier one. A fixed price is never given back."""
        expected, earlier = entry.expected_cost, entry.cost
        if entry.is_fixed:
            change = max(expected, cost) - max(expected, expected if earlier is None else earlier)
        else:
            change, cohort = cost - (earlier or 0), self._cohort(entry.number)
            cohort.realised += change
            if earlier is None:
                self.pending = round(self.pending - expected, _DIGITS + 3)
                cohort.expected += expected
                cohort.n_pending -= 1
        self.paid = round(self.paid + change, _DIGITS)

    def reckon(self) -> None:
        """Buyers may be reported first, or last, so only whole cohorts show what offers cost."""
        whole = [x for x in self.cohorts.values() if not x.n_pending]
        prior = _PRIOR * self.budget or 1
        realised, expected = sum(x.realised for x in whole), sum(x.expected for x in whole)
        self.factor = (realised + self.reserve * prior) / (expected + prior)
        partial = (x for x in self.cohorts.values() if x.n_pending)
        self.unsure = sum(max(0, self.factor * x.expected - x.realised) for x in partial)

    def _cohort(self, number: int) -> Cohort:
        place = int(_COHORTS * math.log1p(number / self.first_expected))
        return self.cohorts.get(place) or self.cohorts.setdefault(place, Cohort())

    def rates(self, record: PolicyRecord) -> dict[str, float]:
        """What each person to come may use of each limit, the budget last."""
        n_people, is_fixed = self.pacing.people_to_come, all(x.is_fixed for x in record.offers)
        rates = {
            x.name: (x.bound - self.used.get(x.name, 0)) / n_people
            for x in record.rules
            if x.bound is not None
        }
        return rates | {BUDGET: self.pacing.per_head / (is_fixed or max(self.factor, 1e-3))}
