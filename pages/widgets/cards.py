"""A manager's card."""

import streamlit as st

from pages.widgets.messages import plain, worded
from shadowprice.reports.cards import Card
from shadowprice.reports.html import pictures
from shadowprice.runs.activity import SignOff

ADVICE_BOXES = {
    "ship": st.success,
    "test-first": st.warning,
    "do-not-ship": st.info,
    "not-judged": st.info,
}


def show_decision(signed: SignOff) -> None:
    boxes = {"approved": st.success, "test first": st.warning, "rejected": st.error}
    boxes[signed.choice](plain(str(signed)), icon=":material/signature:")


def show_card(card: Card) -> None:
    st.header(plain(card.title), anchor=False)
    st.caption(plain(card.about))
    if card.decision:
        show_decision(card.decision)
    ADVICE_BOXES[card.advice](f"**{plain(card.recommendation)}**")
    words, figures = st.columns([3, 2], gap="medium")
    for label, fact in card.facts.items():
        words.markdown(f"**{label}.** {worded(fact)}")
    if card.picture:
        figures.html(pictures(card))
    if card.doubts:
        figures.markdown("\n- ".join(["**Doubts**\n", *map(worded, card.doubts)]))
