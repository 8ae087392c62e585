"""Sends requests to GitHub through PyGithub, retries them a few times, and explains the errors."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import github
import requests
from github.Auth import Auth

from bot.data import Json, as_text, clip
from bot.errors import UsageError

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 120
PAGE = 100


class GitHubError(UsageError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def unless_deleted() -> Iterator[None]:
    """Ignores the error that GitHub gives for a comment that someone has deleted."""
    try:
        yield
    except GitHubError as error:
        if error.status != 404:
            raise


class Transport:
    def __init__(self, auth: Auth, api_url: str, graphql_url: str | None = None) -> None:
        # PyGithub's own retries would repeat a POST that may have gone through.
        client = github.Github(
            auth=auth,
            base_url=api_url,
            retry=None,
            timeout=30,
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self._requester = client.requester
        self._graphql_url = graphql_url or self._requester.graphql_url
        self._lock = threading.Lock()  # PyGithub is not safe across threads.

    def send(
        self, verb: str, path: str, body: Json = None, *, needs: str, landed: Callable[[], Json] | None = None
    ) -> Json:
        """Sends a request, and returns the reply's JSON.

        `needs` names the permission, for the error message. For a write that must not happen twice, `landed` checks
        before a retry whether the write took effect.
        """
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with self._lock:
                    return self._requester.requestJsonAndCheck(verb, path, input=body)[1]
            except github.GithubException as error:
                status, message, wait = error.status, _message(error), _rate_limit_wait(error)
            except (requests.RequestException, ValueError) as error:
                status, message, wait = 0, type(error).__name__, None
            if wait is None and 0 < status < 500:
                raise _refusal(status, message, f"{verb} {path.partition('?')[0]}", needs)
            if wait is None and landed and (effect := landed()):
                return effect
            if attempt == ATTEMPTS or (wait or 0) > LONGEST_WAIT_SECONDS:
                break
            time.sleep(0.25 * 2**attempt if wait is None else wait)
        raise GitHubError(
            f"GitHub is not answering {verb} {path.partition('?')[0]} ({status}: {message}). Try again later.", status
        )

    def pages(self, path: str, *, needs: str) -> Iterator[Json]:
        page = 1
        while True:
            items = self.send("GET", f"{path}?per_page={PAGE}&page={page}", needs=needs)
            yield from items
            if len(items) < PAGE:
                return
            page += 1

    def cursor_pages(self, path: str) -> Iterator[Json]:
        """Yields the items of a list that is paged by the Link header. It does not retry: its caller does."""
        following: str | None = path
        while following:
            with self._lock:
                headers, items = self._requester.requestJsonAndCheck("GET", following)
            yield from items
            link = re.search(r'<([^>]+)>; rel="next"', headers.get("link", ""))
            following = link[1] if link else None

    def graphql(self, query: str, **variables: Json) -> Json:
        reply = self.send(
            "POST", self._graphql_url, {"query": query, "variables": variables}, needs="pull-requests: read"
        )
        if reply.get("errors") or not reply.get("data"):
            raise GitHubError(f"GitHub refused a GraphQL request: {clip(str(reply.get('errors')), 200)}")
        return reply["data"]


def _message(error: github.GithubException) -> str:
    message = error.data if isinstance(error.data, dict) else {}
    return clip(": ".join(as_text(message[key]) for key in ("message", "errors") if message.get(key)), 200)


def _rate_limit_wait(error: github.GithubException) -> float | None:
    headers = error.headers or {}
    is_spam = error.status == 422 and "too quickly" in _message(error)
    if error.status not in (403, 429) and not is_spam:
        return None
    if str(headers.get("retry-after", "")).isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 1)
    return 60 if error.status != 403 or isinstance(error, github.RateLimitExceededException) else None


def _refusal(status: int, message: str, request: str, needs: str) -> GitHubError:
    if status == 401:
        return GitHubError("GitHub refused the token. Check GITHUB_TOKEN.", status)
    if status == 403:
        return GitHubError(f"The token may not {request} ({message}). It needs the permission '{needs}'.", status)
    if status == 404:
        return GitHubError(
            f"GitHub found nothing at {request}. Check the address, and that the token has '{needs}'.", status
        )
    return GitHubError(f"GitHub refused {request} ({status}: {message}).", status)
