"""A new programme from the workspace's runs."""

from typing import Any

import streamlit as st

from pages.server.visitors import is_read_only, require_writer
from pages.state.address import recall, remember, stored_input
from pages.state.pins import Pin
from pages.state.programmes import write_programme
from pages.state.store import workspace
from pages.widgets.messages import plain


def programme_form() -> None:
    runs = workspace().runs()
    shown = stored_input("campaigns", [x for x in recall("campaigns", []) if x in runs])
    chosen = st.multiselect("Campaigns", [*runs], help="Each run becomes one campaign.", **shown)
    with st.form("new programme", border=False, enter_to_submit=False):
        campaigns = [{"name": name, "run": runs[name], **_terms(name)} for name in chosen]
        with st.container(horizontal=True, vertical_alignment="bottom"):
            whole = {
                "budget": st.number_input("Total budget", 0.0, value=10_000.0, format="%g"),
                "max_offers_per_person": st.number_input("Most offers a person", 1, 16),
            }
            name = st.text_input("Programme name").strip()
            is_pressed = st.form_submit_button("Create it", disabled=not chosen or is_read_only())
    if is_pressed:
        require_writer()
        write_programme(name, whole, campaigns)
        remember("programme", Pin.of(name, workspace().programmes()))
        st.rerun()


def _terms(name: str) -> dict[str, Any]:
    def amount(label: str, usual: float | None = None) -> float | None:
        return st.number_input(plain(f"{label} {name}"), 0.0, value=usual, format="%g")

    with st.container(horizontal=True, border=True):
        terms: dict[str, Any] = {"value": amount("Value of one unit in", 1.0)}
        terms |= {"floor": amount("Floor of"), "budget": amount("Ceiling of")}
        hint = "no offers where opted_out = yes"
        rules = st.text_area(plain(f"Rules of {name}, one a line"), placeholder=hint, height=68)
    return terms | {"rules": [line for line in rules.splitlines() if line.strip()]}
