"""Messages that may hold the user's own text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets.page_words import for_a_page
from shadowprice.data.notices import Notice
from shadowprice.errors import InputError
from shadowprice.options.model import OptionError


def plain(text: str) -> str:
    """Text that Markdown shows as typed."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))
    # Links, emoji and icons are found after unescaping; a word joiner hides them.
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def worded(text: str) -> str:
    """A message of the engine's, as Markdown."""
    return plain(for_a_page(text))


def show_error(error: InputError, place: DeltaGenerator | None = None) -> None:
    text = f"'{error.label}' {error.problem}" if isinstance(error, OptionError) else str(error)
    (place or st).error(worded(text), icon=":material/error:")


@contextmanager
def showing_bad_input() -> Iterator[None]:
    """Show the message, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        show_error(error)


def show_notices(notices: Iterable[Notice]) -> None:
    """The gravest first."""
    notices = list(notices)
    for level, box in (("alarm", st.error), ("warning", st.warning)):
        for notice in notices:
            if notice.level == level:
                box(worded(notice.text), icon=":material/warning:")
    if notes := [f"- {worded(notice.text)}" for notice in notices if notice.level == "info"]:
        st.caption("\n".join(notes))
