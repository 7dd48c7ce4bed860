"""The server's start, and its last resort."""

import gc
import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Timer

import streamlit as st

from pages.server.access import allow_list
from pages.widgets.messages import show_error
from shadowprice.errors import OUT_OF_MEMORY, InputError, is_out_of_memory


def refuse_to_start_unguarded() -> None:
    try:
        allow_list()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    gc.set_threshold(100_000)  # With torch imported, each full collection stalls every browser.
    if not (st.get_option("server.headless") or allow_list()):
        Timer(0.3, webbrowser.open, [f"http://127.0.0.1:{st.get_option('server.port')}"]).start()
    yield


def explain_error(error: Exception) -> bool:
    """Whether the error was one that users can act on, and so was shown."""
    if is_out_of_memory(error):
        error = InputError(OUT_OF_MEMORY)
    if isinstance(error, InputError):
        show_error(error)
    return isinstance(error, InputError)
