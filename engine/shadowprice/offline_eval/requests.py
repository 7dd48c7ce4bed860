"""From a table of requests and the policies' choices to checked arrays."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from shadowprice.data.checks.features import Screen, choose_features
from shadowprice.data.checks.leaks import follows, groups_of, nearly_determines
from shadowprice.data.encoding import Encoder, Kind
from shadowprice.data.ids import number_people
from shadowprice.data.notices import Notice
from shadowprice.data.roles import guess_column
from shadowprice.data.table import Table
from shadowprice.errors import quoted
from shadowprice.names import column_key, label_key
from shadowprice.offline_eval.wide import lengthen
from shadowprice.options.offline_eval import PROPENSITY_NAMES, TIME_NAMES, USER_NAMES, RequestRoles
from shadowprice.options.types import NO_COLUMN

MAX_POLICIES = 64
MIN_REQUESTS = 200
_ITEM_NAMES = r"(^|_)(item|ad|product|creative|sku)(_?id)?$"
_SCREENED_ROWS = 300_000
_LEAST_USERS = 10


@dataclass(frozen=True)
class Requests:
    """Arrays are requests × policies, and policy 0 is the live one.

    `item` is equal where two policies show the same on a request. `is_seen` marks the inputs that
    the models get; the others only check the weights. `propensity` is NaN where it is not given.
    `is_unlogged` marks an item that is known only by a name which the log never showed.
    """

    policies: list[str]
    encoder: Encoder
    is_seen: np.ndarray
    features: np.ndarray
    item: np.ndarray
    names_items: bool
    is_unlogged: np.ndarray
    reward: np.ndarray
    user: np.ndarray
    propensity: np.ndarray | None
    days: float | None
    notices: list[Notice]


def with_guesses(table: Table, roles: RequestRoles) -> RequestRoles:
    """Columns of propensities, users and dates are used whenever the table has them."""
    free = [x for x in table.columns if x not in map(table.find, roles.columns().values())]
    chosen = {
        "propensity": roles.propensity or guess_column(free, PROPENSITY_NAMES),
        "user": roles.user or guess_column(free, USER_NAMES),
        "time": roles.time or guess_time(table, free),
    }
    return roles.replace(**{role: None if x == NO_COLUMN else x for role, x in chosen.items()})


def guess_time(table: Table, columns: list[str]) -> str | None:
    named = (x for x in columns if not table.is_nested(x) and guess_column([x], TIME_NAMES))
    return next((x for x in named if table.kind(x) == "date"), None)


def prepare_requests(
    table: Table, roles: RequestRoles, items: Table | None = None, item_id: str | None = None
) -> Requests:
    """The table has a row for each request and policy, or with `roles.choices` for each request."""
    if roles.choices:
        table, roles = lengthen(table, roles, items, item_id)
    policies, rows = _arrange(table, roles)
    is_logged = np.zeros(table.n_rows, bool)
    is_logged[rows[:, 0]] = True
    reward = _read_rewards(table, roles, policies[0], is_logged)

    screened_rows = rows[:: rows.size // _SCREENED_ROWS + 1]
    sample = table.part(table.name, screened_rows.ravel())
    why_leaked = partial(_why_leaked, reward[screened_rows[:, 0]])
    screen = Screen(roles.columns(), None, roles.time, why_leaked, embeds_ids=True)
    kinds, notices = choose_features(sample, screen)
    seen = kinds
    if roles.features is not None:
        seen, notices = choose_features(sample, replace(screen, asked=roles.features))
    kinds = kinds | seen
    for column in _logged_only(sample, list(kinds), len(policies)):
        del kinds[column]
        notices.append(Notice("warning", f"'{column}' is left out: only logged rows have it."))
    encoder = Encoder.fit(kinds, roles.time, sample)
    features, encoded = encoder.encode(table)
    features = features[rows]
    is_seen = [x.name in seen for x in encoder.features for _ in range(x.width)]
    item, is_unlogged = _items(table, kinds, rows)
    user = np.unique(number_people(roles.user, table)[0][rows[:, 0]], return_inverse=True)[1]
    if np.bincount(user).max() > len(user) / _LEAST_USERS:
        text = f"A few values fill column '{roles.user}', so it is not taken to name users."
        notices.append(Notice("warning", text))
        user = np.arange(len(user))
    days = table.days(roles.time) if roles.time else None
    return Requests(
        policies=policies,
        encoder=encoder,
        is_seen=np.array(is_seen or [True]),
        features=features,
        item=item,
        names_items=any(re.search(_ITEM_NAMES, column_key(column)) for column in kinds),
        is_unlogged=is_unlogged,
        reward=reward[rows[:, 0]],
        user=user,
        propensity=_read_propensities(table, roles, is_logged)[rows] if roles.propensity else None,
        days=None if days is None else float(np.nanmax(days) - np.nanmin(days) + 1),
        notices=notices + encoded,
    )


def _arrange(table: Table, roles: RequestRoles) -> tuple[list[str], np.ndarray]:
    """The policies, and the table's row for each request and policy."""
    column, ids = str(roles.policy), str(roles.request)
    labels = table.labels(column)
    if "" in labels.keys:
        is_blank = labels.codes == labels.keys.index("")
        table.refuse_rows(column, is_blank, "is blank", "Name each row's policy.")
    found = quoted(labels.names)
    logged = label_key(str(roles.logged))
    if logged not in labels.keys:
        table.refuse(
            f"the logged policy '{roles.logged}' is not in '{column}'. Use one of {found}."
        )
    if not 2 <= len(labels.keys) <= MAX_POLICIES:
        table.refuse(
            f"column '{column}' holds {found}. It needs the live policy and from 1 to "
            f"{MAX_POLICIES - 1} candidates."
        )
    order = sorted(
        range(len(labels.keys)), key=lambda i: (labels.keys[i] != logged, labels.keys[i])
    )
    policies = [labels.names[i] for i in order]
    policy = np.argsort(order)[labels.codes]

    table.refuse_rows(ids, np.asarray(table.raw(ids).is_null()), "is blank", "Name the request.")
    request, _ = number_people(ids, table)
    cell = request * len(policies) + policy
    counts = np.bincount(cell, minlength=(request.max() + 1) * len(policies))
    remedy = "Keep one row for each request and policy."
    table.refuse_rows(ids, counts[cell] > 1, "has duplicate rows for a request and policy", remedy)
    for name, has_row in zip(policies, counts.reshape(-1, len(policies)).T, strict=True):
        if not has_row.all():
            example = table.raw(ids)[int((request == has_row.argmin()).argmax())].as_py()
            table.refuse(
                f"policy '{name}' is missing for {(has_row == 0).sum():,} requests, such as "
                f"'{example}' in '{ids}'. Replay it on those, or remove them for all policies."
            )
    if request.max() + 1 < MIN_REQUESTS:
        table.refuse(f"it has {request.max() + 1} requests, and the minimum is {MIN_REQUESTS}.")
    rows = np.empty(len(cell), int)
    rows[cell] = np.arange(len(cell))
    return policies, rows.reshape(-1, len(policies))


def _read_rewards(
    table: Table, roles: RequestRoles, live: str, is_logged: np.ndarray
) -> np.ndarray:
    reward = table.numbers(roles.reward)
    table.refuse_rows(
        roles.reward,
        ~np.isnan(reward) & ~is_logged,
        f"has a reward for a policy other than the logged '{live}'",
        "Only the logged policy's rewards were seen: check --logged, or leave the others blank.",
    )
    remedy = "Write 0 where nothing happened."
    table.refuse_rows(roles.reward, np.isnan(reward) & is_logged, "is blank when logged", remedy)
    if np.ptp(reward[is_logged]) == 0:
        table.refuse(f"column '{roles.reward}' is constant, so all policies look alike. Check it.")
    return reward


def _read_propensities(table: Table, roles: RequestRoles, is_logged: np.ndarray) -> np.ndarray:
    propensity = table.numbers(str(roles.propensity))
    table.refuse_rows(
        str(roles.propensity),
        (propensity < 0) | (propensity > 1) | (is_logged & ~(propensity > 0)),
        "is not a usable probability",
        "Give the live policy's probability of showing the row's item: above 0 if logged, and "
        "up to 1.",
    )
    return propensity


def _logged_only(sample: Table, columns: list[str], n_policies: int) -> list[str]:
    """Such as the time spent after a click. Its blanks alone would tell the policies apart."""

    def filled(column: str) -> np.ndarray:
        values = sample.raw(column).is_null(nan_is_null=True)
        return ~np.asarray(values).reshape(-1, n_policies)

    return [column for column in columns if not filled(column)[:, 1:].any()]


def _why_leaked(reward: np.ndarray, kind: Kind, values: np.ndarray, n_tests: int) -> str | None:
    """An item may be needed for a reward, but a column that all policies share is a funnel step."""
    by_policy = np.nan_to_num(values.reshape(len(reward), -1))
    logged = by_policy[:, 0]
    is_shared = bool((by_policy == by_policy[:, :1]).all())
    is_filled_in = is_shared or np.ptp(by_policy[:, 1:]) == 0
    groups = groups_of(kind, logged)
    if is_filled_in and (
        follows(groups, reward != 0) or nearly_determines(logged, groups, reward, is_shared)
    ):
        return "it seems to be recorded later, since it nearly determines the reward"
    return None


def _items(table: Table, kinds: dict[str, Kind], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each policy, the first one that shows the same on that request; and `is_unlogged`."""
    mark = np.zeros(rows.shape, np.uint64)
    is_unlogged = np.zeros(rows.shape, bool)
    is_described = False
    for column, kind in kinds.items():
        codes = table.raw(column).dictionary_encode().indices.fill_null(-1).to_numpy()[rows] + 1
        if (codes == codes[:, :1]).all():
            continue
        mark = pd.util.hash_array((mark + codes.astype(np.uint64)).ravel()).reshape(rows.shape)
        if kind == "id":
            is_unlogged |= np.bincount(codes[:, 0], minlength=codes.max() + 1)[codes] == 0
        else:
            is_described = True
    first = np.stack([(mark == own[:, None]).argmax(1) for own in mark.T], 1)
    if is_described:  # The models can value a new item by its features.
        is_unlogged[:] = False
    return first.astype(np.int8), is_unlogged
