"""What Prometheus reads. The campaign's figures are the ledger's, so each server has the same."""

import logging
import time

from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest

from shadowprice.serving.messages import Status

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 1, 5)
_FIGURES = ("budget", "spent", "reserved", "planned", "shadow_price", "paused")
_SECONDS_BETWEEN_REPORTS = 10


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        labels = "path", "code"
        self._seconds = Histogram(
            "shadowprice_request_seconds", "Time to answer", labels, buckets=_SECONDS, registry=own
        )
        self._figures = {
            x: Gauge(f"shadowprice_{x}", "As in /status", registry=own) for x in _FIGURES
        }
        self._mix = Gauge("shadowprice_decisions", "By treatment", ["treatment"], registry=own)
        self._is_up = Gauge("shadowprice_ledger_up", "Whether it answers", registry=own)
        self._reported = -float("inf")

    def observe(self, path: str, code: int, seconds: float) -> None:
        self._seconds.labels(path, code).observe(seconds)

    def report(self, error: Exception) -> None:
        """The cause goes to the operator, and not with every request."""
        if time.monotonic() - self._reported > _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            logging.getLogger("shadowprice").error("%s", str(error) or error.__doc__)

    def text(self, status: Status | None) -> bytes:
        self._is_up.set(status is not None)
        if status:
            for name, gauge in self._figures.items():
                gauge.set(getattr(status, name))
            for label, count in status.mix.items():
                self._mix.labels(label).set(count)
        return generate_latest(self._registry)
