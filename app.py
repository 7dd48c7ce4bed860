"""The dashboard's navigation, behind its guard."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.server.guard import Guard
from pages.server.life import (
    explain_error,
    lifespan,
    refuse_to_start_unguarded,
    wait_for_the_engine,
)
from pages.server.visitors import is_admitted
from pages.widgets.shell import add_shell

_ICON, _LOGO = (str(Path(__file__).parent / f"pages/widgets/{x}.svg") for x in ("icon", "logo"))
_PAGES = {
    "Plan": {"Design": "science", "Data": "table", "Train": "model_training", "Adopt": "input"},
    "Inspect": {
        "Evaluate": "monitoring",
        "Compare": "leaderboard",
        "Gates": "alt_route",
        "Conversion": "ads_click",
        "Overlap": "join_inner",
        "Bidding": "gavel",
    },
    "Manage": {"Review": "fact_check", "Live": "sensors", "Workspace": "folder"},
}


def navigate() -> None:
    wait_for_the_engine()
    from pages.server.sign_in import account, sign_in_page
    from pages.state.address import open_address

    st.set_page_config(page_title="Shadowprice", page_icon=_ICON, layout="wide")
    st.logo(_LOGO, icon_image=_ICON, size="large")
    groups = {
        job: [
            st.Page(f"pages/{title.lower()}.py", title=title, icon=f":material/{icon}:")
            for title, icon in pages.items()
        ]
        for job, pages in _PAGES.items()
    }
    home = st.Page(
        "pages/budget.py", title="Budget", icon=":material/tune:", url_path="home", default=True
    )
    # The default page lives at "/", and Streamlit would call "/budget" not found.
    alias = st.Page(
        lambda: st.switch_page(home, query_params=st.query_params.to_dict()),
        title="Budget",
        url_path="budget",
        visibility="hidden",
    )
    programme = st.Page("pages/programme.py", title="Programme", icon=":material/calendar_month:")
    groups["Plan"] += [home, alias, programme]
    may_enter = is_admitted()
    page = st.navigation(groups, position="sidebar" if may_enter else "hidden", expanded=True)
    add_shell()
    if not may_enter:
        sign_in_page()
        return
    with st.container():
        open_address()
    with st.sidebar:
        account()
    page.run()


refuse_to_start_unguarded()
app = st.App(
    navigate, lifespan=lifespan, middleware=[Middleware(Guard)], on_script_error=explain_error
)
