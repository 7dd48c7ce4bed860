"""Start workers. A spare one imports the engine beforehand, so that a job can begin at once."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

LOG = "output.log"
# A hidden console. Without any, Python's launcher would open one that can be closed.
_WINDOWS_FLAGS = ("CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP")

_spare: list[subprocess.Popen[bytes]] = []
_CHANGING = threading.Lock()


def keep_a_spare() -> None:
    """It waits for a job's folder on its standard input, and so ends with this process."""
    with _CHANGING, suppress(OSError):
        if not _spare:
            _spare.append(_worker(subprocess.PIPE, subprocess.DEVNULL))


def start(folder: Path) -> None:
    with (folder / LOG).open("wb") as output:
        with _CHANGING, suppress(OSError):  # The spare may have been killed.
            if _spare and (pipe := _spare.pop().stdin):
                with pipe:
                    pipe.write(os.fsencode(folder))
                return
        _worker(subprocess.DEVNULL, output, folder)


def _worker(stdin: int, output: Any, *folder: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "shadowprice.jobs.worker", *folder],
        stdin=stdin,
        stdout=output,
        stderr=output,
        # Each system has its own way to outlive the server's terminal.
        start_new_session=True,
        creationflags=sum(getattr(subprocess, x, 0) for x in _WINDOWS_FLAGS),
    )
