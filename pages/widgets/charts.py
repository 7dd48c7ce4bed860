"""Figures under their titles."""

from collections.abc import Mapping
from itertools import cycle
from typing import TypeAlias

import altair as alt
import plotly.graph_objects as go
import streamlit as st

from pages.widgets.messages import plain

Figure: TypeAlias = go.Figure | alt.Chart | alt.LayerChart


def chart(title: str, figure: Figure, caption: str = "") -> None:
    st.markdown(f"**{plain(title)}**")
    if isinstance(figure, alt.Chart | alt.LayerChart):
        st.altair_chart(figure, width="stretch")
    else:
        st.plotly_chart(figure, config={"displayModeBar": False}, key=title)
    if caption:
        st.caption(plain(caption))


def chart_grid(charts: Mapping[str, tuple[Figure, str]]) -> None:
    """By title, each figure and its caption, in two columns."""
    for (title, (figure, caption)), column in zip(charts.items(), cycle(st.columns(2))):
        with column:
            chart(title, figure, caption)
