"""Metrics for Prometheus, and logs as one JSON object a line. Neither holds code or a credential."""

import json
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from bot.credentials import Masker
from bot.server.settings import ServerSettings

log = logging.getLogger("dagflow")


class JobStarted:
    pass


@dataclass(frozen=True)
class JobEnded:
    outcome: str
    seconds: float


JobEvent = JobStarted | JobEnded


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.deliveries = Counter("dagflow_deliveries", "Webhook deliveries.", ["result"], registry=registry)
        self.jobs = Counter("dagflow_jobs", "Jobs that this server's worker ended.", ["outcome"], registry=registry)
        self.seconds = Histogram(
            "dagflow_job_seconds", "How long jobs took.", buckets=(1, 5, 15, 60, 180, 600, 1800), registry=registry
        )
        self.running = Gauge("dagflow_jobs_running", "Jobs under way in this server's worker.", registry=registry)
        self.unfinished = Gauge(
            "dagflow_pulls_unfinished", "Pull requests with work due or under way.", registry=registry
        )
        self.spent = Gauge("dagflow_spent_today_usd", "Spent or reserved today, by all workers.", registry=registry)

    def watch_worker(self, pid: int) -> None:
        """Adds the worker's memory and CPU time, as `worker_process_*`."""
        ProcessCollector(namespace="worker", pid=lambda: pid, registry=self.registry)

    def record(self, event: JobEvent) -> None:
        if isinstance(event, JobStarted):
            self.running.inc()
        else:
            self.running.dec()
            self.jobs.labels(event.outcome).inc()
            self.seconds.observe(event.seconds)


class _JsonLines(logging.Formatter):
    def __init__(self, mask: Callable[[str], str]) -> None:
        super().__init__()
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": f"{datetime.fromtimestamp(record.created, UTC):%Y-%m-%dT%H:%M:%S.%fZ}",
            "level": record.levelname.lower(),
        }
        line |= {"message": self._mask(record.getMessage()), **getattr(record, "fields", {})}
        if record.exc_info:
            line["error"] = self._mask(self.formatException(record.exc_info))
        return json.dumps(line, default=str)


def start_logging(settings: ServerSettings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines(Masker(settings.secrets)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("dbos").handlers = [handler]
    log.setLevel(logging.INFO)


def fields(**values: object) -> dict[str, object]:
    return {"fields": values}
