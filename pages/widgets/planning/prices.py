"""What if an offer costs us more, or less?"""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.planning.desk import Desk
from shadowprice.api.findings import Allocation
from shadowprice.reports.wording import NEW_PRICES


def prices_panel(desk: Desk, plan: Allocation | None) -> None:
    terms, extras, shares = desk.choices.terms, {}, {}
    st.caption(NEW_PRICES)
    with st.form("prices"):
        for label in desk.record.labels:
            left, right = st.columns(2)
            extra, share = (
                dict(terms.extra_cost).get(label, 0.0),
                dict(terms.cost_share).get(label, 1.0),
            )
            extras[label] = left.number_input(
                plain(f"Added cost a person for {label}"), value=extra, format="%g"
            )
            percent = right.number_input(
                plain(f"Percent that we pay of {label}"), 0.0, value=100 * share, format="%g"
            )
            shares[label] = percent / 100
        if st.form_submit_button("Plan at these prices", type="primary"):
            desk.set_terms(
                extra_cost=tuple(pair for pair in extras.items() if pair[1]),
                cost_share=tuple(pair for pair in shares.items() if pair[1] != 1),
            )
            st.rerun()
