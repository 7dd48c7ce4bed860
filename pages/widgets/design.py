"""The experiment's design as it was found."""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.text_table import text_table
from shadowprice.data.design import Design
from shadowprice.reports.design import balance_chart, design_sentence, strata_table


def show_design(design: Design, is_settled: bool) -> None:
    st.header("Design")
    if is_settled:
        st.write(plain(design_sentence(design)))
    left, right = st.columns(2)
    with left:
        text_table(strata_table(design), "Each offer's share of the rows.")
    if design.balance:
        with right:
            st.altair_chart(balance_chart(design.balance), width="stretch")
            st.caption("The largest difference from the control. Under randomisation it is near 0.")
