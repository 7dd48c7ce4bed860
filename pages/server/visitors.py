"""Who is at this browser, and what they may do."""

import hashlib
from collections.abc import Mapping
from typing import TypeAlias

import streamlit as st

from pages.server.access import allow_list
from shadowprice.errors import InputError

BROWSER_COOKIE, USER_COOKIE = "shadowprice_browser", "_streamlit_user"
# The signed cookies of one sign-in, which all of a browser's tabs share.
Identity: TypeAlias = frozenset[tuple[str, str]]

# Those that Streamlit has verified, with whether each may change anything.
admitted: dict[Identity, bool] = {}
_signed_out: set[Identity] = set()


def cookie_identity(cookies: Mapping[str, str]) -> Identity:
    return frozenset(pair for pair in cookies.items() if pair[0].startswith(USER_COOKIE))


def is_signed_in() -> bool:
    """A tab keeps its user for as long as it is open, even after another tab has signed out."""
    return (
        bool(st.user.get("is_logged_in")) and cookie_identity(st.context.cookies) not in _signed_out
    )


def is_admitted() -> bool:
    allowed = allow_list()
    if allowed is None:
        return True
    if not is_signed_in() or allowed.refusal(st.user):
        return False
    admitted[cookie_identity(st.context.cookies)] = allowed.may_change(str(st.user["email"]))
    return True


def sign_out() -> None:
    identity = cookie_identity(st.context.cookies)
    _signed_out.add(identity)
    admitted.pop(identity, None)
    st.logout()


def is_read_only() -> bool:
    allowed = allow_list()
    return allowed is not None and not (is_admitted() and allowed.may_change(str(st.user["email"])))


def require_writer() -> None:
    """Before any change to the workspace. A disabled button is only the browser's word."""
    if is_read_only():
        raise InputError("You may look, but not change anything here.")


def email() -> str | None:
    return str(st.user["email"]).lower() if allow_list() else None


def visitor() -> str:
    """Without sign-in, each browser counts as a person."""
    return hashlib.sha256(
        str(email() or st.context.cookies.get(BROWSER_COOKIE)).encode()
    ).hexdigest()[:12]
