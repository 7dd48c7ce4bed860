"""Live decisions, made ready for `results` and for `ope`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from shadowprice.data.io.decisions import Decisions
from shadowprice.data.notices import Notice
from shadowprice.data.roles import PROPENSITY
from shadowprice.data.table import Table
from shadowprice.errors import InputError, quoted
from shadowprice.names import label_key
from shadowprice.options.offline_eval import RequestRoles
from shadowprice.options.types import NO_COLUMN
from shadowprice.planning.offer_list import PLAN_EXTRA, PLAN_SPEND
from shadowprice.planning.wording import amount
from shadowprice.runs.uplift_run import UpliftRun

_LIVE, _SENT = "live", "decided at"
_PREDICTED = "What was promised is the model's prediction for the people who came."


def sent_live(
    run: UpliftRun, decisions: Decisions, outcomes: Table | None
) -> tuple[Table, Table, Table]:
    """The people, their list and their outcomes, as far as this run decided for them."""
    is_own = decisions.entries["run"] == run.record.created.isoformat()
    decisions = decisions.where(is_own, "were made with another run.")
    decisions = decisions if outcomes else decisions.reported()
    entries, columns = decisions.entries, decisions.people()
    blank = pa.nulls(len(entries), pa.string())
    unsent = {x.name: blank for x in run.encoder.features if not x.is_context}
    totals = {PLAN_SPEND: entries["expected_cost"].sum(), PLAN_EXTRA: entries["uplift"].sum()}
    sent = decisions.listed().beside({x: np.full(len(entries), y) for x, y in totals.items()})
    sent.remarks = (*decisions.notices, Notice("info", _PREDICTED))
    return decisions.table(unsent | columns), sent, outcomes or decisions.rows()


def as_requests(decisions: Decisions, candidates: Sequence[str]) -> tuple[Table, RequestRoles]:
    """A candidate is a policy's file, or an offer for everyone. By default, each offer is one."""
    decisions = decisions.reported()
    entries, layout = decisions.entries, decisions.layout
    outcome, reward = layout.revenue, entries["revenue"]
    if layout.sign < 0:  # More must be better, so its name must say what there is more of.
        outcome, reward = f"{outcome} avoided", layout.origin - reward
    mean_costs = entries.groupby("treatment")["expected_cost"].mean()
    offers = {label_key(label): label for label in mean_costs.index}
    choices, costs = {}, {_LIVE: entries["expected_cost"].mean()}
    for candidate in candidates or offers.values():
        if label := offers.get(label_key(candidate)):
            name = f"{label} for everyone"
            choices[name], costs[name] = [label] * len(entries), mean_costs[label]
        elif (path := Path(candidate).expanduser()).is_file():
            choices[path.name], costs[path.name] = _choices(path, decisions)
        else:
            raise InputError(
                f"'{candidate}' is no policy's file, nor one of {quoted(mean_costs.index)}."
            )
    each = "; ".join(f"'{name}' {amount(cost)}" for name, cost in costs.items())
    text = f"Values leave out what the offers cost, which for each person is about: {each}."
    own = {_LIVE: entries["treatment"], outcome: reward, PROPENSITY: entries[PROPENSITY]}
    table = decisions.table(decisions.people() | own | {_SENT: entries["time"]} | choices)
    table.remarks += (Notice("warning", text),)
    roles = RequestRoles(
        logged=_LIVE,
        reward=outcome,
        choices=[*choices],
        request=layout.id,
        user=NO_COLUMN,
        time=_SENT,
        propensity=PROPENSITY,
    )
    return table, roles


def _choices(path: Path, decisions: Decisions) -> tuple[list[str], float]:
    """And their mean cost."""
    from shadowprice.live.policy import Policy  # Its runtime is slow to import.

    policy, entries = Policy.load(path), decisions.entries
    record, features = policy.record, [*map(from_json, entries["features"])]
    if absent := {*record.columns}.difference(
        *features, [record.layout.id, record.layout.time or ""]
    ):
        raise InputError(f"{path.name} needs {quoted(sorted(absent))}, which the ledger lacks.")
    people = policy.prospects([*map(policy.read, entries["id"], features)])
    arms = [x.choose(record.prices, x.open, record.jitter).arm for x in people]
    cost = np.mean([person.cost[arm] for person, arm in zip(people, arms, strict=True)])
    return [record.offers[arm].label for arm in arms], float(cost)
