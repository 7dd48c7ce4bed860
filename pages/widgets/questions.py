"""What must be answered before the work can go on."""

from collections.abc import Callable

import streamlit as st

from pages.widgets.messages import plain, worded
from shadowprice.data.design import Answer, Question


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
