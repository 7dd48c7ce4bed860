"""A figure under its title."""

import altair as alt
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
