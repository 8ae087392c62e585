"""Runs the worker as a child of `dagflow serve`, so that reviews cannot slow the webhook."""

import multiprocessing
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from bot.errors import UsageError
from bot.server.settings import read_server_settings
from bot.server.telemetry import Metrics, log, start_logging
from bot.storage.database import open_store


class WorkerProcess:
    """The child process. When either process ends, so does the other.

    The child sends one message when it is ready, and then its jobs' events.
    """

    def __init__(self, metrics: Metrics, stop: threading.Event) -> None:
        self._metrics, self._stop = metrics, stop
        self.has_died = False
        context = multiprocessing.get_context("spawn")
        self._events, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_run_child, args=[sender])
        self._process.start()
        sender.close()
        metrics.watch_worker(self._process.pid or 0)
        self._ready = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def wait_until_ready(self) -> bool:
        """Says whether the worker has started, or `serve` has to stop."""
        while not (self._stop.is_set() or self._ready.wait(0.05)):
            pass
        return not self._stop.is_set()

    def drain(self) -> int | None:
        """Tells the worker to stop, waits for it, and returns its exit code."""
        self._stop.set()
        self._process.terminate()
        self._process.join()
        return self._process.exitcode

    def _follow(self) -> None:
        with suppress(EOFError):
            self._events.recv()
            self._ready.set()
            while True:
                self._metrics.record(self._events.recv())
        # A signal to the whole process group can end the child just before it reaches this process.
        self.has_died = not self._stop.wait(0.2)
        self._stop.set()


def stop_on_signals() -> threading.Event:
    """Returns an event that SIGTERM and Ctrl-C set."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _run_child(parent: Connection) -> None:
    stop = stop_on_signals()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    from bot.server.worker import Worker

    settings = read_server_settings()
    start_logging(settings)
    try:
        with open_store(settings) as store:
            Worker(settings, store, report=parent.send).run(stop, on_ready=lambda: parent.send("ready"))
    except Exception as error:  # noqa: BLE001 - Python's own traceback would be neither JSON nor masked.
        log.error(f"the worker failed: {error}", exc_info=not isinstance(error, UsageError))
        sys.exit(3)


def _die_with_parent() -> None:
    """Kills this process when `serve` is killed, so that a restart can take its jobs up at once."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    signal.raise_signal(signal.SIGKILL)
