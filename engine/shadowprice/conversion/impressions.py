"""From a table of impressions to checked arrays."""

from dataclasses import dataclass

import numpy as np

from shadowprice.conversion.totals import includes_conversion
from shadowprice.data.checks.features import Screen, choose_features
from shadowprice.data.checks.leaks import follows, groups_of, nearly_determines
from shadowprice.data.encoding import Encoder, Kind
from shadowprice.data.ids import number_people
from shadowprice.data.notices import Notice
from shadowprice.data.table import Table
from shadowprice.errors import require_choice
from shadowprice.options.conversion import ConversionRoles, ConversionSettings

MIN_EVENTS = 20
_SCREENED_ROWS = 200_000


@dataclass(frozen=True)
class Impressions:
    encoder: Encoder
    features: np.ndarray
    click: np.ndarray
    conversion: np.ndarray
    person: np.ndarray
    own: dict[str, np.ndarray]
    notices: list[Notice]


def prepare_impressions(table: Table, roles: ConversionRoles) -> Impressions:
    click = table.yes_or_no(roles.click)
    conversion = table.yes_or_no(roles.conversion, is_blank_no=~click)
    table.refuse_rows(
        roles.conversion,
        conversion & ~click,
        f"has a conversion without a click in '{roles.click}'",
        "Mark those rows as clicked, or remove their conversions.",
    )
    for what, column, events, remedy in (
        ("conversions", roles.conversion, conversion, "Check the column, or add more days."),
        ("unclicked rows", roles.click, ~click, "Export all impressions, not only the clicks."),
        ("unconverted clicks", roles.conversion, click & ~conversion, "Check the column."),
    ):
        if events.sum() < MIN_EVENTS:
            table.refuse(
                f"column '{column}' has {events.sum() or 'no'} {what} in {table.n_rows:,} rows, "
                f"and the minimum is {MIN_EVENTS}. {remedy}"
            )

    def why_leaked(kind: Kind, values: np.ndarray, n_tests: int) -> str | None:
        rows = slice(None, None, len(values) // _SCREENED_ROWS + 1)
        groups = groups_of(kind, values[rows])
        for name, outcome in (("conversion", conversion), ("click", click)):
            if nearly_determines(values[rows], groups, outcome[rows] * 1.0) or follows(
                groups, outcome[rows]
            ):
                return f"it seems to be recorded later, since it nearly determines the {name}"
        return None

    screen = Screen(roles.columns(), roles.features, roles.time, why_leaked, embeds_ids=True)
    kinds, screened = choose_features(table, screen)
    for column in [x for x, kind in kinds.items() if kind == "number"]:
        values = table.numbers(column, is_feature=True)
        if includes_conversion(column, values[click], conversion[click]):
            screened.append(_total_notice(column, is_chosen=roles.features is not None))
            if roles.features is None:
                del kinds[column]
    if not kinds:
        screened.append(Notice("warning", "No usable feature is left, so all rates are alike."))
    encoder = Encoder.fit(kinds, roles.time, table)
    features, encoded = encoder.encode(table)
    own = {table.find(column): _rates(table, column) for column in roles.own}
    person, _ = number_people(roles.id, table)
    if len(np.unique(person[conversion])) < MIN_EVENTS:
        table.refuse(f"by '{roles.id}', under {MIN_EVENTS} people converted. Check the id column.")
    return Impressions(encoder, features, click, conversion, person, own, screened + encoded)


def _total_notice(column: str, is_chosen: bool) -> Notice:
    action = "stays because you named it, but" if is_chosen else "is left out:"
    keeping = "" if is_chosen else " If it was known then, name it in --features to keep it."
    text = (
        f"'{column}' {action} it seems to be recorded later and to include this conversion, since "
        f"nobody with its lowest values converted. Use its value before the impression.{keeping}"
    )
    return Notice("warning", text)


def _rates(table: Table, column: str) -> np.ndarray:
    rates = table.numbers(column)
    remedy = "Give every row's predicted rate, from 0 to 1."
    table.refuse_rows(column, ~((rates >= 0) & (rates <= 1)), "is not a rate", remedy)
    return rates


def with_hidden_found(
    settings: ConversionSettings, table: Table, data: Impressions
) -> ConversionSettings:
    """With the hidden features spelt as the table spells them."""
    hidden = [table.find(column) for column in settings.hidden]
    for column in hidden:
        require_choice("feature", column, [feature.name for feature in data.encoder.features])
    return settings.replace(hidden=hidden)
