"""shadowprice app"""

import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from shadowprice.errors import InputError


def app(
    workspace: Annotated[
        Path, Option(metavar="DIR", help="Where uploads and runs are kept.")
    ] = Path("workspace"),
    port: Annotated[int, Option(metavar="N", min=1, max=65535)] = 8501,
) -> None:
    """Open the dashboard. Only this machine can connect to it."""
    try:
        workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{workspace} cannot be a workspace: {error}. Choose another.") from error
    os.environ["SHADOWPRICE_WORKSPACE"] = str(workspace.resolve())
    # A checkout has the dashboard at its root; a wheel carries it inside the package.
    package = Path(__file__).parents[1]
    script = package / "dashboard" / "app.py"
    script = script if script.exists() else package.parents[1] / "app.py"
    has_no_screen = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    # Flags outrank the environment, which could otherwise open the server to the network.
    flags = {"server.address": "127.0.0.1", "server.port": port, "server.headless": has_no_screen}
    # Streamlit's own command takes over this process, so that stopping one stops the other.
    sys.argv = ["streamlit", "run", str(script), *(f"--{k}={v}" for k, v in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")
