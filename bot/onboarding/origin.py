"""Where this copy of dagflow came from, so that a workflow file can be pinned to the same code."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import git

_HOSTED = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")


@dataclass(frozen=True)
class Origin:
    repository: str | None
    """As `owner/name`, if it is on the GitHub server in use."""
    commit: str


def installed_from(server: str) -> Origin:
    installed = distribution("dagflow-bot")
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:") and (folder := Path(url2pathname(urlsplit(url).path))).joinpath(".git").exists():
        with suppress(git.GitError):
            commit = commit or git.Git(folder).rev_parse("HEAD")
            url = git.Git(folder).remote("get-url", "origin")
    hosted = _HOSTED.fullmatch(url)
    on_github = hosted and commit and hosted[1] in ("github.com", urlsplit(server).hostname)
    return Origin(hosted[2] if hosted and on_github else None, commit or f"v{installed.version}")
