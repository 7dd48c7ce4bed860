"""A server of live decisions in another process, and load to put on it."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from benchmarks.browser import free_port


@contextmanager
def started(*words: object) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """Python with these arguments and a `--port`, once it answers."""
    port = free_port()
    process = subprocess.Popen([sys.executable, *map(str, words), "--port", str(port)])
    try:
        while process.poll() is None:
            with suppress(httpx.TransportError):
                httpx.get(f"http://127.0.0.1:{port}/health")
                break
            time.sleep(0.05)
        yield process, port
    finally:
        process.kill()
        process.wait()


def serving(*words: object) -> Any:
    return started("-m", "shadowprice", "serve", *words)


@dataclass
class Load:
    """`waits` count from when a request was due."""

    answers: list[dict[str, Any]] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    n_refused: int = 0
    seconds: float = 0.0


def put_load(
    ports: list[int], visits: Iterable[object], n_clients: int = 16, rate: float | None = None
) -> Load:
    """Each client keeps one connection, until the visits or the server end."""
    head = b"POST /decide HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    bodies = [json.dumps(visit).encode() for visit in visits]
    load, waiting, start = Load(), enumerate(bodies), time.perf_counter()

    async def client(port: int) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            for number, body in waiting:
                due = start + number / rate if rate else time.perf_counter()
                if rate:
                    await asyncio.sleep(due - time.perf_counter())
                writer.write(head + b"Content-Length: %d\r\n\r\n" % len(body) + body)
                header = await reader.readuntil(b"\r\n\r\n")
                size = int(header.partition(b"content-length: ")[2].split()[0])
                answer = json.loads(await reader.readexactly(size))
                load.waits.append(time.perf_counter() - due)
                if header.split()[1] == b"200":
                    load.answers.append(answer)
                else:
                    load.n_refused += 1
            writer.close()

    async def everyone() -> None:
        await asyncio.gather(*(client(ports[x % len(ports)]) for x in range(n_clients)))

    asyncio.run(everyone())
    load.seconds = time.perf_counter() - start
    return load
