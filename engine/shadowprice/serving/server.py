"""Start the service, and hand over to a new policy when its file changes."""

import logging
import os
import socket
import threading
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import uvicorn

from shadowprice.data.io.ledger import Ledger, LedgerDown
from shadowprice.errors import InputError
from shadowprice.live.decider import Decider, standing
from shadowprice.live.policy import Policy
from shadowprice.options.live import ServeOptions
from shadowprice.serving.service import LOOPBACK, Service

_TOKEN, _LEAST_TOKEN = "SHADOWPRICE_TOKEN", 16
_SECONDS_BETWEEN_LOOKS = 0.25
_log = logging.getLogger("shadowprice")


def serve(options: ServeOptions) -> None:
    token, path = os.environ.get(_TOKEN), Path(options.policy).expanduser()
    if options.address not in LOOPBACK and len(token or "") < _LEAST_TOKEN:
        raise InputError(
            f"To listen on {options.address}, set {_TOKEN} to a secret of at least {_LEAST_TOKEN} "
            "characters."
        )
    logging.basicConfig(format="%(asctime)s %(message)s")
    _log.setLevel(logging.INFO)
    stamp, policy = _stamp_of(path), Policy.load(path)
    try:  # Before the ledger is touched: a server that cannot start must change no policy.
        family = socket.AF_INET6 if ":" in options.address else socket.AF_INET
        listener = socket.create_server((options.address, options.port), family=family)
    except OSError as error:
        raise InputError(f"Port {options.port} cannot be used: {error.strerror}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    ledger = Ledger(options.ledger or path.with_suffix(".ledger"), may_create=True)
    decider, has_ended = Decider(ledger, policy), threading.Event()
    account, _ = standing(ledger)
    _log.info(
        f"Deciding on port {options.port}. {ledger.name} holds {account.decisions:,} decisions, "
        f"and {account.spent:,.12g} of {account.budget:,.12g} is spent."
    )
    with ThreadPoolExecutor(1) as thread:
        watching = path, stamp, decider, thread, has_ended
        threading.Thread(target=_watch, args=watching, daemon=True).start()
        config = uvicorn.Config(
            Service(decider, thread, token),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
        )
        try:
            uvicorn.Server(config).run([listener])
        finally:
            has_ended.set()
            thread.submit(ledger.close)


def _watch(
    path: Path, stamp: object, decider: Decider, thread: Executor, has_ended: threading.Event
) -> None:
    while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
        if (latest := _stamp_of(path)) in (stamp, None):
            continue
        try:
            thread.submit(decider.take_over, Policy.load(path)).result()
            _log.info("The new policy has taken over.")
        except LedgerDown:
            continue
        except InputError as error:
            _log.error(f"The last policy goes on. {error}")
        stamp = latest


def _stamp_of(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return None
