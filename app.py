"""The dashboard's navigation."""

import streamlit as st

from pages.widgets.entry import LOGO, mark_entered

st.set_page_config(
    page_title="Shadowprice", page_icon=str(LOGO.with_name("icon.svg")), layout="wide"
)
st.logo(str(LOGO), icon_image=str(LOGO.with_name("icon.svg")), size="large")
mark_entered()

home = st.Page(
    "pages/budget.py", title="Budget", icon=":material/tune:", url_path="home", default=True
)
st.navigation(
    [
        home,
        st.Page("pages/data.py", title="Data", icon=":material/table:"),
        st.Page("pages/train.py", title="Train", icon=":material/model_training:"),
        st.Page("pages/compare.py", title="Compare", icon=":material/leaderboard:"),
        st.Page("pages/gates.py", title="Gates", icon=":material/alt_route:"),
        st.Page("pages/conversion.py", title="Conversion", icon=":material/ads_click:"),
        st.Page("pages/overlap.py", title="Overlap", icon=":material/join_inner:"),
        st.Page("pages/bidding.py", title="Bidding", icon=":material/gavel:"),
        st.Page("pages/review.py", title="Review", icon=":material/fact_check:"),
        # The default page lives at "/", and Streamlit would call "/budget" not found.
        st.Page(
            lambda: st.switch_page(home), title="Budget", url_path="budget", visibility="hidden"
        ),
    ]
).run()
