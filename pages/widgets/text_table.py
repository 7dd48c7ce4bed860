"""A small table of text."""

import pandas as pd
import streamlit as st

from pages.widgets.messages import plain


def text_table(table: pd.DataFrame, caption: str = "") -> None:
    """A small table whose cells wrap, and stay text. An empty one is not drawn."""
    if len(table):
        cells = table.map(lambda cell: plain(f"{cell:,}" if isinstance(cell, int) else str(cell)))
        st.table(cells.rename(columns=plain), hide_index=True, border="horizontal")
        if caption:
            st.caption(plain(caption))
