"""The form that says which column means what."""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.pickers import choose
from pages.widgets.store import Stamped, cached_table, columns_of, labels_of
from shadowprice.data.roles import MAX_OFFERS, Roles, guess_columns, guess_control
from shadowprice.errors import InputError

_NONE = "(none)"
_COST_COLUMN, _PRICE, _PRICE_IF_REDEEMED = _COST_MODES = (
    "A column",
    "A price for each person",
    "A price paid on redemption",
)


@st.cache_data(max_entries=8, show_spinner=False)
def _guesses(file: Stamped) -> dict[str, str | None]:
    return guess_columns(cached_table(file))


def role_form(file: Stamped) -> Roles | str:
    """The roles or, while the form is unfinished, what it still needs. Choices go by file name."""
    columns, guesses, scope = columns_of(file), _guesses(file), file.path

    def column(role: str, label: str, help: str, is_optional: bool = False) -> str | None:
        options = [_NONE, *columns] if is_optional else columns
        name = choose(label, options, guesses.get(role) or _NONE, f"{scope} {role}", help)
        return None if name == _NONE else name

    offer, outcome, price = st.columns(3, border=True)
    with offer:
        treatment = column("treatment", "Offer column", "The offer that each row got.")
        labels = _offers(file, treatment)
        control = choose(
            "Control", labels, guess_control(labels), f"{scope} control", "Doing nothing."
        )
        revenue = column("revenue", "Revenue column", "What to raise: sales, orders, visits.")
    with outcome:
        id = column(
            "id", "Id column", "It comes back in the list. With none, one is guessed.", True
        )
        time = column("time", "Send date column", "Other dates count back from it.", True)
        propensity = column(
            "propensity", "Probability column", "Each row's chance of the offer that it got.", True
        )
    with price:
        usual = _COST_COLUMN if guesses["cost"] else _PRICE
        mode = choose("Cost is", _COST_MODES, usual, f"{scope} cost mode")
        cost = redeemed = None
        prices: dict[str, float | None] = {}
        if mode == _COST_COLUMN:
            cost = column("cost", "Cost column", "What each row cost.")
        else:
            if mode == _PRICE_IF_REDEEMED:
                redeemed = column(
                    "redeemed", "Redeemed column", "Yes, or above 0, where it was paid."
                )
            prices = _amounts("Price of", labels, f"{scope} price {control}", free=control)

    with st.expander("Features, other outcomes and planned shares"):
        features = st.multiselect(
            "Features",
            columns,
            placeholder="Every usable column",
            key=f"{scope} features",
            persist_state="session",
        )
        outcomes = st.multiselect(
            "Other outcomes",
            columns,
            placeholder="Such as unsubscribes or refunds",
            key=f"{scope} outcomes",
            persist_state="session",
        )
        source = column("source", "Source column", "Marks experiment and log rows.", True)
        st.caption("With the shares that you planned for, the sample ratio is checked too.")
        with st.container(horizontal=True):
            shares = _amounts("Planned share of", labels, f"{scope} share")

    if not (treatment and control and revenue):
        return "Choose the offer column, the control and the revenue column."
    if mode == _COST_COLUMN and not cost:
        return "Choose the cost column, or give a price for each offer."
    if None in prices.values() or (mode == _PRICE_IF_REDEEMED and not redeemed):
        return (
            "Give each offer's price and, if it is paid on redemption, the column that shows that."
        )
    return Roles(
        treatment=treatment,
        control=control,
        revenue=revenue,
        cost=cost,
        arm_costs=_given(prices),
        redeemed=redeemed,
        id=id,
        time=time,
        propensity=propensity,
        arm_shares=_given(shares),
        features=tuple(features) or None,
        source=source,
        outcomes=tuple(outcomes),
    )


def _offers(file: Stamped, column: str | None) -> list[str]:
    labels = sorted(filter(None, labels_of(file, column))) if column else []
    if len(labels) > MAX_OFFERS:
        raise InputError(
            f"'{column}' has {len(labels):,} different values. Choose the offer column."
        )
    return labels


def _amounts(
    what: str, labels: list[str], scope: str, free: str | None = None
) -> dict[str, float | None]:
    return {
        label: st.number_input(
            plain(f"{what} {label}"),
            value=0.0 if label == free else None,
            format="%g",
            key=f"{scope} {label}",
            persist_state="session",
        )
        for label in labels
    }


def _given(amounts: dict[str, float | None]) -> dict[str, float]:
    return {label: value for label, value in amounts.items() if value is not None}
