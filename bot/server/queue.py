"""Decides when jobs run, with DBOS: a delivery leads to a timer if it has to wait, and then to a job.

A timer is a debounced workflow. A pull request has at most one, so each push moves it, and a new event replaces the
wait for a retry. DBOS's own step retries are not used, because a job would keep its slot while it waits.
"""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, Debouncer, EnqueueOptions
from dbos import error as dbos_errors
from sqlalchemy import Engine

from bot.server import leases
from bot.server.deliveries import Deliveries, Status
from bot.server.jobs import JobResult, Jobs
from bot.server.settings import ServerSettings
from bot.server.telemetry import fields, log

_VERSION = "2"
"""Change it when the workflows' arguments change. DBOS's own version would change with every edit."""
_JOBS, _TIMERS = "pull-requests", "timers"
_ABORTED = ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_JOB_TIMEOUT_SECONDS = 7 * 3_600
_REPOSITORY_SHARE = 0.8
_MAX_ATTEMPTS, _MAX_RETRY_SECONDS = 16, 900
"""With these, the attempts go on for well over the hour that GitHub's rate limit can last."""


class JobQueue:
    def __init__(self, settings: ServerSettings, database: Engine, jobs: Jobs) -> None:
        self._settings, self._database, self._jobs = settings, database, jobs
        self._deliveries = Deliveries(database)
        DBOS.workflow(name="job", max_recovery_attempts=10)(lambda pull, attempt: self._run_job(pull, attempt))
        timer = DBOS.workflow(name="timer")(lambda pull, attempt: self._enqueue_job(pull, attempt))
        self._timers = Debouncer.create(timer, queue=_TIMERS)

    def start(self, worker_id: str, periodic_tasks: dict[str, Callable[[], object]]) -> None:
        """Starts to run jobs. Each periodic task runs now and then every ten minutes, on one of the workers."""
        settings = self._settings
        shared_url = self._database.url.render_as_string(hide_password=False)
        DBOS(
            config={
                "name": "dagflow",
                "system_database_url": shared_url if settings.database_url else f"sqlite:///{settings.home}/queue.db",
                "sys_db_pool_size": 6,
                "application_version": _VERSION,
                "executor_id": worker_id,
                "serializer": DBOSPortableJSONSerializer(),
                "max_executor_threads": settings.jobs + 16,
                "log_level": "WARNING",
            }
        )
        periodic: Callable[..., Any] = DBOS.workflow(name="periodic")(lambda _time, name: periodic_tasks[name]())
        DBOS.launch()
        share = max(int(settings.jobs * _REPOSITORY_SHARE), 1)
        DBOS.register_queue(
            _JOBS, worker_concurrency=settings.jobs, partition_worker_concurrency=share, polling_interval_sec=0.2
        )
        DBOS.register_queue(_TIMERS, worker_concurrency=16, polling_interval_sec=0.2)
        for name in periodic_tasks:
            DBOS.apply_schedules(
                [{"schedule_name": name, "workflow_fn": periodic, "schedule": "*/10 * * * *", "context": name}]
            )
            DBOS.trigger_schedule(name)

    def stop(self) -> None:
        DBOS.destroy(workflow_completion_timeout_sec=2)

    def submit_new_deliveries(self) -> None:
        """Hands stored deliveries to DBOS. The webhook does not, so that its answer never waits for the queue."""
        for pull, deliveries in self._deliveries.new_by_pull().items():
            last = deliveries[-1]
            delay = last.at + self._settings.settle_seconds - time.time() if last.moves_head else 0
            self._schedule(pull, attempt=0, delay=delay)
            self._deliveries.mark_queued([delivery.id for delivery in deliveries])

    def recover(self, live_workers: Callable[[], set[str]]) -> None:
        """Takes over the jobs of lost workers, which DBOS does not notice, and restarts the jobs that DBOS has lost."""
        queued = self._deliveries.pulls_with(Status.QUEUED)
        active = DBOS.list_workflows(status=["DELAYED", "ENQUEUED", "PENDING"], load_output=False)
        for workflow in active:
            if workflow.app_version not in (_VERSION, None):  # No worker would ever run it.
                DBOS.cancel_workflow(workflow.workflow_id)
            elif workflow.input:
                queued.discard(workflow.input["args"][0])
        for pull in queued:
            self._restart(pull)
        busy = {workflow.executor_id for workflow in active if workflow.status == "PENDING" and workflow.executor_id}
        if lost := sorted(busy - live_workers()):
            log.warning("taking over from lost workers", extra=fields(workers=lost))
            DBOS.recover_workflows(lost)

    def _restart(self, pull: str) -> None:
        """Schedules a lost job again. One that timed out or kept crashing counts as a failed attempt."""
        match DBOS.list_workflows(workflow_id_prefix=f"{pull}/", app_version=_VERSION, sort_desc=True, limit=1):
            case [last] if last.status in _ABORTED and last.input:
                leases.revoke(self._database, pull)
                self._retry(pull, failed_attempt=last.input["args"][1])
            case _:
                self._schedule(pull, attempt=0, delay=0)

    def _run_job(self, pull: str, attempt: int) -> None:
        """Runs a job from its start, also after a crash: the result cache keeps finished work from being paid twice.

        A job is not divided into DBOS steps. DBOS matches steps by the order in which they start, and a review's
        concurrent tasks start in a different order each time.
        """
        if not (lease := leases.acquire(self._database, pull)):
            return
        result = self._jobs.run(lease)
        # The timer is set before the lease ends, so that a delivery that came meanwhile has the last word on it.
        if result is not JobResult.DONE and leases.is_held(self._database, lease):
            if result is JobResult.FAILED:
                self._retry(pull, failed_attempt=attempt)
            else:
                self._schedule(pull, attempt, delay=1)
        leases.release(self._database, lease, done=result is JobResult.DONE)

    def _retry(self, pull: str, failed_attempt: int) -> None:
        if failed_attempt + 1 < _MAX_ATTEMPTS:
            delay = min(self._settings.lost_seconds / 10 * 4**failed_attempt, _MAX_RETRY_SECONDS)
            self._schedule(pull, failed_attempt + 1, delay)
        else:
            self._deliveries.give_up(pull)

    def _schedule(self, pull: str, attempt: int, delay: float) -> None:
        # DBOS looks at its timers once a second, so a job that is due now goes straight into the queue if it can.
        if delay > 0 or not self._enqueue_job(pull, attempt):
            self._timers.debounce(pull, max(delay, 0), pull, attempt)

    def _enqueue_job(self, pull: str, attempt: int) -> bool:
        """Enqueues a job, unless the pull request has one that is queued or running. Says whether it did."""
        options = EnqueueOptions(
            queue_name=_JOBS,
            workflow_name="job",
            workflow_id=f"{pull}/{secrets.token_hex(6)}",
            deduplication_id=pull,
            queue_partition_key=pull.partition("/")[0],  # The repository.
            workflow_timeout=_JOB_TIMEOUT_SECONDS,
            app_version=_VERSION,
        )
        with suppress(dbos_errors.DBOSQueueDeduplicatedError):
            DBOS.enqueue_workflow_with_options(options, pull, attempt)
            DBOS.wake_queue(_JOBS)
            return True
        return False


def delete_old_workflows() -> None:
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    ended = ["SUCCESS", *_ABORTED]
    old = DBOS.list_workflows(end_time=yesterday, status=ended, limit=10_000, load_input=False, load_output=False)
    DBOS.delete_workflows([workflow.workflow_id for workflow in old])
