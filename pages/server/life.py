"""The server's start, and its last resort."""

import gc
import sys
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from threading import Thread, Timer

import streamlit as st

from pages.server.access import allow_list
from shadowprice.errors import OUT_OF_MEMORY, InputError, is_out_of_memory

# The engine takes seconds to import, and meanwhile a browser can load its own part.
_IMPORTING = Thread(target=import_module, args=["pages.state.plan_state"])


def wait_for_the_engine() -> None:
    """Two threads that import the same modules can deadlock."""
    if _IMPORTING.is_alive():
        _IMPORTING.join()


def refuse_to_start_unguarded() -> None:
    try:
        allow_list()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    gc.set_threshold(100_000)  # With torch imported, each full collection stalls every browser.
    _IMPORTING.start()
    if not (st.get_option("server.headless") or allow_list()):
        Timer(0.3, webbrowser.open, [f"http://127.0.0.1:{st.get_option('server.port')}"]).start()
    yield


def explain_error(error: Exception) -> bool:
    """Whether the error was one that users can act on, and so was shown."""
    from pages.widgets.messages import show_error

    if is_out_of_memory(error):
        error = InputError(OUT_OF_MEMORY)
    if isinstance(error, InputError):
        show_error(error)
    return isinstance(error, InputError)
