"""Figures and tables."""

import altair as alt
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.widgets.messages import plain


def chart(title: str, figure: go.Figure | alt.Chart | alt.LayerChart, caption: str = "") -> None:
    st.markdown(f"**{plain(title)}**")
    if isinstance(figure, alt.Chart | alt.LayerChart):
        st.altair_chart(figure, width="stretch")
    else:
        st.plotly_chart(figure, config={"displayModeBar": False}, key=title)
    if caption:
        st.caption(plain(caption))


def text_table(table: pd.DataFrame, caption: str = "") -> None:
    """A small table whose cells wrap, and stay text. An empty one is not drawn."""
    if len(table):
        cells = table.map(lambda cell: plain(f"{cell:,}" if isinstance(cell, int) else str(cell)))
        st.table(cells.rename(columns=plain), hide_index=True, border="horizontal")
        if caption:
            st.caption(plain(caption))
