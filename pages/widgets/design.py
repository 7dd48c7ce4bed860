"""The experiment's design as it was found, and the questions about it."""

from collections.abc import Callable

import streamlit as st

from pages.widgets.messages import plain, worded
from pages.widgets.text_table import text_table
from shadowprice.data.design import Answer, Design, Question
from shadowprice.reports.design import balance_chart, design_sentence, strata_table


def show_questions(questions: list[Question], take: Callable[[Answer], None]) -> None:
    for question in questions:
        with st.container(border=True):
            st.warning(worded(question.text), icon=":material/help:")
            with st.container(horizontal=True):
                for answer in question.answers:
                    st.button(
                        plain(answer.text),
                        key=f"answer {answer.flag}",
                        on_click=take,
                        args=(answer,),
                    )
            if question.otherwise:
                st.caption(worded(question.otherwise))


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
