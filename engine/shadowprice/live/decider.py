"""Decisions that keep the budget: each batch is one transaction in the ledger."""

import datetime
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from shadowprice.allocation.constraints.frozen import FrozenRule
from shadowprice.data.cells import Features, text_of
from shadowprice.data.io.ledger import Entry, Ledger, Moment
from shadowprice.errors import InputError
from shadowprice.live.account import Account
from shadowprice.live.policy import Policy, Request
from shadowprice.live.pricing import repriced
from shadowprice.live.prospect import Prospect
from shadowprice.live.record import BUDGET
from shadowprice.names import label_key

# Prices are found on the latest people: this share of all, or enough for so many offers.
_RECENT_SHARE, _RECENT_OFFERS, _RECENT_PEOPLE = 1 / 80, 40, (250, 20_000)
_LEAST_PEOPLE = 50


class Visit(NamedTuple):
    id: str | int
    features: Features


class Outcome(NamedTuple):
    id: str | int
    revenue: float | None
    cost: float | None


class UnknownId(InputError):
    """An outcome names someone for whom nothing was decided."""


Answers = list[dict[str, Any]]


class Decider:
    """The ledger holds the policy in force, so all of a campaign's servers change together."""

    def __init__(
        self, ledger: Ledger, policy: Policy, clock: Callable[[], float] = time.time
    ) -> None:
        self.ledger, self._clock = ledger, clock
        ledger.create()
        self.take_over(policy)

    def take_over(self, policy: Policy) -> None:
        new, (before, _) = policy.record.layout, standing(self.ledger)
        limits = [x for x in policy.record.rules if x.bound is not None]
        unknown = [x for x in limits if x.name not in before.used]
        # Most of the counting is done before the lock is taken.
        past = self.ledger.entries() if unknown else []
        used = _used(unknown, policy, past)
        with changing(self.ledger) as (account, key):
            old = self.ledger.layout() or new
            if any(getattr(old, x) != getattr(new, x) for x in ("revenue", "counts_people")):
                raise InputError(
                    f"{self.ledger.name} is of a campaign with another outcome, or another kind "
                    "of budget. Give this policy a ledger of its own."
                )
            if key != policy.key:
                latest = _used(unknown, policy, self.ledger.entries(len(past)) if unknown else [])
                counted = account.used | {name: used[name] + latest[name] for name in used}
                account.used = {x.name: counted.get(x.name, 0) for x in limits}
                account.follow(policy.record, self._clock())
                self.ledger.publish(policy.key, policy.content, new)
        self._use(policy)

    def decide(self, calls: Sequence[Sequence[Visit]]) -> list[Answers | InputError]:
        """A call is answered whole, or refused whole."""
        with self._account() as account:
            read = [self._read(call) for call in calls]
            requests: dict[str, Request] = {}
            for request in (x for call in read if isinstance(call, list) for x in call):
                requests.setdefault(request.id, request)
            entries = self.ledger.find([*requests]) if requests else {}
            if new := [x for x in requests.values() if x.id not in entries]:
                made = self._entries(account, self.policy.prospects(new))
                self.ledger.add(made)
                entries |= {entry.id: entry for entry in made}

        def answer(visit: Visit, request: Request) -> dict[str, Any]:
            entry = entries[request.id]
            return {
                "id": visit.id,
                "treatment": account.treatments[entry.treatment],
                "propensity": entry.propensity,
                "expected_cost": entry.expected_cost,
            }

        pairs = zip(calls, read, strict=True)
        return [[*map(answer, x, y)] if isinstance(y, list) else y for x, y in pairs]

    def settle(self, calls: Sequence[Sequence[Outcome]]) -> list[Answers | InputError]:
        found: list[Answers | InputError] = []
        with self._account() as account:
            for call in calls:
                try:
                    found.append(self._settle(account, call))
                except UnknownId as error:
                    found.append(error)
            account.reckon()
        return found

    @contextmanager
    def _account(self) -> Iterator[Account]:
        with changing(self.ledger) as (account, key):
            if key != self.policy.key:
                self._use(Policy(self.ledger.policy()))
            yield account

    def _use(self, policy: Policy) -> None:
        record, (least, most) = policy.record, _RECENT_PEOPLE
        offered = 1 - record.mix[record.offers[0].label]
        size = max(_RECENT_SHARE * record.expect, _RECENT_OFFERS / max(offered, 1e-9), least)
        self.policy = policy
        self._recent: deque[Prospect] = deque(maxlen=int(min(size, most)))

    def _read(self, call: Sequence[Visit]) -> list[Request] | InputError:
        try:
            return [self.policy.read(*visit) for visit in call]
        except InputError as error:
            return error

    def _entries(self, account: Account, people: list[Prospect]) -> list[Entry]:
        record, now, entries = self.policy.record, self._clock(), []
        layout, stop = record.layout, account.stop(now)
        moment = datetime.datetime.fromtimestamp(now, datetime.UTC).isoformat()
        for person in people:
            self._recent.append(person)
            is_first = not account.pacing.n_people
            if not stop and (account.pacing.count(now, account.left) or is_first):
                self._tick(account, now)
            arms = [0] if stop else account.affordable(person, record)
            arm, propensity, is_randomised, n_open = person.choose(
                account.prices, arms, record.jitter
            )
            account.charge(person, arm, record)
            offer, is_cut = record.offers[arm], len(arms) < len(person.open)
            entry = Entry(
                id=person.id,
                number=account.decisions,
                time=moment,
                treatment=offer.label,
                propensity=propensity,
                randomised=int(is_randomised),
                eligible_offers=n_open,
                expected_revenue=layout.sign * (person.gain[arm] - layout.origin),
                expected_cost=person.cost[arm],
                uplift=person.gain[arm] - person.gain[0],
                is_fixed=int(offer.is_fixed),
                shadow_price=account.prices[BUDGET],
                reason=stop or person.why or ("at a limit" if is_cut else ""),
                run=record.run,
                features=to_json(person.features).decode(),
            )
            entries.append(entry)
        return entries

    def _tick(self, account: Account, now: float) -> None:
        if len(self._recent) >= _LEAST_PEOPLE and account.left > 0:
            rates, jitter = account.rates(self.policy.record), self.policy.record.jitter
            account.prices = repriced(self._recent, account.prices, rates, jitter)
        figures = account.decisions, account.spent, account.planned(now), account.prices[BUDGET]
        self.ledger.add([Moment(now, *figures)])

    def _settle(self, account: Account, call: Sequence[Outcome]) -> Answers:
        keys = [text_of(outcome.id) for outcome in call]
        entries = self.ledger.find(keys) if keys else {}
        if unknown := [key for key in keys if key not in entries]:
            raise UnknownId(f"Nothing was decided for the id '{unknown[0]}'.")
        for key, (_, revenue, cost) in zip(keys, call, strict=True):
            entry = entries[key]
            if cost is not None:
                if not self.policy.record.layout.counts_people:
                    account.settle(entry, cost)
                entry = entry._replace(cost=cost)
            entries[key] = entry if revenue is None else entry._replace(revenue=revenue)
            self.ledger.settle(entries[key])
        pairs = zip(call, (entries[key] for key in keys), strict=True)
        return [{"id": x.id, "revenue": entry.revenue, "cost": entry.cost} for x, entry in pairs]


def _used(rules: list[FrozenRule], policy: Policy, entries: list[Entry]) -> dict[str, float]:
    """What earlier decisions took of new limits. One that cannot be checked counts as a member."""
    arms = {label_key(offer.label): arm for arm, offer in enumerate(policy.record.offers)}
    used = {rule.name: 0.0 for rule in rules}
    for entry in entries:
        features, arm = from_json(entry.features), arms.get(label_key(entry.treatment))
        for rule in rules:
            if rule.covers(features) is not False and arm is not None:
                used[rule.name] += rule.use([entry.expected_cost] * len(arms))[arm]
    return used


@contextmanager
def changing(ledger: Ledger) -> Iterator[tuple[Account, str]]:
    """The standing, under the lock. The account is stored afterwards."""
    with ledger.transaction():
        account, key = standing(ledger, locks=True)
        yield account, key
        ledger.keep(account.model_dump_json())


def standing(ledger: Ledger, locks: bool = False) -> tuple[Account, str]:
    """The account, and the key of the policy in force."""
    stored, key = ledger.state(locks)
    return Account.model_validate_json(stored or "{}"), key or ""
