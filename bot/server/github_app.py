"""Calls GitHub as the App: gets short-lived tokens, and lists missed deliveries."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

import jwt
from github.Auth import AppAuth, Auth

from bot.data import Json
from bot.github.api import Address, PullRequestApi
from bot.github.reader import OwnerReader
from bot.github.transport import GitHubError, Transport
from bot.server.leases import Lease
from bot.server.settings import ServerSettings

_RENEW_BEFORE = timedelta(minutes=20)
"""Longer than a fetch may take, since git cannot renew a token."""
_MAX_DELIVERIES_LISTED = 10_000
_READ_ONLY = ({"permissions": {"contents": "read", "members": "read"}}, {"permissions": {"contents": "read"}})
"""The second is for installations that have not granted 'members', such as those on a user's account."""
_GRANT_ACCESS = "The App must be installed on each repository that it reads, and needs 'members: read' for teams."


class GitHubApp:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        # Given the key as text, PyGithub would parse it for each request, and that holds up every thread.
        key = jwt.Key.load(settings.signing_key, "RS256")
        auth = AppAuth(settings.app_id or "", sign_func=lambda claims: jwt.encode(claims, key))
        self._transport = Transport(auth, settings.github_api)
        self._login: str | None = None
        self._read_only: dict[int, _InstallationToken] = {}

    def connect(self, lease: Lease) -> tuple[PullRequestApi, Callable[[], str]]:
        """Returns the pull request's API, and a function that returns a fresh token for git."""
        api, auth = self._api(lease.installation, lease.repository_id, lease.repository, lease.number)
        with suppress(GitHubError):  # Without it, the API client looks the login up when it needs it.
            self._login = self._login or f"{self._transport.send('GET', '/app', needs='')['slug']}[bot]"
            api.own_login = self._login
        return api, lambda: auth.token

    def open_pulls(self, installation: int, repository_id: int, repository: str) -> set[int]:
        api, _ = self._api(installation, repository_id, repository, number=0)
        return {pull.number for pull in api.other_open_pulls()}

    def _api(self, installation: int, repository_id: int, repository: str, number: int) -> tuple[PullRequestApi, Auth]:
        settings = self._settings
        auth = _InstallationToken(self._transport, installation, [{"repository_ids": [repository_id]}])
        address = Address(settings.github_server_url, repository, number, settings.pages_url)
        return PullRequestApi(Transport(auth, settings.github_api, settings.github_graphql_url), address), auth

    def reader(self, lease: Lease) -> OwnerReader:
        """Returns a reader for the installation. Its token is made on first use, and jobs share it."""
        settings, installation = self._settings, lease.installation
        auth = self._read_only.setdefault(installation, _InstallationToken(self._transport, installation, _READ_ONLY))
        transport = Transport(auth, settings.github_api, settings.github_graphql_url)
        return OwnerReader(transport, lambda: auth.token, _GRANT_ACCESS, is_the_apps=True)

    def missed_deliveries(self, is_stored: Callable[[str], bool], since: datetime) -> Iterator[tuple[str, str, Json]]:
        """Yields the id, event and payload of each failed delivery, oldest first. GitHub does not retry them."""
        failed = {}
        for entry in islice(self._transport.cursor_pages("/app/hook/deliveries?per_page=100"), _MAX_DELIVERIES_LISTED):
            if datetime.fromisoformat(entry["delivered_at"]) < since:
                break
            if not 200 <= entry["status_code"] < 300 and not is_stored(entry["guid"]):
                failed[entry["guid"]] = entry
        for guid, entry in reversed(failed.items()):
            details = self._transport.send("GET", f"/app/hook/deliveries/{entry['id']}", needs="")
            yield guid, entry["event"], details["request"]["payload"]


class _InstallationToken(Auth):
    """A token that renews itself. It has the first of `scopes` that the installation grants."""

    def __init__(self, app: Transport, installation: int, scopes: Sequence[Json]) -> None:
        self._app, self._path, self._scopes = app, f"/app/installations/{installation}/access_tokens", scopes
        self._token, self._expires = "", datetime.now(UTC)
        self._lock = threading.Lock()

    @property
    def token_type(self) -> str:
        return "token"

    @property
    def token(self) -> str:
        with self._lock:
            if self._expires - datetime.now(UTC) < _RENEW_BEFORE:
                created = self._create(*self._scopes)
                self._token, self._expires = created["token"], datetime.fromisoformat(created["expires_at"])
            return self._token

    def _create(self, scope: Json, *narrower: Json) -> Json:
        try:
            return self._app.send("POST", self._path, scope, needs="an installation")
        except GitHubError as error:
            if error.status != 422 or not narrower:
                raise
        return self._create(*narrower)
