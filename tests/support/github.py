"""A stateful stand-in for GitHub Enterprise Server on loopback: pull requests, and git.

It pages its lists, and refuses what GitHub refuses: missing permissions, long bodies and lines outside the diff.
"""

import base64
import itertools
import json
import os
import re
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.commits import Commits
from tests.support.loopback import Loopback, body_of
from tests.support.repos import Repo

TOKEN = "dummy-github-token"
CONFIG_TOKEN = "dummy-config-token"
BOT = "github-actions[bot]"
NAME, NUMBER = "acme/shop", 7
_IDS = itertools.count(5_000_000_000)
_COUNTED = ("comments", "review_comments")


class Refused(Exception):
    def __init__(self, status, message="Refused", headers=None):
        self.status, self.message, self.headers = status, message, headers or {}


@dataclass
class Request:
    verb: str
    path: str
    query: dict
    body: object
    status: int = 0
    answer: object = None
    headers: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.verb} {self.path}"


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def addressee(pulls, request):
    """Picks the pull request that a request names, or else the first."""
    body = request.body or {}
    named = {
        body.get("external_id"),
        *map(str, body.get("variables", {}).values()),
        *re.findall(r"/(\d+)\b", request.path + body.get("details_url", "").removeprefix(pulls[0].url)),
    }
    for pull in pulls:
        comments = [*pull.comments, *pull.review_comments]
        if named & {str(pull.number), *(str(c[field]) for c in comments for field in ("id", "node_id"))}:
            return pull
    return pulls[0]


class Server(Loopback):
    """Serves one repository's pull requests to whoever has one of its tokens."""

    def __init__(self, folder):
        super().__init__(_Handler)
        self.folder, self.pulls, self.requests = folder, [], []
        self.commits = defaultdict(Commits)
        """By the name of their repository."""
        self.readers = {CONFIG_TOKEN: {"contents": "read", "members": "read"}}
        """The read-only tokens for all of the owner's repositories, each with its permissions."""
        self.teams = {}
        """By `organization/slug`: the state of each person's membership, `active` or `pending`."""
        self.others = {}
        """Repositories with no pull request, as the API describes them, by name. A `Refused` is raised instead."""
        self.fetches = []
        """The name of the repository, for each git fetch."""
        self.delay = 0
        """The seconds that each request waits, also those of git."""

    def answer(self, request, token):
        if not any(token in pull.tokens for pull in self.pulls):
            raise Refused(401, "Bad credentials")
        return addressee(self.pulls, request).answer(request)

    def other(self, name, token):
        """Describes a repository with no pull request. A private one is hidden from all but the owner's readers."""
        found = self.others.get(name)
        if isinstance(found, Refused):
            raise found
        if not found or (found["private"] and token not in self.readers):
            raise Refused(404, "Not Found")
        return found

    def answer_about_a_team(self, request, token):
        _, _, organization, _, slug, *rest = request.path.split("/")
        if "members" not in self.readers.get(token, {}):
            raise Refused(403, "Resource not accessible by integration")
        members = self.teams.get(f"{organization}/{slug}")
        if members is None or (rest and rest[1] not in members):
            raise Refused(404, "Not Found")
        return {"state": members[rest[1]]} if rest else {"slug": slug}

    def is_other(self, name):
        return all(pull.name != name for pull in self.pulls)

    def may_fetch(self, path, token):
        return any(token in pull.tokens and "contents" in pull.scopes for pull in self.pulls)

    def may_push(self, token):
        return any(token in pull.tokens and pull.scopes.get("contents") == "write" for pull in self.pulls)


class GitHub:
    """One pull request, as people and the API see it."""

    def __init__(self, repo, server, name=NAME, number=NUMBER, repository_id=1):
        self.server, self.url, self.requests, self.repo = server, server.url, server.requests, repo
        self.name, self.number, self.repository_id = name, number, repository_id
        repo.git("init", "--quiet", "--bare", "--template=", server.folder / f"{name}.git")
        self.bare = Repo(server.folder / f"{name}.git")
        self.login, self.tokens = BOT, {TOKEN}
        self.scopes = {"contents": "read", "pull-requests": "write", "statuses": "write"}
        self.permissions = {"author": "write", "maintainer": "admin", "reader": "read"}
        here = {"id": repository_id, "default_branch": "main"}
        self.pull = {
            "number": number,
            "title": "Simplify mean",
            "body": None,
            "user": user("author"),
            "state": "open",
            "draft": False,
            "merged": False,
            "head": {"ref": "feature", "sha": "", "repo": dict(here)},
            "base": {"ref": "main", "sha": repo.git("rev-parse", "main"), "repo": dict(here)},
        }
        self.comments, self.review_comments, self.reviews, self.checks = [], [], [], []
        self.commits, self.queue_position = server.commits[name], None
        self.reactions, self.resolved, self.edited = set(), set(), set()
        self.editors = {}
        """Who last edited a comment, by its node id, if not its author."""
        self.before = self.after = lambda request: None
        """Hooks around each API request. They may raise `Refused`; `after` runs once the request has taken effect."""
        self.pushed = lambda: None
        """Runs once a push over HTTP has taken effect, and before it is answered."""
        self.opened = []
        self._ticks = itertools.count()
        self.push()
        server.pulls.append(self)

    # What people do

    def push(self, files=None):
        """Commits the files, if any."""
        if files:
            self.repo.commit(files)
        refs = [f"HEAD:refs/pull/{self.number}/head", f"HEAD:{self.branch}"]
        self.repo.git("push", "--quiet", "--force", self.bare.root, "main", *refs)
        self.pull["head"]["sha"] = self.repo.git("rev-parse", "HEAD")
        return self.head

    def follow_branch(self):
        """After a push over HTTP."""
        self.pull["head"]["sha"] = self.bare.git("rev-parse", self.branch)
        self.bare.git("update-ref", f"refs/pull/{self.number}/head", self.head)
        self.pushed()

    def label(self, *names):
        self.pull["labels"] = [{"name": name} for name in names]

    def say(self, body, by="maintainer", under=None):
        return self._add_comment(body, by, **self._in_thread(under["id"]) if under else {})

    def edit(self, comment, body):
        if len(body) > 65_536:
            raise Refused(422, "Body is too long")
        self.edited.add(comment["node_id"])
        comment.update(body=body, updated_at=self.now())
        return comment

    def now(self):
        return f"{datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks)):%Y-%m-%dT%H:%M:%SZ}"

    # What people see

    @property
    def head(self):
        return self.pull["head"]["sha"]

    @property
    def branch(self):
        """A fork's is in another repository."""
        own = self.pull["head"]["repo"] == self.pull["base"]["repo"]
        return f"refs/heads/{self.pull['head']['ref']}" if own else f"refs/forks/{self.number}"

    @property
    def summaries(self):
        return [
            c for c in self.comments if c["body"].startswith("<!-- dagflow:summary") and c["user"] == user(self.login)
        ]

    @property
    def summary(self):
        (only,) = self.summaries
        return re.split("<!-- dagflow:(?:record|state) ", only["body"])[0]

    @property
    def inline(self):
        return [comment for comment in self.review_comments if "in_reply_to_id" not in comment]

    @property
    def replies(self):
        return [
            c["body"] for c in (*self.comments, *self.review_comments) if c["body"].startswith("<!-- dagflow:reply")
        ]

    @property
    def conclusion(self):
        """What a required check named dagflow shows on the head, whether it is a status or a check run."""
        return self.commits.required_check(self.head)

    @property
    def statuses(self):
        """The head's, oldest first."""
        return self.commits.statuses[self.head]

    @property
    def gates(self):
        return {name.partition("-")[0]: name for name in re.findall(r"/dagflow approve (\S+)", self.summary)}

    @property
    def writes(self):
        return [str(request) for request in self.requests if request.verb != "GET" and request.path != "/graphql"]

    # The API

    def answer(self, request):
        self.before(request)
        answer = json.loads(json.dumps(self._handle(request)))
        self.after(request)
        return answer

    def _handle(self, request):
        for pattern, scope, handle in self._routes():
            if found := re.fullmatch(pattern, str(request).replace(f"/repos/{self.name}", "", 1)):
                if scope and self.scopes.get(scope) != "write":
                    raise Refused(403, "Resource not accessible by integration")
                return handle(request, *found.groups())
        raise Refused(404, "Not Found")

    def _routes(self):
        pull, write = f"/pulls/{self.number}", "pull-requests"
        return [
            ("GET /user", None, self._whoami),
            ("GET ", None, lambda _: {"id": self.repository_id, "permissions": {"push": True}}),
            (
                "GET /pulls",
                None,
                lambda r: [{"number": p["number"]} for p in self.opened if r.query.get("head") == f"acme:{p['head']}"],
            ),
            ("POST /pulls", write, self._open),
            (f"GET {pull}", None, lambda _: self.pull | {key: len(getattr(self, key)) for key in _COUNTED}),
            (f"GET /issues/{self.number}/comments", None, lambda request: self._page(request, self.comments)),
            (f"GET {pull}/comments", None, lambda request: self._page(request, self.review_comments)),
            (r"GET /issues/(\d+)", None, lambda _, number: {"title": f"Issue {number}", "body": "What was wanted."}),
            ("GET /collaborators/(.+)/permission", None, self._permission),
            (
                f"POST /issues/{self.number}/comments",
                write,
                lambda request: self._add_comment(request.body["body"], self.login),
            ),
            (rf"POST {pull}/comments/(\d+)/replies", write, self._reply),
            (
                r"PATCH /(issues|pulls)/comments/(\d+)",
                write,
                lambda r, *at: self.edit(self._comment(*at), r.body["body"]),
            ),
            (r"POST /(issues|pulls)/comments/(\d+)/reactions", write, self._react),
            (f"POST {pull}/reviews", write, self._review),
            ("POST /check-runs", "checks", self._check),
            (r"POST /statuses/(\w+)", "statuses", self._status),
            (r"GET /commits/(\w+)/statuses", None, self._statuses),
            ("POST /graphql", None, self._graphql),
        ]

    def _open(self, request):
        branches = self.bare.git("branch", "--format=%(refname:short)").split()
        if request.body["head"] not in branches or request.body["head"] in (pull["head"] for pull in self.opened):
            raise Refused(422, "Validation Failed")
        self.opened.append({**request.body, "number": 100 + len(self.opened)})
        return {"number": self.opened[-1]["number"]}

    def _whoami(self, _):
        if self.login.endswith("[bot]"):
            raise Refused(403, "Resource not accessible by integration")
        return user(self.login)

    def _page(self, request, items):
        def reactions(comment):
            return {name: int((comment["id"], name) in self.reactions) for name in ("eyes", "+1", "-1")}

        return _page_of(request, [comment | {"reactions": reactions(comment)} for comment in items])

    def _permission(self, _, login):
        if login not in self.permissions:
            raise Refused(404, "Not Found")
        role = self.permissions[login]
        return {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role}

    def _add_comment(self, body, by, **place):
        if not body.strip() or len(body) > 65_536:
            raise Refused(422, "Body is empty or too long")
        number, now = next(_IDS), self.now()
        comment = {
            "id": number,
            "node_id": f"C_{number}",
            "body": body,
            "user": user(by),
            "created_at": now,
            "updated_at": now,
        }
        comment |= {"html_url": f"{self.url}/{self.name}/pull/{self.number}#comment-{number}", **place}
        (self.review_comments if place else self.comments).append(comment)
        return comment

    def _comment(self, kind, number):
        for comment in self.comments if kind == "issues" else self.review_comments:
            if comment["id"] == int(number):
                return comment
        raise Refused(404, "Not Found")

    def _in_thread(self, number):
        first = self._comment("pulls", number)
        if "in_reply_to_id" in first:
            raise Refused(422, "Replies to replies are not supported")
        return {"path": first["path"], "line": first["line"], "in_reply_to_id": first["id"]}

    def _reply(self, request, number):
        return self._add_comment(request.body["body"], self.login, **self._in_thread(number))

    def _react(self, request, *at):
        self.reactions.add((self._comment(*at)["id"], request.body["content"]))
        return {"content": request.body["content"]}

    def _review(self, request):
        review = request.body
        if review.get("event") != "COMMENT" or not review.get("body"):
            raise Refused(422, "It would be pending, or lacks a body")
        if not all(
            self._is_in_diff(comment, review["commit_id"]) and len(comment["body"]) <= 65_536
            for comment in review["comments"]
        ):
            raise Refused(422, "Line could not be resolved")
        for comment in review["comments"]:
            place = {key: comment[key] for key in ("path", "line", "side", "start_line") if key in comment}
            self._add_comment(comment["body"], self.login, **place)
        self.reviews.append(review)
        return {"id": next(_IDS)}

    def _is_in_diff(self, comment, sha):
        diff = self.bare.git("-c", "core.quotePath=false", "diff", f"{self.pull['base']['ref']}...{sha}")
        header = (
            rf"^(?:\+\+\+ b/{re.escape(comment['path'])}|--- a/{re.escape(comment['path'])}\t?\n\+\+\+ /dev/null)\t?$"
        )
        own = next((part for part in diff.split("\ndiff --git ") if re.search(header, part, re.MULTILINE)), "")
        first, last = comment.get("start_line", comment["line"] - 1), comment["line"]
        for old, new in re.findall(r"^@@ -(\S+) \+(\S+) @@", own, re.MULTILINE):
            start, length, *_ = [*map(int, (new if comment["side"] == "RIGHT" else old).split(",")), 1]
            if first < last and start <= comment.get("start_line", last) and last < start + length:
                return True
        return False

    def _check(self, request):
        if len(request.body.get("output", {}).get("summary", "").encode()) > 65_535:
            raise Refused(422, "Summary is too long")
        if not self.login.endswith("[bot]"):
            raise Refused(403, "You must authenticate via a GitHub App.")
        self.checks.append(request.body)
        self.commits.add_check_run(request.body, by_actions=self.login == BOT)
        return {"id": next(_IDS)}

    def _status(self, request, sha):
        description = request.body.get("description") or ""
        if len(description) > 140 or any(len(char.encode()) == 4 for char in description):
            raise Refused(422, "Description is too long, or has 4-byte Unicode")
        self.commits.statuses[sha].append(request.body)
        return request.body

    def _statuses(self, request, sha):
        if "statuses" not in self.scopes:
            raise Refused(403, "Resource not accessible by integration")
        return _page_of(request, self.commits.statuses[sha][::-1])

    def _as_node(self):
        pull, source = self.pull, self.pull["head"]["repo"]
        return {
            "number": self.number,
            "headRefOid": self.head,
            "baseRefName": pull["base"]["ref"],
            "isDraft": pull["draft"],
            "closed": pull["state"] != "open",
            "headRepository": source and {"databaseId": source["id"]},
        }

    def _list_pulls(self, query, variables):
        pulls = [pull for pull in self.server.pulls if pull.name == self.name]
        if "mergeQueue" in query:
            queued = [p for p in pulls if p.queue_position and p.pull["base"]["ref"] == variables["branch"]]
            entries = [{"position": p.queue_position, "pullRequest": p._as_node()} for p in queued]
            return {"mergeQueue": {"entries": _connection(entries, variables)}}
        if "headRefName:" in query:
            pulls = [pull for pull in reversed(pulls) if pull.pull["head"]["ref"] == variables["branch"]]
        nodes = [pull._as_node() for pull in pulls if pull.pull["state"] == "open" or "states: OPEN" not in query]
        return {"databaseId": self.repository_id, "pullRequests": _connection(nodes, variables)}

    def _blob(self, expression):
        shown = subprocess.run(["git", "-C", self.bare.root, "cat-file", "blob", expression], capture_output=True)
        text = None if b"\0" in shown.stdout else shown.stdout.decode(errors="replace")
        return None if shown.returncode else {"text": text, "isTruncated": False}

    def _last_edit(self, node, *, with_editor):
        if node not in self.edited:
            return {"lastEditedAt": None} | ({"editor": None} if with_editor else {})
        author = next((c["user"] for c in (*self.comments, *self.review_comments) if c["node_id"] == node), None)
        who = user(self.editors[node]) if node in self.editors else author
        editor = who and {"__typename": who["type"], "login": who["login"].removesuffix("[bot]")}
        return {"lastEditedAt": self.now()} | ({"editor": editor} if with_editor else {})

    def _graphql(self, request):
        query, variables = request.body["query"], request.body["variables"]
        may_resolve = self.scopes["contents"] == "write"
        if "viewer {" in query:
            return {"data": {"viewer": {"login": self.login}}}
        if "object(expression:" in query:
            blobs = {alias: self._blob(variables[alias]) for alias in ("yml", "yaml")}
            return {
                "data": {"repository": blobs | {"pullRequests": self._list_pulls(query, variables)["pullRequests"]}}
            }
        if "lastEditedAt" in query:
            return {"data": {"node": self._last_edit(variables["id"], with_editor="editor" in query)}}
        if "pullRequests(" in query or "mergeQueue" in query:
            return {"data": {"repository": self._list_pulls(query, variables)}}
        if "reviewThreads" in query:
            can = {"viewerCanResolve": may_resolve, "viewerCanUnresolve": may_resolve}
            nodes = [
                {
                    "id": f"T_{c['id']}",
                    "isResolved": f"T_{c['id']}" in self.resolved,
                    **can,
                    "comments": {"nodes": [{"id": c["node_id"]}]},
                }
                for c in self.inline
            ]
            return {"data": {"repository": {"pullRequest": {"reviewThreads": _connection(nodes, variables)}}}}
        if not may_resolve:
            return {
                "data": None,
                "errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}],
            }
        (self.resolved.discard if "unresolve" in query else self.resolved.add)(variables["id"])
        return {"data": {"thread": {"id": variables["id"]}}}


def _page_of(request, items):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    return items[(page - 1) * size : page * size]


def _connection(nodes, variables):
    start = int(variables.get("after") or 0)
    page = {"hasNextPage": len(nodes) > start + 100, "endCursor": str(start + 100)}
    return {"pageInfo": page, "nodes": nodes[start : start + 100]}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _serve(self):
        address = urlsplit(self.path)
        content = body_of(self)
        time.sleep(self.server.delay)
        if re.match(r"/[\w-]+/[\w.-]+\.git/", address.path):
            return self._git(address, content)
        if not address.path.startswith(("/api/v3/", "/api/graphql")):
            self.server.faults.append(f"a request for {address.path}")
        path = unquote(address.path).removeprefix("/api").removeprefix("/v3")
        request = Request(self.command, path, dict(parse_qsl(address.query)), json.loads(content) if content else None)
        self.server.requests.append(request)
        try:
            token = self.headers.get("authorization", "").partition(" ")[2]
            other = re.fullmatch(r"GET /repos/([^/]+/[^/]+)", str(request))
            is_other = other and self.server.is_other(other[1])
            answer = self.server.answer_about_a_team if path.startswith("/orgs/") else self.server.answer
            request.answer = self.server.other(other[1], token) if is_other else answer(request, token)
            request.status = 201 if request.verb == "POST" and not path.endswith(("/reviews", "/graphql")) else 200
        except Refused as no:
            request.status, request.answer, request.headers = no.status, {"message": no.message}, no.headers
        headers = {"content-type": "application/json", **request.headers}
        return self._send(request.status, headers, json.dumps(request.answer).encode())

    do_GET = do_POST = do_PATCH = _serve

    def _git(self, address, content):
        given = base64.b64decode(self.headers.get("authorization", "").removeprefix("Basic ")).decode()
        token, is_a_push = given.removeprefix("x-access-token:"), "git-receive-pack" in self.path
        name = address.path[1:].partition(".git/")[0]
        if self.server.is_other(name):
            try:
                self.server.other(name, token)
            except Refused as no:
                asks = no.status == 404 and not token
                return self._send(
                    *((401, {"www-authenticate": 'Basic realm="GitHub"'}) if asks else (no.status, {})), b""
                )
        elif not self.server.may_fetch(address.path, token) or (is_a_push and not self.server.may_push(token)):
            return self._send(403, {}, b"")
        if self.command == "GET" and not is_a_push:
            self.server.fetches.append(name)
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "REMOTE_USER": "token",
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": self.headers.get("content-type", ""),
            "GIT_PROTOCOL": self.headers.get("git-protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("content-encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=content, env=environment, capture_output=True).stdout
        for pull in self.server.pulls if is_a_push and self.command == "POST" else ():
            pull.follow_branch()
        head, _, body = output.partition(b"\r\n\r\n")
        return self._send(200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body)

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
