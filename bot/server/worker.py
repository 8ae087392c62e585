"""Runs jobs from a DBOS queue, and the chores that make it recover with no operator."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from dbos import DBOS, DBOSPortableJSONSerializer, EnqueueOptions

from bot.git.mirrors import Mirrors
from bot.runs.model_client import preload_sdk
from bot.server.intake import read_delivery
from bot.server.jobs import MOST_FAILURES, Jobs
from bot.server.ledger import Delivery, Ledger
from bot.server.settings import ServerSettings
from bot.server.telemetry import Metrics, fields, log, start_logging
from bot.storage.database import Store, forget_before

PROTOCOL = "1"
"""DBOS's own version changes with every edit, which would strand the jobs that an upgrade finds pending."""
QUEUE = "pull-requests"
JOB_SECONDS = 7 * 3_600
ONE_REPOSITORYS_SHARE = 0.8
_ACTIVE = ["ENQUEUED", "PENDING", "DELAYED"]
_DAY = 86_400
_ALREADY_SERVING = "dagflow is already serving from this folder. For several processes, set DAGFLOW_DATABASE_URL."


class Worker:
    def __init__(self, settings: ServerSettings, ledger: Ledger, metrics: Metrics) -> None:
        self._settings, self._ledger = settings, ledger
        self._jobs = Jobs(settings, ledger, metrics)
        # Under the same id, a restart takes up its own pending jobs at once. That is safe only where it is alone.
        self._id = secrets.token_hex(6) if settings.database_url else "alone"
        self._stopping = threading.Event()
        self._caught_up = datetime.now(UTC) - timedelta(days=3)

    @contextmanager
    def running(self, store: Store, mask: Callable[[str], str]) -> Iterator[None]:
        with store.exclusively(f"worker-{self._id}", _ALREADY_SERVING):
            preload_sdk()
            self._ledger.beat(self._id)
            self._launch()
            start_logging(mask)  # Again: DBOS sets up a handler of its own.
            pace = self._settings.lost_seconds / 6
            chores = {
                self._dispatch: 0.1,
                self._jobs.watch: 0.5,
                self._beat: pace,
                self._sweep: pace,
                self._catch_up: 600,
                self._tidy: 600,
            }
            for chore, seconds in chores.items():
                threading.Thread(target=self._repeat, args=[chore, seconds], daemon=True).start()
            try:
                yield
            finally:
                self._jobs.drain()
                self._stopping.set()
                DBOS.destroy(workflow_completion_timeout_sec=2)

    def _launch(self) -> None:
        settings, database = self._settings, self._ledger.database
        shared = database.url.render_as_string(hide_password=False)
        DBOS(
            config={
                "name": "dagflow",
                "system_database_url": shared if settings.database_url else f"sqlite:///{settings.home / 'queue.db'}",
                "sys_db_pool_size": 6,
                "application_version": PROTOCOL,
                "executor_id": self._id,
                "serializer": DBOSPortableJSONSerializer(),
                "max_executor_threads": settings.jobs + 16,
                "log_level": "WARNING",
            }
        )
        # One step: DBOS matches steps by the order in which they start, which a review's concurrency would scramble.
        step = DBOS.step(name="advance")(lambda pull, job: self._jobs.run(pull, job))
        DBOS.workflow(name="advance", max_recovery_attempts=10)(lambda pull, job: step(pull, job))
        DBOS.launch()
        share = max(int(settings.jobs * ONE_REPOSITORYS_SHARE), 1)
        DBOS.register_queue(
            QUEUE, worker_concurrency=settings.jobs, partition_worker_concurrency=share, polling_interval_sec=0.2
        )

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while not self._stopping.is_set():
            try:
                chore()
            except Exception as error:  # noqa: BLE001 - The database or GitHub may be down, and will be back.
                log.warning(f"{chore.__name__.lstrip('_')} failed: {str(error)[:300]}")
                self._stopping.wait(1)
            self._stopping.wait(seconds)

    def _dispatch(self) -> None:
        for job, pull, repository in (due := self._ledger.take_due()):
            options = EnqueueOptions(
                queue_name=QUEUE,
                workflow_name="advance",
                workflow_id=job,
                queue_partition_key=str(repository),
                workflow_timeout=JOB_SECONDS,
                app_version=PROTOCOL,
            )
            DBOS.enqueue_workflow_with_options(options, pull, job)
        if due:
            DBOS.wake_queue(QUEUE)

    def _beat(self) -> None:
        self._ledger.beat(self._id)

    def _sweep(self) -> None:
        """Takes over from workers that fell silent, and starts again what the queue has lost or timed out."""
        jobs = self._ledger.jobs(queued_before=time.time() - self._settings.lost_seconds / 3)
        active = DBOS.list_workflows(status=_ACTIVE, app_version=PROTOCOL, load_input=False, load_output=False)
        busy = {each.executor_id for each in active if each.status == "PENDING" and each.executor_id}
        if lost := sorted(busy - self._ledger.live_workers(self._settings.lost_seconds) - {self._id}):
            log.warning("taking over from lost workers", extra=fields(workers=lost))
            DBOS.recover_workflows(lost)
        if gone := sorted(set(jobs) - {each.workflow_id for each in active}):
            self._ledger.give_up_on(gone, MOST_FAILURES)

    def _catch_up(self) -> None:
        began = datetime.now(UTC)
        for delivery, event, payload in self._jobs.app.missed(self._ledger.knows, self._caught_up):
            if isinstance(read := read_delivery(self._settings, delivery, event, payload), Delivery):
                self._ledger.accept([read], self._settings.settle_seconds)
                log.info("picked up a missed delivery", extra=fields(delivery=delivery))
        self._caught_up = began - timedelta(minutes=5)

    def _tidy(self) -> None:
        moment = time.time() - self._settings.retention_days * _DAY
        forget_before(self._ledger.database, moment)
        self._ledger.forget_before(moment)
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        old = DBOS.list_workflows(
            end_time=yesterday,
            status=["SUCCESS", "ERROR", "CANCELLED"],
            limit=10_000,
            load_input=False,
            load_output=False,
        )
        DBOS.delete_workflows([each.workflow_id for each in old])
        Mirrors(self._settings.home).trim(self._settings.mirrors_gb * 1e9)
