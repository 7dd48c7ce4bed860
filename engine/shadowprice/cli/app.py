"""shadowprice app"""

import os
import runpy
import sys
import tomllib
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from shadowprice.cli.flags import command_of
from shadowprice.errors import InputError
from shadowprice.options.model import Options
from shadowprice.options.option import Hint


class AppOptions(Options):
    workspace: Annotated[Path, Hint(metavar="DIR")] = Field(
        default=Path("workspace"), description="Where uploads and runs are kept."
    )
    port: int = Field(default=8501, ge=1, le=65535, description="The port to listen on.")
    address: Annotated[str, Hint(metavar="IP")] = Field(
        default="127.0.0.1", description="Where to listen. Any other needs --sign-in."
    )
    sign_in: Annotated[Path | None, Hint(metavar="FILE")] = Field(
        default=None, description="OIDC settings; see docs/deployment.md."
    )


@command_of(AppOptions, has_json=False)
def command(options: AppOptions, as_json: bool) -> None:
    workspace = options.workspace.expanduser()
    sign_in = options.sign_in and options.sign_in.expanduser()
    has_no_screen = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & {*os.environ}
    # Flags outrank the environment, which could otherwise open the server to the network.
    flags = {
        "server.address": options.address,
        "server.port": options.port,
        "server.headless": has_no_screen,
    }
    if sign_in:
        flags |= {"secrets.files": sign_in.resolve(), "server.allowedHosts": _public_host(sign_in)}
    try:
        workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{workspace} cannot be a workspace: {error}. Choose another.") from error
    os.environ["SHADOWPRICE_WORKSPACE"] = str(workspace.resolve())
    script = dashboard_folder() / "app.py"
    # Streamlit's own command takes over this process, so that stopping one stops the other.
    sys.argv = ["streamlit", "run", str(script), *(f"--{k}={v}" for k, v in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")


def dashboard_folder() -> Path:
    """A wheel carries the dashboard inside the package; a checkout has it at its root."""
    package = Path(__file__).parents[1]
    return package / "dashboard" if (package / "dashboard").exists() else package.parents[1]


def _public_host(file: Path) -> str:
    """The name that browsers use is the one that sign-in sends them back to."""
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8"))
        host = urlsplit(settings["auth"]["redirect_uri"].replace("{port}", "1")).hostname
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}. See docs/deployment.md.") from error
    except (LookupError, TypeError, AttributeError):
        host = None
    if not (host and "shadowprice" in settings):
        raise InputError(
            f"{file} needs a web address as redirect_uri under [auth], and allowed under "
            "[shadowprice]. See docs/deployment.md."
        )
    return host
