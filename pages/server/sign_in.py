"""The page before all others, and the way out."""

import streamlit as st

from pages.server.access import allow_list
from pages.server.visitors import is_admitted, is_read_only, is_signed_in, sign_out
from pages.widgets.messages import plain

_FAILURES = {
    "refused": "Your provider refused the sign-in. Try again, or ask whoever manages your account.",
    "unreachable": "Your provider cannot be reached. Try again in a few minutes.",
    "failed": "The sign-in did not finish. Try again. If it still fails, ask whoever runs this "
    "dashboard to check its client secret, and that the provider's token holds fewer groups.",
}


def sign_in_page() -> None:
    st.title("Shadowprice")
    if is_signed_in() and (allowed := allow_list()):
        st.error(plain(allowed.refusal(st.user) or ""))
        _sign_out_button()
        return
    if failure := _FAILURES.get(st.query_params.get("sign_in", "")):
        st.error(failure)
    st.write("This dashboard holds customer data.")
    st.button("Sign in", on_click=st.login, type="primary")


def account() -> None:
    if allow_list():
        st.caption(plain(f"{st.user['email']}{', read-only' * is_read_only()}"))
        _sign_out_button()
        _watch_for_sign_out()


def _sign_out_button() -> None:
    st.button("Sign out", on_click=sign_out, icon=":material/logout:", type="tertiary")


@st.fragment(run_every=1)
def _watch_for_sign_out() -> None:
    if not is_admitted():
        st.rerun()
