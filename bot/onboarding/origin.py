"""Finds where dagflow was installed from, so that a workflow file can pin the Action to the same code."""

import json
import re
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import git

_REMOTE_URL = re.compile(r"(?:\w+://)?(?:[^@/]+@)?([\w.-]+)(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def installed_from(server: str) -> tuple[str | None, str]:
    """Returns the repository as `owner/name`, and the commit or version tag. The first is None if not on GitHub."""
    installed = distribution("dagflow-bot")
    record = json.loads(installed.read_text("direct_url.json") or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if url.startswith("file:") and (folder := Path(url2pathname(urlsplit(url).path))).joinpath(".git").exists():
        with suppress(git.GitError):
            commit = commit or git.Git(folder).rev_parse("HEAD")
            url = git.Git(folder).remote("get-url", "origin")
    remote = _REMOTE_URL.fullmatch(url)
    on_github = remote and commit and remote[1] in ("github.com", urlsplit(server).hostname)
    return remote[2] if remote and on_github else None, commit or f"v{installed.version}"
