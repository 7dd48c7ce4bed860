"""The form that says which column means what."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import streamlit as st

from pages.state.store import Stamped, cached_table, columns_of, labels_of
from pages.widgets.option_form import OptionForm
from shadowprice.data.doses import MAX_DOSES, amounts_of
from shadowprice.data.roles import MAX_OFFERS, guess_columns, guess_control
from shadowprice.errors import InputError
from shadowprice.options.roles import ColumnRoles

_COST_COLUMN, _PRICE, _PRICE_IF_REDEEMED, _NO_COST = _COST_MODES = (
    "A column",
    "A price for each person",
    "A price paid on redemption",
    "Unknown: the budget counts people",
)


@st.cache_data(max_entries=8, show_spinner=False)
def _guesses(file: Stamped) -> dict[str, str | None]:
    return guess_columns(cached_table(file))


def role_form(file: Stamped, scope: str) -> ColumnRoles | str:
    """The roles or, while the form is unfinished, what it still needs."""
    places = (
        *st.columns(3, border=True),
        st.container(border=True, horizontal=True),
        st.expander("Features, other outcomes and planned shares"),
    )
    return _roles(file, scope, places)


def saved_roles(file: Stamped, scope: str) -> ColumnRoles | str:
    """What the form would answer, for a page that does not show it."""
    return _roles(file, scope, places=())


def _roles(
    file: Stamped, scope: str, places: Sequence[AbstractContextManager[Any]]
) -> ColumnRoles | str:
    guesses = _guesses(file)
    form = OptionForm(ColumnRoles, scope, guesses, columns_of(file), is_drawn=bool(places))
    offer, outcome, price, design, rest = places or [nullcontext()] * 5
    with offer:
        column = form.ask("treatment")
        form.labels = _offers(file, column, form.ask("dose"))
        control = form.ask_among("control", form.labels, guess_control(form.labels))
        form.ask("revenue")
        form.ask("lower_is_better")
    with outcome:
        for name in ("id", "time", "propensity"):
            form.ask(name)
    with price:
        usual = _COST_COLUMN if guesses["cost"] else _PRICE
        mode = form.choose("Cost is", _COST_MODES, usual, f"{scope} cost mode")
        if mode == _COST_COLUMN:
            form.ask("cost", is_needed=True)
        if mode == _PRICE_IF_REDEEMED:
            form.ask("redeemed", is_needed=True)
        if mode in (_PRICE, _PRICE_IF_REDEEMED):
            # Another control is another form, in which that offer starts as the free one.
            prices = OptionForm(
                ColumnRoles,
                f"{scope} {control}",
                {"arm_cost": {control: 0}},
                labels=form.labels,
                is_drawn=form.is_drawn,
            )
            form.values["arm_cost"] = prices.ask("arm_cost")
    with design:
        for name in ("cluster", "strata", "after"):
            form.ask(name)
    with rest:
        form.ask_the_rest(without=("cost", "redeemed", "arm_cost"))

    given = form.given
    if not {"treatment", "control", "revenue"} <= given.keys():
        return "Choose the offer column, the control and the outcome column."
    if mode == _COST_COLUMN and "cost" not in given:
        return "Choose the cost column, or give a price for each offer."
    lacks_a_price = "arm_cost" in given and len(given["arm_cost"]) < len(form.labels)
    lacks_a_price = lacks_a_price and not (given["dose"] and len(given["arm_cost"]) > 1)
    if lacks_a_price or (mode == _PRICE_IF_REDEEMED and "redeemed" not in given):
        return (
            "Give each offer's price and, if it is paid on redemption, the column that shows that."
        )
    return ColumnRoles(**given)


def _offers(file: Stamped, column: str | None, are_amounts: bool) -> list[str]:
    labels = sorted(filter(None, labels_of(file, column))) if column else []
    if len(labels) > (MAX_DOSES if are_amounts else MAX_OFFERS):
        raise InputError(
            f"'{column}' has {len(labels):,} different values. Choose the offer column, or say "
            "that offers are amounts."
        )
    return [labels[x] for x in amounts_of(labels).argsort()] if are_amounts else labels
