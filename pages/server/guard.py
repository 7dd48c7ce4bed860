"""What stands before every request: it guards files, and sees a sign-in through."""

import re
import secrets
from urllib.parse import quote, unquote

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pages.server.access import allow_list
from pages.server.visitors import BROWSER_COOKIE, USER_COOKIE, admitted, cookie_identity

_UPLOADS = "/_stcore/upload_file"
_GUARDED = ("/media/", _UPLOADS, "/_stcore/metrics")
_LINK_COOKIE = "shadowprice_link"
_A_YEAR, _AN_HOUR = 365 * 86_400, 3_600


class Guard:
    """Streamlit would serve a download to anyone with its link, and take anyone's uploads."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        base = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
        path = scope["path"].removeprefix(base)
        respond = self._app
        if allow_list() and path.startswith(_GUARDED):
            may_change = admitted.get(cookie_identity(request.cookies))
            if may_change is None:
                respond = PlainTextResponse("Sign in first.", 401)
            elif path.startswith(_UPLOADS) and not may_change:
                respond = PlainTextResponse("You may only look.", 403)

        async def amended(message: Message) -> None:
            if message["type"] == "http.response.start":
                _amend(request, base, path, message)
            await send(message)

        await respond(scope, receive, amended)


def _amend(request: HTTPConnection, base: str, path: str, response: Message) -> None:
    """Streamlit goes to the home page after any sign-in, and says nothing of one that failed."""
    headers = MutableHeaders(scope=response)

    def set_cookie(name: str, value: str, seconds: int) -> None:
        cookie = f"{name}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax"
        headers.append("set-cookie", cookie)

    if path == "/auth/login" and response["status"] == 400:
        response["status"], headers["location"] = 302, f"{base}/?sign_in=unreachable"
    elif path == "/oauth2callback":
        given = (x for x in headers.getlist("set-cookie") if "Max-Age=0" not in x)
        link = unquote(request.cookies.get(_LINK_COOKIE, ""))
        if not any(x.startswith(f"{USER_COOKIE}=") for x in given):
            cause = "refused" if "error" in request.query_params else "failed"
            headers["location"] = f"{base}/?sign_in={cause}"
        elif re.fullmatch(r"/\w[\w/-]*(\?[!-~]*)?|/\?[!-~]*", link, re.ASCII):  # On this site.
            headers["location"] = link
    elif "text/html" in request.headers.get("accept", "") and not path.startswith("/auth/"):
        if BROWSER_COOKIE not in request.cookies:
            set_cookie(BROWSER_COOKIE, secrets.token_hex(16), _A_YEAR)
        if allow_list() and "sign_in" not in request.query_params:
            set_cookie(_LINK_COOKIE, quote(f"{request.url.path}?{request.url.query}", ""), _AN_HOUR)
