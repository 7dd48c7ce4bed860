"""A manager's card."""

import streamlit as st

from pages.widgets.messages import plain
from shadowprice.reports.cards import Card

ADVICE_BOXES = {
    "ship": st.success,
    "test-first": st.warning,
    "do-not-ship": st.info,
    "not-judged": st.info,
}


def show_card(card: Card) -> None:
    st.subheader(plain(card.title), anchor=False)
    ADVICE_BOXES[card.advice](f"**{plain(card.recommendation)}**")
    for label, fact in card.facts.items():
        st.markdown(f"**{label}.** {plain(fact)}")
