"""Every visit passes through app.py.

Until app.py has run once, Streamlit answers a link such as /data by running pages/data.py alone,
which would skip the navigation and any guard.
"""

import runpy
from collections.abc import Callable
from pathlib import Path

import streamlit as st

ROOT = Path(__file__).parents[2]
LOGO = Path(__file__).with_name("logo.svg")


def mark_entered() -> None:
    st.session_state["entered"] = True


def through_app(page: Callable[[], None]) -> None:
    if st.session_state.get("entered"):
        page()
    else:
        runpy.run_path(str(ROOT / "app.py"))
