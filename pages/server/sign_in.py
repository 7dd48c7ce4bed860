"""The guard before every page, download and upload."""

from collections.abc import Mapping

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from pages.server.access import allow_list
from pages.widgets.messages import plain

_GUARDED_PATHS = ("/media/", "/_stcore/upload_file", "/_stcore/metrics")
_admitted: set[frozenset[tuple[str, str]]] = set()


def is_admitted() -> bool:
    allowed = allow_list()
    if allowed is None:
        return True
    if st.user.get("is_logged_in") and allowed.admits(st.user):
        _admitted.add(_identity(st.context.cookies))
        return True
    return False


def sign_in_page() -> None:
    st.title("Shadowprice")
    if st.user.get("is_logged_in"):
        who = st.user.get("email") or "An account with no e-mail address"
        st.error(plain(f"{who} may not use this dashboard. Ask whoever runs it to allow you."))
        sign_out_button()
    else:
        st.write("This dashboard holds customer data.")
        st.button("Sign in", on_click=st.login, type="primary")


def sign_out_button() -> None:
    def sign_out() -> None:
        _admitted.discard(_identity(st.context.cookies))
        st.logout()

    if allow_list():
        st.button("Sign out", on_click=sign_out, icon=":material/logout:", type="tertiary")


class FileGuard:
    """Streamlit would serve a download to anyone with its link, and take anyone's uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._app
        if (
            scope["type"] == "http"
            and allow_list()
            and any(x in scope["path"] for x in _GUARDED_PATHS)
        ):
            identity = _identity(HTTPConnection(scope).cookies)
            if not identity or identity not in _admitted:
                respond = PlainTextResponse("Sign in first.", 401)
        await respond(scope, receive, send)


def _identity(cookies: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    """The signed cookies that Streamlit has verified for a browser that `is_admitted`."""
    return frozenset(pair for pair in cookies.items() if pair[0].startswith("_streamlit_user"))
