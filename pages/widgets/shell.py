"""What every page needs of the browser, and Streamlit does not give."""

from pathlib import Path

import streamlit as st

_STYLE, _SCRIPT = (
    Path(__file__).with_suffix(suffix).read_text(encoding="utf-8") for suffix in (".css", ".js")
)


def add_shell() -> None:
    with st.container(key="shell"):
        component = st.components.v2.component(
            "shell", css=_STYLE, js=_SCRIPT, isolate_styles=False
        )
        component(key="shell script")
