"""A small table of text."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets.messages import plain
from shadowprice.planning.wording import amount

_SPELT: dict[type, Callable[[Any], str]] = {int: "{:,}".format, float: amount}


def text_table(table: pd.DataFrame, caption: str = "") -> None:
    """A small table whose cells wrap, and stay text. An empty one is not drawn."""
    if len(table):
        cells = table.map(lambda cell: plain(_SPELT.get(type(cell), str)(cell)))
        st.table(cells.rename(columns=plain), hide_index=True, border="horizontal")
        if caption:
            st.caption(plain(caption))
