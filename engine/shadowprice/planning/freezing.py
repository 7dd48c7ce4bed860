"""From a plan for a sample of people to a policy for all who are expected."""

import datetime
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from shadowprice.allocation.constraints.conditions import frozen, offers_of
from shadowprice.allocation.constraints.frozen import FrozenRule
from shadowprice.allocation.constraints.prices import by_arm
from shadowprice.data.ids import id_keys
from shadowprice.data.io.ledger import Layout
from shadowprice.data.notices import Notice
from shadowprice.data.sampling import generator
from shadowprice.data.suppression import listed_ids
from shadowprice.data.table import Table
from shadowprice.errors import InputError
from shadowprice.live.policy import Policy
from shadowprice.live.pricing import jittered, price_for
from shadowprice.live.record import BUDGET, LiveOffer, PolicyRecord, Suppressed
from shadowprice.options.planning import PlanTerms
from shadowprice.options.rules import Rule
from shadowprice.planning.audience import Audience
from shadowprice.planning.campaign import Campaign
from shadowprice.planning.doses import tested_offers
from shadowprice.planning.figures import AllocationFigures
from shadowprice.planning.graph import graph_of
from shadowprice.planning.wording import amount, with_range
from shadowprice.runs.uplift_run import UpliftRun
from shadowprice.uplift.registry import METHODS

# As a share of a typical person's range of gains. With limits, it is the solver's last softness.
_JITTER, _JITTER_WITH_LIMITS = 3e-5, 1e-4
_MOST_PEOPLE = 2 * 10**6


def require_freezable(run: UpliftRun, terms: PlanTerms) -> None:
    method = run.record.settings.method
    if not run.record.is_adopted and (METHODS[method].is_trees or not run.predicts_revenue):
        raise InputError(f"A run of '{method}' cannot decide live. Train the default method.")
    if run.offers != tested_offers(run):
        raise InputError("A policy chooses among the amounts that were tested. Go back to those.")
    if terms.cluster:
        raise InputError("A policy decides for one person at a time, so not by groups.")


def freeze(
    audience: Audience,
    terms: PlanTerms,
    budget: float,
    expect: int | None,
    until: datetime.datetime | None,
    suppression: list[Table],
) -> Policy:
    """The budget, and any amounts in rules, are for the people whom one can `expect`."""
    run, people = audience.run, audience.people
    require_freezable(run, terms)
    now, expect = datetime.datetime.now(datetime.UTC), expect or len(audience)
    if people is None or audience.drift.other_units:
        raise InputError("A policy needs a sample of its people, in the units that the run knows.")
    if until and until <= now:
        raise InputError(f"The policy would end on {until:%Y-%m-%d %H:%M} UTC, which has passed.")
    share = len(audience) / expect
    scaled = {rule: _scaled(rule, share) for rule in terms.parsed_rules}
    campaign = Campaign(run, audience, terms.replace(rules=[*scaled.values()]))
    try:
        plan, figures = campaign.solve(budget * share)
    except InputError as error:
        hint = f" Those amounts are for the sample of {len(audience):,}." * (share != 1)
        raise InputError(f"{error}{hint}") from error
    rule_prices = {str(x): plan.rule_prices.get(str(y), 0.0) for x, y in scaled.items()}
    price, jitter = _shadow_price(campaign, plan.allowance, plan.shadow_price, rule_prices)
    graph, inputs = graph_of(run.model, campaign.repricing)
    outcome, roles = run.outcome, run.roles
    origin = float(outcome.to_gain(0.0))
    layout = Layout(
        id=people.id_column or roles.id or "id",
        treatment=roles.treatment,
        control=run.labels[0],
        revenue=roles.revenue,
        cost=roles.cost,
        redeemed=roles.redeemed,
        time=run.encoder.time if any(x.kind == "date" for x in inputs) else None,
        counts_people=figures.units.counts_people,
        origin=origin,
        sign=-1 if outcome.lower_is_better else 1,
    )
    record = PolicyRecord(
        created=now,
        run=run.record.created.isoformat(),
        budget=budget,
        expect=expect,
        until=until,
        prices={BUDGET: price, **rule_prices},
        reserve=plan.budget / plan.allowance if plan.allowance > 0 else 1,
        jitter=jitter,
        explore=terms.explore,
        salt=f"{run.record.experiment.sha256[:16]} {audience.hashes.sum()} {terms.send}",
        cluster=run.record.design.cluster if terms.explore else None,
        offers=[*_offers(campaign)],
        inputs=inputs,
        rules=[_frozen(rule, audience) for rule in terms.parsed_rules],
        suppressed=[x for file in suppression for x in _suppressed(audience, file)],
        layout=layout,
        mix={label: count / len(audience) for label, count in figures.mix.items()},
        promise=_promise(figures, budget, expect),
        notices=[x for x in figures.notices if x.level != "info"] + _floors(terms),
    )
    return Policy.of(record, graph)


def _scaled(rule: Rule, share: float) -> Rule:
    """A cap must not be rounded into a ban."""
    if rule.is_ban or rule.kind == "share":
        return rule
    amount = rule.amount * share
    return replace(rule, amount=max(1, round(amount)) if rule.kind == "count" else amount)


def _shadow_price(
    campaign: Campaign, allowance: float, solved: float, rule_prices: dict[str, float]
) -> tuple[float, float]:
    """The plan's price, moved so that the jitter funds the right share of those who tie at it."""
    rng, constraints = generator("policy"), campaign.constraints
    rows = torch.tensor(np.sort(rng.permutation(len(campaign))[:_MOST_PEOPLE]))
    found = campaign.planner.knapsack.take(rows)
    worth, cost = found.extra_revenue.double().numpy(), found.cost.numpy()
    unit = float(np.ptp(worth, axis=1).mean())
    if any(rule_prices.values()):
        return solved, _JITTER_WITH_LIMITS * unit
    worth = jittered(worth, _JITTER * unit)
    if constraints:
        worth[constraints.barred[constraints.group[rows]].numpy()] = -math.inf
    return price_for(worth, cost, allowance / len(campaign)), _JITTER * unit


def _offers(campaign: Campaign) -> Iterator[LiveOffer]:
    offers, terms, new = campaign.run.offers, campaign.terms, campaign.repricing
    columns, shares = by_arm(terms.cost_column, offers), by_arm(terms.cost_share, offers)
    for arm, offer in enumerate(offers):
        is_fixed = offer.price is not None or bool(new and new.factor[arm] == 0)
        treatment = offer.label if offer.stored_as is None else offer.stored_as
        yield LiveOffer(offer.label, treatment, is_fixed, columns.get(arm), shares.get(arm, 1))


def _frozen(rule: Rule, audience: Audience) -> FrozenRule:
    assert audience.people
    where = tuple(frozen(x, audience.people.rows, audience.id_column) for x in rule.where)
    is_about = offers_of(rule, audience.run.labels)
    ban = FrozenRule(str(rule), where, tuple(np.flatnonzero(is_about).tolist()))
    if rule.is_ban:
        return ban
    # A share is kept where the members' offers, less that share of each member, add up to 0.
    sign, is_share = -1.0 if rule.is_floor else 1.0, rule.kind == "share"
    use, nothing = sign * (is_about - rule.amount * is_share), np.zeros(len(is_about))
    per_person, per_cost = (nothing, use) if rule.kind == "spend" else (use, nothing)
    return replace(
        ban,
        bound=0.0 if is_share else sign * rule.amount,
        per_person=tuple(per_person.tolist()),
        per_cost=tuple(per_cost.tolist()),
        is_floor=rule.is_floor,
    )


def _suppressed(audience: Audience, file: Table) -> Iterator[Suppressed]:
    assert audience.people
    for column, ids in listed_ids(audience.people, file).items():
        digests = frozenset(map(Suppressed.digest, id_keys(ids).drop_null().to_pylist()))
        yield Suppressed(None if column == audience.id_column else column, digests)


def _floors(terms: PlanTerms) -> list[Notice]:
    text = "The floor '{}' is aimed at, but only caps can be kept whoever comes."
    return [Notice("warning", text.format(x)) for x in terms.parsed_rules if x.is_floor]


def _promise(figures: AllocationFigures, budget: float, expect: int) -> str:
    total = figures.extra_revenue.times(expect / figures.rows)
    said = "predicted" if total.low is None else "expected"
    return (
        f"For {expect:,} people and a budget of {amount(budget)}, the {said} "
        f"{figures.units.gain} is {with_range(total)}."
    )
