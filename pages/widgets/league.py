"""A comparison's result."""

import streamlit as st

from pages.widgets.messages import plain
from pages.widgets.text_table import text_table
from shadowprice.planning.wording import amount
from shadowprice.reports.league import league_table
from shadowprice.runs.comparisons import Comparison


def show_league_table(comparison: Comparison) -> None:
    league = comparison.league
    text_table(league_table(comparison))
    budgets, seeds = ", ".join(map(amount, league.budgets)), comparison.seeds
    st.caption(
        plain(
            f"Measured on {comparison.experiment} by rows that each model never saw, at equal true "
            f"spend; over budgets of {budgets} per customer and {seeds} seed{'s' * (seeds > 1)}. "
            f"The reference is '{league.reference}'. The 95% intervals are paired with it, and "
            "widened for the number of entries."
        )
    )
