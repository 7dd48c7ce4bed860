"""A table with one row for each offer, marked with the offer's colour."""

import pandas as pd
import streamlit as st

from shadowprice.reports.colours import offer_colour


def offer_table(table: pd.DataFrame) -> None:
    marked = table.copy()
    marked.insert(0, " ", "●")
    colours = [f"color: {offer_colour(arm)}" for arm in range(len(table))]
    styled = marked.style.apply(lambda _: colours, subset=[" "]).format(precision=3, thousands=",")
    st.dataframe(styled, hide_index=True, column_config={" ": st.column_config.Column(width=1)})
