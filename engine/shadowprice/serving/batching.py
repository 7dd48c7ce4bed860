"""Calls that arrive while the ledger is busy go to it together, and share one commit."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

from shadowprice.serving.messages import MAX_BATCH

_MOST_WAITING = 20 * MAX_BATCH


class Overloaded(Exception):
    """Too many are waiting already."""


class Batcher:
    """`work` takes calls, and gives each one's answers or its error."""

    def __init__(self, work: Callable[[Sequence[Any]], Sequence[Any]], thread: Executor) -> None:
        self._work, self._thread = work, thread
        self._waiting: list[tuple[Sequence[Any], asyncio.Future[Any]]] = []
        self._n_waiting = 0
        self._task: asyncio.Task[None] | None = None

    async def __call__(self, call: Sequence[Any]) -> Any:
        if self._n_waiting + len(call) > _MOST_WAITING:
            raise Overloaded
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((call, answer))
        self._n_waiting += len(call)
        self._task = self._task or asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            calls, answers = zip(*self._waiting, strict=True)
            self._waiting, self._n_waiting = [], 0
            try:
                results = await loop.run_in_executor(self._thread, self._work, calls)
            except Exception as error:
                results = [error] * len(calls)
            for answer, result in zip(answers, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
        self._task = None
