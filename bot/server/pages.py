"""Serves the run pages to those who have the token."""

import base64
import hmac
import re
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Engine, select

from bot.engine.journal import Journal
from bot.engine.state import RunState
from bot.rounds.state import ReviewState
from bot.runs.pages import list_page, run_page
from bot.storage.tables import PULLS

_RUNS_ON_A_PAGE = 50
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


def run_pages(token: str, database: Engine) -> APIRouter:
    journal = Journal(database)

    def require_token(request: Request) -> None:
        """Accepts the token as a bearer token, or as the password that a browser asks for."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        offered = given.encode()
        if scheme.lower() == "basic":
            with suppress(ValueError):
                offered = base64.b64decode(given).partition(b":")[2]
        if not hmac.compare_digest(offered, token.encode()):
            raise HTTPException(401, headers={"WWW-Authenticate": 'Basic realm="dagflow"'})

    pages = APIRouter(dependencies=[Depends(require_token)])

    @pages.get("/runs")
    def runs() -> Response:
        recent = filter(None, map(journal.load, journal.recent(_RUNS_ON_A_PAGE)))
        return HTMLResponse(list_page(recent, partial(_pull_request_of, database)), headers=_PAGE_HEADERS)

    @pages.get("/runs/{name}")
    def run(name: str) -> Response:
        if not (re.fullmatch(r"[\w-]+", name) and (state := journal.load(name))):
            raise HTTPException(404)
        return HTMLResponse(run_page(state, _pull_request_of(database, state)), headers=_PAGE_HEADERS)

    return pages


def _pull_request_of(database: Engine, run: RunState) -> ReviewState | None:
    """Returns the state of a run's pull request, so that a page shows what people have decided since the run."""
    repository, _, number = run.context.get("title", "").partition("#")
    if not number.isdigit():
        return None
    query = select(PULLS.c.state).where(PULLS.c.repository == repository, PULLS.c.number == int(number))
    with database.begin() as connection:
        state = connection.scalar(query.order_by(PULLS.c.touched.desc()))
    return ReviewState.model_validate(state) if state else None
