"""One job: advance one pull request, with all of its deliveries that are waiting."""

import threading
import time
from dataclasses import dataclass
from typing import Literal

from bot.pull_request.merge_queue import report_on_merge_queue
from bot.pull_request.options import AppContext, ProcessOptions
from bot.pull_request.process import Ending, process_pull_request
from bot.server.github_app import GitHubApp
from bot.server.ledger import Lease, LeaseLost, Ledger
from bot.server.settings import ServerSettings
from bot.server.spending import DailyCap
from bot.server.state_store import DatabaseStateStore
from bot.server.telemetry import Metrics, fields, log
from bot.storage.database import DatabaseCache

MOST_FAILURES = 16
_LONGEST_WAIT_SECONDS = 900
"""So the tries span well over the hour that GitHub's rate limit can last."""


@dataclass
class _Flags:
    due_seen: float | None = None
    look: bool = False
    stop: bool = False

    def poll(self) -> Literal["look", "stop"] | None:
        look, self.look = self.look, False
        return "stop" if self.stop else "look" if look else None


class Jobs:
    def __init__(self, settings: ServerSettings, ledger: Ledger, metrics: Metrics) -> None:
        self._settings, self._ledger, self._metrics = settings, ledger, metrics
        self.app = GitHubApp(settings)
        self._running: dict[str, _Flags] = {}
        self._draining = threading.Event()

    def run(self, pull: str, job: str) -> str:
        if not (claim := self._ledger.claim(pull, job)):
            return "obsolete"
        flags = self._running[claim.lease] = _Flags()
        began = time.monotonic()
        try:
            with self._metrics.running.track_inprogress():
                outcome = self._attempt(claim, flags)
        finally:
            del self._running[claim.lease]
        seconds = time.monotonic() - began
        self._metrics.jobs.labels(outcome).inc()
        self._metrics.seconds.observe(seconds)
        where = {"repository": claim.repository, "number": claim.number, "deliveries": list(claim.triggers)[:20]}
        log.info("job ended", extra=fields(**where, outcome=outcome, seconds=round(seconds, 2)))
        return outcome

    def watch(self) -> None:
        """Tells running jobs when something has come for their pull request, or when they have been replaced."""
        running = list(self._running.items())
        leases = self._ledger.running() if running else {}
        for lease, flags in running:
            flags.stop |= lease not in leases
            if leases.get(lease) != flags.due_seen:
                flags.due_seen, flags.look = leases.get(lease), True

    def drain(self) -> None:
        """Lets jobs finish for a while, and then has the rest save their work for whoever comes next."""
        self._draining.set()
        for seconds in (self._settings.drain_seconds, 10):
            deadline = time.monotonic() + seconds
            while self._running and time.monotonic() < deadline:
                time.sleep(0.05)
            for flags in list(self._running.values()):
                flags.stop = True

    def _attempt(self, claim: Lease, flags: _Flags) -> str:
        try:
            if self._draining.is_set():
                raise KeyboardInterrupt
            outcome = self._advance(claim, flags)
        except (KeyboardInterrupt, LeaseLost):
            self._ledger.put_back(claim, after=1)
            return "handed over"
        except Exception:  # noqa: BLE001 - One pull request must not stop the others.
            log.exception("job failed", extra=fields(repository=claim.repository, number=claim.number))
            wait = min(self._settings.lost_seconds / 10 * 4**claim.failures, _LONGEST_WAIT_SECONDS)
            self._ledger.put_back(claim, after=wait if claim.failures + 1 < MOST_FAILURES else None, failed=True)
            return "failed"
        self._ledger.finish(claim)
        return outcome

    def _advance(self, claim: Lease, flags: _Flags) -> str:
        settings, database = self._settings, self._ledger.database
        api, token = self.app.connect(claim)
        app = AppContext(
            DatabaseStateStore(database, claim), database, DailyCap(database, settings.daily_usd), flags.poll
        )
        triggers = list(claim.triggers.values())
        options = ProcessOptions(
            triggers=[t for t in triggers if not t.queue_head],
            memory=DatabaseCache(database, claim.pull),
            app=app,
        )
        processed = process_pull_request(settings, api, token, options)
        if processed.ending is not Ending.FINISHED:
            raise KeyboardInterrupt  # It goes round again even if the push's own delivery is lost.
        if error := processed.retryable_error:
            raise error
        for head in filter(None, (trigger.queue_head for trigger in triggers)):
            report_on_merge_queue(settings, api, options, head)
        return processed.outcome
