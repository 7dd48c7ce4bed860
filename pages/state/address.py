"""All that a person chooses is one stored plan, which the page's address opens.

It is saved as it changes. If it is someone else's, or another tab has changed it, it is saved under
a new address, so nobody's work is ever overwritten. With no address, a person goes on from a copy
of their own last plan.
"""

import secrets
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from pydantic_core import to_jsonable_python

from pages.server.visitors import is_admitted, visitor
from pages.state.store import workspace
from shadowprice.errors import InputError
from shadowprice.runs.activity import OpenPlan

PLANS = "plans"
_SAVING = threading.Lock()


@dataclass
class _Session:
    """`stored` is the plan as this tab last saw it at its `address`."""

    address: str | None = None
    stored: OpenPlan | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    earlier: set[str] = field(default_factory=set)
    n_edits: int = 0


def open_address() -> None:
    is_new_tab = "plan" not in st.session_state
    session, address = _session(), st.query_params.get("plan")
    if is_new_tab and not address:
        for last in workspace().documents(PLANS, _own_prefix())[:1]:
            with suppress(InputError):
                session.choices = OpenPlan.read_file(last).choices
                _save()
    elif address and address not in (session.address, *session.earlier):
        try:
            stored = OpenPlan.read_file(workspace().document(PLANS, address))
        except InputError:
            st.warning("The plan at this address is not in this workspace. This is a new one.")
            start_afresh()
        else:
            st.session_state["plan"] = _Session(
                address, stored, {**stored.choices}, n_edits=session.n_edits + 1
            )
    _show_address()


def start_afresh() -> None:
    """Under a new address. The plan at the old one stays as it is."""
    session = _session()
    st.session_state["plan"] = _Session(n_edits=session.n_edits + 1)
    st.query_params.pop("plan", None)


def recall(key: str, default: Any = None) -> Any:
    return _session().choices.get(key, default)


def remember(key: str, value: Any) -> None:
    choices, value = _session().choices, to_jsonable_python(value)
    if (key not in choices or choices[key] != value) and is_admitted():
        choices[key] = value
        _save()


def stored_input(
    key: str, shown: Any, as_stored: Callable[[Any], Any] = lambda x: x
) -> dict[str, Any]:
    """The arguments of an input that shows this value, and whose changes are saved."""
    return input_showing(key, shown, lambda value: remember(key, as_stored(value)))


def input_showing(name: str, shown: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """For another value it becomes a new input, or a message on its way would change it back."""
    versions = st.session_state.setdefault("input versions", Counter())
    versions[name] += st.session_state.get(f"{name} {versions[name]}", shown) != shown
    key = f"{name} {versions[name]}"
    st.session_state.setdefault(key, shown)

    def follow() -> None:
        if key == f"{name} {versions[name]}":
            on_change(st.session_state[key])

    return {"key": key, "on_change": follow}


def count_edit() -> None:
    """For a change that the budget's slider did not make, and has to follow."""
    _session().n_edits += 1


def edits() -> int:
    return _session().n_edits


def _session() -> _Session:
    return st.session_state.setdefault("plan", _Session())


def _save() -> None:
    session = _session()
    plan = OpenPlan(choices={**session.choices})
    with _SAVING:
        address = session.address if _is_ours_alone(session) else None
        address = address or _own_prefix() + secrets.token_hex(8)
        try:
            plan.write_file(workspace().document(PLANS, address))
        except InputError:
            st.toast("Your changes cannot be saved: the workspace is full, or read-only.")
            return
    session.earlier |= {x for x in [session.address] if x and x != address}
    session.address, session.stored = address, plan
    _show_address()


def _own_prefix() -> str:
    return f"{visitor()}-"


def _is_ours_alone(session: _Session) -> bool:
    if session.address and session.address.startswith(_own_prefix()):
        with suppress(InputError):
            return (
                OpenPlan.read_file(workspace().document(PLANS, session.address)) == session.stored
            )
    return False


def _show_address() -> None:
    if (address := _session().address) and st.query_params.get("plan") != address:
        st.query_params["plan"] = address
