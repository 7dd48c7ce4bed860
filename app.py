"""The dashboard's navigation, behind its guard."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.server.life import explain_error, lifespan, refuse_to_start_unguarded
from pages.server.sign_in import FileGuard, is_admitted, sign_in_page, sign_out_button

_ICON, _LOGO = (str(Path(__file__).parent / f"pages/widgets/{x}.svg") for x in ("icon", "logo"))
_PAGES = {
    "Data": "table",
    "Train": "model_training",
    "Compare": "leaderboard",
    "Gates": "alt_route",
    "Conversion": "ads_click",
    "Overlap": "join_inner",
    "Bidding": "gavel",
    "Review": "fact_check",
    "Workspace": "folder",
}


def navigate() -> None:
    st.set_page_config(page_title="Shadowprice", page_icon=_ICON, layout="wide")
    st.logo(_LOGO, icon_image=_ICON, size="large")
    home = st.Page(
        "pages/budget.py", title="Budget", icon=":material/tune:", url_path="home", default=True
    )
    others = [
        st.Page(f"pages/{title.lower()}.py", title=title, icon=f":material/{icon}:")
        for title, icon in _PAGES.items()
    ]
    # The default page lives at "/", and Streamlit would call "/budget" not found.
    alias = st.Page(
        lambda: st.switch_page(home), title="Budget", url_path="budget", visibility="hidden"
    )
    may_enter = is_admitted()
    page = st.navigation(
        [home, *others, alias], position="sidebar" if may_enter else "hidden", expanded=True
    )
    if not may_enter:
        sign_in_page()
        return
    with st.sidebar:
        sign_out_button()
    page.run()


refuse_to_start_unguarded()
app = st.App(
    navigate, lifespan=lifespan, middleware=[Middleware(FileGuard)], on_script_error=explain_error
)
