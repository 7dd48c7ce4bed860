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

from shadowprice.errors import InputError, quoted

_THIS_MACHINE = {"127.0.0.1", "localhost", "::1"}
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_LEAST_SECRET_LENGTH = 32
_GOOGLE = ("https://accounts.google.com", "accounts.google.com")
_LISTS = ("allowed", "read_only", "trusted_issuers")
_HELP = "See docs/deployment.md."


@dataclass(frozen=True)
class AllowList:
    """Each entry is an e-mail address, or a domain after an @. The `read_only` may only look.

    The `trusted_issuers` let nobody choose their own address.
    """

    entries: frozenset[str]
    read_only: frozenset[str] = frozenset()
    trusted_issuers: frozenset[str] = frozenset()

    def refusal(self, claims: Mapping[str, Any]) -> str | None:
        """Why this token's holder may not enter."""
        email = claims.get("email")
        if not isinstance(email, str) or not email.isascii() or email.count("@") != 1:
            return (
                "Your provider sent no e-mail address with the sign-in. Ask whoever runs this "
                "dashboard to have the provider put the claim 'email' in its ID token."
            )
        address, domain = _entries_of(email)
        issuer = str(claims.get("iss")).rstrip("/")
        is_trusted = issuer in self.trusted_issuers
        if str(claims.get("email_verified", is_trusted)).lower() != "true":
            return (
                f"Your provider has not verified {email}. Verify it there, or ask whoever runs "
                "this dashboard to name that provider under trusted_issuers."
            )
        # Anyone can make a Google account with a work address, and keep it after leaving.
        is_personal = issuer in _GOOGLE and str(claims.get("hd")).lower() != domain[1:]
        held = {address} if is_personal and not is_trusted else {address, domain}
        if not held & (self.entries | self.read_only):
            return f"{email} may not use this dashboard. Ask whoever runs it to allow you."
        return None

    def may_change(self, email: str) -> bool:
        """An entry for the address outranks one for its domain."""
        for entry in _entries_of(email):
            if entry in self.read_only | self.entries:
                return entry not in self.read_only
        return False


def _entries_of(email: str) -> tuple[str, str]:
    return email.lower(), email.lower()[email.index("@") :]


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
    if wrong := [key for key, x in own.items() if key not in _LISTS or not isinstance(x, list)]:
        raise InputError(f"[shadowprice] takes the lists {quoted(_LISTS)}: not '{wrong[0]}'.")
    if not (find_spec("authlib") and find_spec("httpx")):
        raise InputError("Sign-in is an extra. In Shadowprice's folder, run: pip install '.[auth]'")
    return AllowList(
        frozenset(map(_entry, entries)),
        frozenset(map(_entry, own.get("read_only", ()))),
        frozenset(str(issuer).rstrip("/") for issuer in own.get("trusted_issuers", ())),
    )


def _entry(text: object) -> str:
    if not (found := re.fullmatch(r"(?:([^@\s*]*)@)?([\w.-]+)", str(text).strip().lower())):
        raise InputError(f"'{text}' is neither an e-mail address nor a domain such as example.com.")
    return f"{found[1] or ''}@{found[2]}"
