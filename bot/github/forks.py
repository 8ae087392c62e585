"""Finds the pull requests that a workflow run without secrets was about. The run only says where to look."""

from bot.github.api import LISTED_PULL
from bot.github.events import UnprivilegedRun
from bot.github.models import ListedPull
from bot.github.transport import Transport

# The run has just been caused by a change to its pull request, so that one is among the most recently updated.
_FROM_BRANCH = f"""
query($owner: String!, $name: String!, $branch: String!) {{
  repository(owner: $owner, name: $name) {{
    databaseId
    pullRequests(headRefName: $branch, first: 100, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
      nodes {{ {LISTED_PULL} closed headRepository {{ databaseId }} }}
    }}
  }}
}}"""


def pull_requests_of(transport: Transport, repository: str, run: UnprivilegedRun) -> list[int]:
    owner, name = repository.split("/")
    found = transport.graphql(_FROM_BRANCH, owner=owner, name=name, branch=run.branch)["repository"]
    here, numbers = found["databaseId"], []
    for node in filter(None, found["pullRequests"]["nodes"]):
        pull, source = ListedPull.model_validate(node), (node["headRepository"] or {}).get("databaseId")
        if source == here and not run.by_dependabot:
            continue  # The first workflow had the secrets, and has dealt with it.
        # An open one counts even if its head has moved on: the later push may have started no run.
        is_its_branch = source is not None and source == run.repository and not node["closed"]
        # A deleted fork has no id, and a run for a comment may name this repository in place of the fork.
        is_its_commit = pull.head == run.sha and (source is None or run.repository in (source, here, None))
        if is_its_branch or is_its_commit:
            numbers.append(pull.number)
    return sorted(numbers)
