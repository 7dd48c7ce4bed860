"""A manager's decision on a card."""

from typing import get_args

import streamlit as st

from pages.server.visitors import email, is_read_only, require_writer
from pages.state import records
from shadowprice.errors import InputError
from shadowprice.runs.activity import Choice, SignOff

_BUTTONS = dict(zip(("Approve", "Test first", "Reject"), get_args(Choice), strict=True))


def sign_off_form(subject: str, key: str) -> None:
    """Its key holds the subject, so a click on a plan that has since changed records nothing."""
    if is_read_only():
        return
    form = st.form(f"sign off {key} {subject}", border=False, enter_to_submit=False)
    with form.container(horizontal=True, vertical_alignment="bottom"):
        comment = st.text_input("Comment", max_chars=500)
        name = email() or st.text_input("Your name", records.own_name(), max_chars=60, width=200)
        pressed = [choice for label, choice in _BUTTONS.items() if st.form_submit_button(label)]
    if pressed:
        require_writer()
        if not name.strip():
            raise InputError("Type your name, so that the decision says whose it is.")
        records.go_by(name.strip())
        decision = SignOff(by=name.strip(), choice=pressed[0], comment=comment.strip())
        records.add(records.SIGN_OFFS, subject, decision)
        st.rerun()
