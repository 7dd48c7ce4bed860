"""A real server and a real Chromium, for the benchmarks and the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on PATH, or else Playwright's own."""
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=next(filter(None, found), None))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(
    workspace: Path,
    script: Path | None = None,
    port: int | None = None,
    options: Sequence[str] = (),
    leaves_jobs: bool = False,
    python: str | Path = sys.executable,
) -> Iterator[str]:
    """Start `shadowprice app`, or `streamlit run` on `script`, and yield its address."""
    port = port or free_port()
    words = ["shadowprice", "app", f"--workspace={workspace}", f"--port={port}", *options]
    if script:
        words = ["streamlit", "run", str(script), f"--server.port={port}", "--server.headless=true"]
    environment = {**os.environ, "SHADOWPRICE_WORKSPACE": str(workspace), "BROWSER": "true"}
    with subprocess.Popen(
        [python, "-m", *words], cwd=workspace, env=environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            wait_for_port(port, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            # Jobs outlive their server, and would take the cores from whatever runs next.
            if not leaves_jobs:
                for job in workspace.glob("jobs/*/"):
                    (job / "cancel").touch()


def wait_for_port(port: int, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise RuntimeError("The server did not start.")
