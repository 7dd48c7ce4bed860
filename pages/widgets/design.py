"""The experiment's design as it was found, and the questions about it."""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.option_form import set_input
from pages.widgets.text_table import text_table
from shadowprice.data.design import Design, Question
from shadowprice.options.roles import ColumnRoles
from shadowprice.reports.design import balance_chart, design_sentence, strata_table


def show_questions(questions: list[Question], scope: str) -> None:
    """An answer fills in the form of this `scope`, where it can be taken back."""
    for question in questions:
        with st.container(border=True):
            st.warning(plain(question.text), icon=":material/help:")
            with st.container(horizontal=True):
                for answer in question.answers:
                    option = ColumnRoles.declared()[answer.option]
                    st.button(
                        plain(answer.text),
                        key=f"answer {answer.flag}",
                        on_click=set_input,
                        args=(scope, option, answer.value),
                    )
            if question.otherwise:
                st.caption(plain(question.otherwise))


def show_design(design: Design, is_settled: bool) -> None:
    st.subheader("Design")
    if is_settled:
        st.write(plain(design_sentence(design)))
    left, right = st.columns(2)
    with left:
        text_table(strata_table(design), "Each offer's share of the rows.")
    if design.balance:
        with right:
            st.altair_chart(balance_chart(design.balance), width="stretch")
            st.caption("The largest difference from the control. Under randomisation it is near 0.")
