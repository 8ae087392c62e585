"""`dagflow serve` and `dagflow worker`, from start to drain."""

import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bot.credentials import Masker
from bot.errors import UsageError
from bot.server.ledger import Ledger
from bot.server.manifest import setup_app
from bot.server.settings import ServerSettings, read_server_settings, require_an_app
from bot.server.tables import TABLES
from bot.server.telemetry import Metrics, fields, log, start_logging
from bot.server.web import web_app
from bot.server.worker import Worker
from bot.storage.database import open_store


def serve(host: str, port: int) -> None:
    settings = read_server_settings()
    require_an_app(settings, receives=True)
    with _listening(host, port) as listener, _working(settings) as (ledger, metrics, stop):
        log.info("serving", extra=fields(host=host, port=listener.getsockname()[1]))
        _run(web_app(settings, ledger, metrics), listener, stop)


def work() -> None:
    settings = read_server_settings()
    require_an_app(settings, receives=False)
    if not settings.database_url:
        raise UsageError(
            "Workers share a Postgres database: set DAGFLOW_DATABASE_URL. On one machine, 'dagflow serve' is enough."
        )
    with _working(settings) as (_, _, stop):
        log.info("working")
        stop.wait()


def set_up(host: str, port: int, public_url: str, organization: str | None) -> None:
    settings = read_server_settings()
    if settings.app_id or settings.credentials_file.exists():
        raise UsageError(
            f"There is an App already, in DAGFLOW_APP_ID or {settings.credentials_file}. Leave out --setup."
        )
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    state, done = secrets.token_hex(16), threading.Event()
    with _listening(host, port) as listener:
        print(
            f"To make the App, open http://localhost:{listener.getsockname()[1]}/setup?state={state}", file=sys.stderr
        )
        _run(setup_app(settings, public_url, organization, state, done.set), listener, done)
    print(f"The App is made, and its credentials are in {settings.credentials_file}.", file=sys.stderr)


@contextmanager
def _working(settings: ServerSettings) -> Iterator[tuple[Ledger, Metrics, threading.Event]]:
    stop, mask = threading.Event(), Masker(settings.secrets)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    start_logging(mask)
    with open_store(settings, TABLES) as store:
        ledger, metrics = Ledger(store.database), Metrics()
        with Worker(settings, ledger, metrics).running(store, mask):
            yield ledger, metrics, stop
            log.info("draining")


@contextmanager
def _listening(host: str, port: int) -> Iterator[socket.socket]:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2_048
        )
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener:
        yield listener


def _run(app: FastAPI, listener: socket.socket, stop: threading.Event) -> None:
    """On a thread, so that signals are ours to handle and the jobs drain after it."""
    config = uvicorn.Config(
        app, loop="uvloop", http="httptools", log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    while thread.is_alive() and not stop.wait(0.2):
        pass
    server.should_exit = True
    thread.join()
