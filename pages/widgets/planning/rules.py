"""Caps, floors, segment budgets and eligibility."""

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.messages import plain
from shadowprice.data.table import Table
from shadowprice.options.rules import (
    BLANK_TESTS,
    COMPARISONS,
    EQUALITIES,
    Condition,
    Rule,
    RuleKind,
)
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import amount

_KINDS: dict[str, tuple[RuleKind, bool]] = {
    "At most this many people": ("count", False),
    "At least this many people": ("count", True),
    "At most this share of people": ("share", False),
    "At least this share of people": ("share", True),
    "Spend at most": ("spend", False),
    "Spend at least": ("spend", True),
    "Never give": ("no", False),
}
_LISTED_VALUES = 200


def panel(state: PlanState, plan: Allocation | None) -> None:
    rules = state.choices.terms.parsed_rules
    prices = {x.rule: x for x in plan.rules} if plan else {}
    for rule in rules:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{plain(str(rule))}**", width="stretch")
            if found := prices.get(str(rule)):
                text = f"Predicted to cost {state.units.loses(found.revenue_lost)}"
                if found.shadow_price is not None:
                    text += f" · shadow price {amount(found.shadow_price)}"
                st.caption(plain(text), width="content")
            rest = tuple(other for other in rules if other != rule)
            st.button(
                "Remove", key=f"remove {rule}", on_click=state.set_terms, kwargs={"rules": rest}
            )
    with st.container(border=True):
        new = _new_rule(state)
        if st.button("Add the rule", type="primary", disabled=new is None or new in rules):
            state.set_terms(rules=(*rules, new))
            st.rerun()


def _new_rule(state: PlanState) -> Rule | None:
    """None while the form is unfinished."""
    left, middle, right = st.columns(3)
    kind, is_floor = _KINDS[left.selectbox("Rule", list(_KINDS))]
    offer = middle.selectbox("Offer", state.run.labels, None, placeholder="Any offer")
    is_share = kind == "share"
    limit = right.number_input(
        "Percent" if is_share else "Amount",
        min_value=0.0,
        max_value=100.0 if is_share else None,
        value=None,
        format="%g",
        disabled=kind == "no",
    )
    where = _conditions(state.audience.people.rows) if state.audience.people else ()
    if where is None:
        return None
    if kind == "no":
        return Rule(kind, offer, where=where)
    if limit is None:
        return None
    return Rule(kind, offer, is_floor, limit / 100 if is_share else limit, where)


def _conditions(table: Table) -> tuple[Condition, ...] | None:
    """Each one that is finished makes room for another."""
    conditions: list[Condition] = []
    while True:
        left, middle, right = st.columns(3)
        place = len(conditions)
        label, nothing = ("And where", "Nothing more") if place else ("Only where", "Everyone")
        column = left.selectbox(label, table.columns, None, placeholder=nothing, key=f"if {place}")
        if column is None:
            return tuple(conditions)
        key = f"{place} {column}"
        is_text = table.kind(column) == "text"
        choices = (*EQUALITIES, *BLANK_TESTS) if is_text else COMPARISONS
        comparison = middle.selectbox("Is", choices, key=f"is {key}")
        names = table.labels(column).names
        values = []
        if comparison in EQUALITIES and len(names) <= _LISTED_VALUES:
            values = right.multiselect("Values", sorted(filter(None, names)), key=f"values {key}")
        elif comparison not in BLANK_TESTS and (text := right.text_input("Value", key=key)):
            values = [value.strip() for value in text.split("|")]
        if not (values or comparison in BLANK_TESTS):
            return None
        conditions.append(Condition(column, comparison, tuple(values)))
