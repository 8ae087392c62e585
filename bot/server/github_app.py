"""Acts as the App: short tokens that reach one repository each, and the deliveries that never arrived."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

import jwt
from github.Auth import AppAuth, Auth

from bot.data import Json
from bot.github.api import Address, PullRequestApi
from bot.github.transport import GitHubError, Transport
from bot.server.ledger import Lease
from bot.server.settings import ServerSettings

_RENEW_BEFORE = timedelta(minutes=20)
"""Longer than a fetch may take, since git cannot renew a token."""
_DELIVERIES_LOOKED_AT = 10_000


class GitHubApp:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        # Given the key as text, PyGithub would parse it for each request, and that holds up every thread.
        auth = AppAuth(
            settings.app_id or "", sign_func=lambda claims: jwt.encode(claims, settings.signing_key, "RS256")
        )
        self.transport = Transport(auth, settings.github_api)
        self._login: str | None = None

    def connect(self, claim: Lease) -> tuple[PullRequestApi, Callable[[], str]]:
        settings = self._settings
        auth = _RepositoryToken(self.transport, claim)
        address = Address(settings.github_server_url, claim.repository, claim.number)
        api = PullRequestApi(Transport(auth, settings.github_api, settings.github_graphql_url), address)
        with suppress(GitHubError):  # Then it asks GitHub itself, if it has to know.
            self._login = self._login or f"{self.transport.send('GET', '/app', needs='')['slug']}[bot]"
            api.own_login = self._login
        return api, lambda: auth.token

    def missed(self, is_known: Callable[[str], bool], since: datetime) -> Iterator[tuple[str, str, Json]]:
        """The id, the event and the payload of each failed delivery, oldest first. GitHub never sends one again."""
        failed = {}
        for each in islice(self.transport.cursor_pages("/app/hook/deliveries?per_page=100"), _DELIVERIES_LOOKED_AT):
            if datetime.fromisoformat(each["delivered_at"]) < since:
                break
            if not 200 <= each["status_code"] < 300 and not is_known(each["guid"]):
                failed[each["guid"]] = each
        for guid, each in reversed(failed.items()):
            whole = self.transport.send("GET", f"/app/hook/deliveries/{each['id']}", needs="")
            yield guid, each["event"], whole["request"]["payload"]


class _RepositoryToken(Auth):
    def __init__(self, app: Transport, claim: Lease) -> None:
        self._app, self._claim = app, claim
        self._token, self._expires = "", datetime.now(UTC)
        self._lock = threading.Lock()

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        with self._lock:
            if self._expires - datetime.now(UTC) < _RENEW_BEFORE:
                path = f"/app/installations/{self._claim.installation}/access_tokens"
                made = self._app.send(
                    "POST", path, {"repository_ids": [self._claim.repository_id]}, needs="an installation"
                )
                self._token, self._expires = made["token"], datetime.fromisoformat(made["expires_at"])
            return self._token
