"""The service's routes, behind its guard."""

import asyncio
import hmac
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from shadowprice.data.io.ledger import LedgerDown
from shadowprice.errors import InputError
from shadowprice.live import decider as live
from shadowprice.live.record import BUDGET
from shadowprice.serving import messages
from shadowprice.serving.batching import Batcher, Overloaded
from shadowprice.serving.messages import MAX_BODY
from shadowprice.serving.metrics import Metrics

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class _Refusal(Exception):
    def __init__(self, code: int, text: str) -> None:
        self.code, self.text = code, text


class Service:
    """An ASGI application. All work on the ledger is done on the one `thread`."""

    def __init__(self, decider: live.Decider, thread: Executor, token: str | None) -> None:
        self._decider, self._thread, self._token = decider, thread, token
        self._decide, self._settle = (Batcher(x, thread) for x in (decider.decide, decider.settle))
        self._metrics = Metrics()
        self._routes: dict[str, tuple[str, Callable[[Request], Any]]] = {
            "/decide": ("POST", self.decide),
            "/outcome": ("POST", self.outcome),
            "/status": ("GET", self.status),
            "/health": ("GET", self.health),
            "/metrics": ("GET", self.metrics),
            "/openapi.json": ("GET", self.openapi),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, path, started = Request(scope, receive), scope["path"], time.perf_counter()
        try:
            if path != "/health":
                self._admit(request)
            if path not in self._routes:
                raise _Refusal(404, "There is no such path. See /openapi.json.")
            method, route = self._routes[path]
            if request.method != method:
                raise _Refusal(405, f"Use {method}.")
            response = await route(request)
        except ClientDisconnect:
            return
        except _Refusal as refusal:
            response = _json({"error": refusal.text}, refusal.code)
        except (LedgerDown, Overloaded) as error:
            self._metrics.report(error)
            cause = "is overloaded" if isinstance(error, Overloaded) else "cannot reach its ledger"
            control = self._decider.policy.record.offers[0].treatment
            advice = {"treatment": control} if path == "/decide" else {}
            response = _json({"error": f"The service {cause}. Try again.", **advice}, 503)
        except InputError as error:
            code = 404 if isinstance(error, live.UnknownId) else 422
            response = _json({"error": str(error)}, code)
        await response(scope, receive, send)
        known = path if path in self._routes else "other"
        self._metrics.observe(known, response.status_code, time.perf_counter() - started)

    async def decide(self, request: Request) -> Response:
        visits, is_batch = await self._read(request, messages.Visit)
        answers = await self._decide([live.Visit(x.id, x.features) for x in visits])
        return _json(answers if is_batch else answers[0])

    async def outcome(self, request: Request) -> Response:
        given, is_batch = await self._read(request, messages.Outcome)
        answers = await self._settle([live.Outcome(x.id, x.revenue, x.cost) for x in given])
        return _json(answers if is_batch else answers[0])

    async def status(self, request: Request) -> Response:
        return _json(await self._status())

    async def health(self, request: Request) -> Response:
        await self._settle([])
        return _json({"status": "ok"})

    async def metrics(self, request: Request) -> Response:
        try:
            status = await self._status()
        except LedgerDown:
            status = None
        return Response(self._metrics.text(status), media_type=CONTENT_TYPE_LATEST)

    async def openapi(self, request: Request) -> Response:
        return _json(messages.description(self._decider.policy.record.columns))

    def _admit(self, request: Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                given.encode("latin-1"), self._token.encode()
            ):
                raise _Refusal(401, "Send the token, as in: Authorization: Bearer TOKEN")
            return
        # Or any page in the operator's browser, and anyone behind a proxy, could spend the budget.
        host = request.headers.get("host", "localhost").rsplit(":", 1)[0].strip("[]").lower()
        if host not in LOOPBACK or "origin" in request.headers:
            raise _Refusal(403, "Browsers and other hosts need a token. Set SHADOWPRICE_TOKEN.")

    async def _read(self, request: Request, model: type[BaseModel]) -> tuple[list[Any], bool]:
        body = bytearray()
        if int(request.headers.get("content-length", 0)) <= MAX_BODY:
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY:
                    break
            else:
                return self._parsed(body, model)
        raise _Refusal(413, f"A request may hold {MAX_BODY:,} bytes.")

    def _parsed(self, body: bytearray, model: type[BaseModel]) -> tuple[list[Any], bool]:
        try:
            if body.lstrip().startswith(b"["):
                return messages.BATCHES[model].validate_json(body), True
            return [model.model_validate_json(body)], False
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            where = ".".join(map(str, first["loc"][:3]))[:100] or "The body"
            code = {"json_invalid": 400, "too_long": 413}.get(first["type"], 422)
            raise _Refusal(code, f"{where}: {first['msg']}.") from None

    async def _status(self) -> messages.Status:
        loop = asyncio.get_running_loop()
        account, key = await loop.run_in_executor(self._thread, live.standing, self._decider.ledger)
        return messages.Status(
            budget=account.budget,
            spent=account.spent,
            reserved=account.reserved,
            planned=account.planned(time.time()),
            decisions=account.decisions,
            shadow_price=account.prices[BUDGET],
            mix=account.mix,
            absent=account.absent,
            paused=account.is_paused,
            policy=key,
        )


def _json(content: object, code: int = 200) -> Response:
    return Response(to_json(content), code, media_type="application/json")
