"""Who may use the dashboard. It refuses to start where others could reach it without sign-in."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import streamlit as st

from shadowprice.errors import InputError

_THIS_MACHINE = {"127.0.0.1", "localhost", "::1"}
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_LEAST_SECRET_LENGTH = 32
_HELP = "See docs/deployment.md."


@dataclass(frozen=True)
class AllowList:
    """Each entry is an e-mail address, or a domain after an @."""

    entries: frozenset[str]

    def admits(self, claims: Mapping[str, Any]) -> bool:
        email = claims.get("email")
        if not isinstance(email, str) or not email.isascii() or email.count("@") != 1:
            return False
        is_unverified = str(claims.get("email_verified", True)).lower() != "true"
        email = email.lower()
        return not is_unverified and bool({email, email[email.index("@") :]} & self.entries)


@cache
def allow_list() -> AllowList | None:
    """None where there is no sign-in, and so only this machine can connect."""
    for file in filter(Path.is_file, map(Path, st.get_option("secrets.files"))):
        try:
            tomllib.loads(file.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:  # Streamlit would carry on as if it were empty.
            raise InputError(f"{file} cannot be read: {error}. {_HELP}") from error
    secrets = st.secrets.to_dict() if st.secrets.load_if_toml_exists() else {}
    if secrets.keys() & {"auth", "shadowprice"}:
        return read_allow_list(secrets)
    hosts = {*st.get_option("server.allowedHosts")} or {"*"}
    if not {st.get_option("server.address"), *hosts} <= _THIS_MACHINE:
        raise InputError(
            "Other machines could reach the dashboard, so it needs sign-in and a list of allowed "
            f"people (shadowprice app --sign-in FILE). {_HELP}"
        )
    return None


def read_allow_list(secrets: Mapping[str, Any]) -> AllowList:
    auth, own = (
        x if isinstance(x := secrets.get(k), dict) else {} for k in ("auth", "shadowprice")
    )
    if missing := [key for key in _AUTH_KEYS if not auth.get(key)]:
        raise InputError(f"Sign-in lacks {missing[0]} under [auth]. {_HELP}")
    if len(str(auth["cookie_secret"])) < _LEAST_SECRET_LENGTH:
        raise InputError(
            f"The cookie_secret could be guessed. Give {_LEAST_SECRET_LENGTH} or more random "
            "characters."
        )
    entries = own.get("allowed")
    if not (isinstance(entries, list) and entries):
        raise InputError(f"Sign-in needs a list, allowed, under [shadowprice]. {_HELP}")
    if not (find_spec("authlib") and find_spec("httpx")):
        raise InputError("Sign-in is an extra. In Shadowprice's folder, run: pip install '.[auth]'")
    return AllowList(frozenset(map(_entry, entries)))


def _entry(text: object) -> str:
    if not (found := re.fullmatch(r"(?:([^@\s*]*)@)?([\w.-]+)", str(text).strip().lower())):
        raise InputError(f"'{text}' is neither an e-mail address nor a domain such as example.com.")
    return f"{found[1] or ''}@{found[2]}"
