"""Choosing an option, a run or a file. Each choice is saved with the plan."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages.server.visitors import is_read_only, require_writer
from pages.state.address import recall, remember, stored_input
from pages.state.default_run import default_run
from pages.state.pins import Pin
from pages.state.store import files, workspace
from pages.widgets.messages import plain, showing_bad_input
from shadowprice.data.io.reading import TABLE_SUFFIXES


def choose(
    label: str, options: Sequence[str], default: str | None, key: str, help: str | None = None
) -> str | None:
    shown = chosen(options, default, key)
    return st.selectbox(label, options, help=help, **stored_input(key, shown))


def chosen(options: Sequence[str], default: str | None, key: str) -> str | None:
    return next((x for x in (recall(key), default) if x in options), None)


def pin_of(key: str) -> Pin | None:
    return Pin(**stored) if (stored := recall(key)) else None


def choose_pinned(
    label: str, key: str, known: Mapping[str, Path], default: str, nothing: str | None = None
) -> Pin:
    """The default is saved too, so that a newer run or file does not replace it."""
    if (pin := pin_of(key)) is None:
        pin = Pin.of(default, known)
        remember(key, pin)
    shown = stored_input(key, pin.among(known), lambda name: Pin.of(name, known) if name else pin)
    st.selectbox(label, [*known, nothing] if nothing else [*known], **shown)
    return pin


def choose_run(kind: str = "uplift", label: str = "Run") -> Path:
    runs = workspace().runs(kind)
    default = default_run(runs) if kind == "uplift" and runs else next(iter(runs), "")
    with st.sidebar:
        path = choose_pinned(label, f"{kind} run", runs, default).path(runs)
    assert path
    return path


def open_run(kind: str, name: str) -> None:
    remember(f"{kind} run", Pin.of(name, workspace().runs(kind)))


def choose_file(label: str, key: str, default: str, nothing: str | None = None) -> Path | None:
    """Pick a file from the workspace, or upload one. `nothing` names the choice of no file."""
    known = files()
    pin = choose_pinned(label, key, known, default, nothing)
    upload_file(label, key, lambda uploaded: uploaded)
    return pin.path(known)


def choose_files(label: str, key: str, known: Mapping[str, Path], help: str) -> list[Path]:
    """One that is gone stays among the choices until it is taken off."""
    pins = {x.among(known) or f"{x.name} (gone)": x for x in (Pin(**y) for y in recall(key, []))}

    def as_pins(names: list[str]) -> list[Pin]:
        return [pins.get(name) or Pin.of(name, known) for name in names]

    shown = stored_input(key, [*pins], as_pins)
    st.multiselect(label, [*{**known, **pins}], help=help, placeholder="None", **shown)
    return [path for pin in pins.values() if (path := pin.path(known))]


def upload_file(label: str, key: str, choice_of: Callable[[Pin], object]) -> None:
    """The stored file makes the new choice of the input `key`."""

    def store() -> None:
        # While one upload replaces another, the earlier one is there only by name.
        if isinstance(upload := st.session_state[f"{key} upload"], UploadedFile):
            with showing_bad_input():
                require_writer()
                name = workspace().add_file(upload.name, upload.getvalue())
                remember(key, choice_of(Pin.of(name, files())))

    if not is_read_only():
        st.file_uploader(
            plain(f"Upload: {label.lower()}"),
            type=TABLE_SUFFIXES,
            key=f"{key} upload",
            on_change=store,
            label_visibility="collapsed",
        )


def scope_of(key: str) -> str:
    """For a chosen file's form. It goes by the name, so a corrected file keeps its answers."""
    pin = pin_of(key)
    return f"{key} {pin and pin.name}"
