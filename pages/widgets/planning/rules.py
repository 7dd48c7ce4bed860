"""Caps, floors, segment budgets and eligibility."""

from typing import Literal

import streamlit as st

from pages.state.plan_state import PlanState
from pages.widgets.messages import plain
from shadowprice.options.rules import COMPARISONS, Condition, Rule
from shadowprice.planning.allocation import Allocation
from shadowprice.planning.wording import amount

_KINDS: dict[str, tuple[Literal["count", "spend", "no"], bool]] = {
    "At most this many people": ("count", False),
    "At least this many people": ("count", True),
    "Spend at most": ("spend", False),
    "Spend at least": ("spend", True),
    "Never give": ("no", False),
}
_LISTED_VALUES = 200


def rules_panel(state: PlanState, plan: Allocation | None) -> None:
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
    limit = right.number_input(
        "Amount", min_value=0.0, value=None, format="%g", disabled=kind == "no"
    )
    left, middle, right = st.columns(3)
    column = left.selectbox("Only where", state.columns, None, placeholder="Everyone")
    where = None
    table = state.audience.table
    if column and table:
        labels = table.labels(column)
        comparison = middle.selectbox(
            "Is", COMPARISONS if table.kind(column) == "number" else COMPARISONS[:2]
        )
        if comparison in COMPARISONS[:2] and len(labels.names) <= _LISTED_VALUES:
            values = right.multiselect("Values", sorted(filter(None, labels.names)))
        else:
            values = [text] if (text := right.text_input("Value")) else []
        if not values:
            return None
        where = Condition(column, comparison, tuple(values))
    if kind == "no":
        return Rule(kind, offer, where=where)
    return None if limit is None else Rule(kind, offer, is_floor, limit, where)
