"""What every page needs of the browser, and Streamlit does not give."""

import time
from pathlib import Path

import streamlit as st

_STYLE, _SCRIPT = (
    "\n".join(file.read_text(encoding="utf-8") for file in sorted(Path(__file__).parent.glob(kind)))
    for kind in ("*.css", "*.js")
)


def add_shell() -> None:
    with st.container(key="shell"):
        _echo()


@st.fragment
def _echo() -> None:
    """As a fragment, it waits for any run that is under way, and never cuts one short."""
    component = st.components.v2.component("shell", css=_STYLE, js=_SCRIPT, isolate_styles=False)
    ping = st.session_state.get("shell script", {}).get("ping")
    if st.session_state.pop("is pinged", False):
        st.rerun()  # A colleague may have deleted what the page still shows.
    # What a callback draws moves this for one run. With new data, the script follows it back.
    data = {"echo": ping, "drawn": time.time()}
    component(key="shell script", data=data, on_ping_change=_note_ping)


def _note_ping() -> None:
    st.session_state["is pinged"] = True
