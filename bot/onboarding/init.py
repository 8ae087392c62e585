"""Writes the Action's two workflows and a starter config into a repository."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.code.packages import is_named_as_a_lock_file
from bot.config.areas import has_command
from bot.config.environment import Settings
from bot.config.files import read_inside
from bot.config.reading import CONFIG_PATHS, read_config
from bot.config.repository import Config
from bot.errors import UsageError
from bot.git.repository import Git
from bot.onboarding.origin import installed_from
from bot.onboarding.other_tools import IgnoredPaths, ignored_paths
from bot.onboarding.projects import Project, projects_in
from bot.onboarding.proposals import config_lines, workflow_steps
from bot.onboarding.working_tree import config_file, paths_in
from bot.spec.commands import Command

WORKFLOW_PATH = ".github/workflows/dagflow.yml"
NO_OWNER = "OWNER/dagflow"
_WORKFLOWS = {WORKFLOW_PATH: "workflow.yml", ".github/workflows/dagflow-forks.yml": "forks.yml"}
_CHECKS_PERMISSION = (
    "      checks: write # Only to replace check runs that an older dagflow left on open pull requests.\n"
)
_EXAMPLE_COMMANDS = "# test: pytest -q {file}\n# check: pytest -q\n"
_SET_BY_HAND = "To reproduce findings and check fixes, set 'test' and 'check' in the config."
_NEEDS_A_REPORT = "To reproduce findings there, give a command that writes JUnit XML to {report}."
_STARTER = Path(__file__).with_name("starter")


def initialize(git: Git, settings: Settings, action: str | None, *, force: bool) -> Iterator[str]:
    """Writes the files, and yields what was done and what is left to do. `force` replaces existing workflows."""
    root, (repository, commit) = git.root, installed_from(settings.github_server_url)
    uses = action or f"{repository or NO_OWNER}@{commit}"
    (projects, faults), others = projects_in(root, paths_in(git)), list(ignored_paths(root))
    had_check_runs = b"checks: write" in (read_inside(root, WORKFLOW_PATH) or b"")
    for path, name in _WORKFLOWS.items():
        if (root / path).exists() and not force:
            yield f"Kept {path}, which is already there. --force replaces it."
        else:
            yield _write(root, path, _workflow(name, uses, settings, had_check_runs=had_check_runs))
    config, kept = Config(), config_file(root)
    if kept:
        yield f"Kept {kept.relative_to(root)}, which is already there."
        with suppress(UsageError):  # `doctor` reports a broken config.
            config = read_config(kept, None)
    else:
        yield _write(root, CONFIG_PATHS[0], _starter_config(others, projects))
    for other in others:
        yield from _account_of(other, config if kept else None)
    has_commands = has_command(config, "test") or has_command(config, "check")
    if not has_commands:
        yield from (f"Cannot parse {file}, so its commands may be missed: {fault}" for file, fault in faults.items())
        yield from _proposal(projects, f"add to {kept.relative_to(root)}" if kept else "the config now has")
    yield "\nStill to do:"
    if projects and not has_commands:
        yield "  - Install the project's dependencies, and try those commands: dagflow doctor"
    yield from _still_to_do(read_inside(root, WORKFLOW_PATH) or b"", uses, projects)


def _write(root: Path, path: str, text: str) -> str:
    file = root / path
    try:
        if not Path(os.path.realpath(file)).is_relative_to(root.resolve()):
            raise UsageError(f"Cannot write {path}: a link leads out of the repository.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    return f"Wrote {path}."


def _proposal(projects: Sequence[Project], where: str) -> Iterator[str]:
    if not projects:
        yield f"\nFound no Python, Node, Go or Cargo tests. Reviews work without them. {_SET_BY_HAND}"
        return
    yield f"\nTo reproduce findings with tests and to check fixes, {where}:"
    yield from (f"  {line}" for line in config_lines(projects))
    for project in (project for project in projects if not project.test):
        yield f"There is no 'test' for {Command(project.check, project.folder.as_posix())}. {_NEEDS_A_REPORT}"


def _still_to_do(workflow: bytes, uses: str, projects: Sequence[Project]) -> Iterator[str]:
    if NO_OWNER.encode() in workflow:  # This comes first, since it undoes any edit to the workflows.
        yield "  - A runner must download dagflow from GitHub, but this copy is not from there. Push it, then run:"
        yield "    dagflow init --force --action OWNER/NAME@COMMIT"
    if b"statuses: write" not in workflow:
        yield f"  - In {WORKFLOW_PATH}, add 'statuses: write' to the job's permissions, and use {uses}."
    if projects and b"actions/checkout" not in workflow:
        yield "  - Tests run with no network. In both workflows, put these steps before dagflow's:"
        yield from (f"      {line}" for line in workflow_steps(projects))
    yield "  - Add your key as a secret: gh secret set ANTHROPIC_API_KEY"
    yield "  - Merge these files into the default branch."
    yield "  - To block merges, make 'dagflow' a required status check in a ruleset or branch protection rule."
    yield "  - If you take pull requests from forks, require a code owner's review of .github/workflows/."


def _starter_config(others: Sequence[IgnoredPaths], projects: Sequence[Project]) -> str:
    """Returns the starter config with the projects' commands. It ends in `ignore`, with what other tools ignore."""
    text = (_STARTER / "config.yml").read_text()
    if projects:
        text = text.replace(_EXAMPLE_COMMANDS, "".join(f"{line}\n" for line in config_lines(projects)))
    lines = (
        line for other in others if other.patterns for line in (f"  # From {other.file}", *_listed(other.patterns))
    )
    return text + "".join(f"{line}\n" for line in lines)


def _account_of(other: IgnoredPaths, kept_config: Config | None) -> Iterator[str]:
    """Says what was taken from another tool's file, or else what to add to the config that was kept."""
    has_already = kept_config.ignore if kept_config else []
    yield f"\nFound {other.file}."
    if patterns := [pattern for pattern in other.patterns if pattern not in has_already]:
        yield "  To ignore the same paths, add to 'ignore':" if kept_config else "  Taken over into 'ignore':"
        yield from (f"  {line}" for line in _listed(patterns))
    elif other.patterns or not other.notes:
        yield "  The config ignores its paths already." if other.patterns else "  It ignores no paths."
    if locks := [pattern for pattern in patterns if pattern.endswith(".lock") or is_named_as_a_lock_file(pattern)]:
        yield f"  To have changes of dependencies reviewed, leave out {', '.join(locks)}."
    yield from (f"  {note}" for note in other.notes)


def _listed(patterns: Sequence[str]) -> list[str]:
    return [f"  - {json.dumps(pattern, ensure_ascii=False)}" for pattern in patterns]


def _workflow(name: str, uses: str, settings: Settings, *, had_check_runs: bool) -> str:
    text = (_STARTER / name).read_text().replace(f"{NO_OWNER}@COMMIT", uses)
    if settings.github_server_url != "https://github.com":  # Enterprise Server may not know this key yet.
        text = text.replace("      queue: max\n", "")
    return text.replace("statuses: write\n", f"statuses: write\n{_CHECKS_PERMISSION}") if had_check_runs else text
