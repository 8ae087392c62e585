"""Words the commands of a repository's projects as lines of the config, and as steps of the Action's workflow."""

import json
from collections.abc import Iterator, Sequence

from bot.onboarding.projects import Project

_CHECKOUT = (
    "- uses: actions/checkout@v7",
    '  with: {ref: "${{ github.event.repository.default_branch }}", persist-credentials: false}',
)


def config_lines(projects: Sequence[Project]) -> Iterator[str]:
    """The first project at the root gives `test` and `check`. Each other one gets an entry in `paths`."""
    others = projects if projects[0].folder.parts else projects[1:]
    if len(others) < len(projects):
        yield from _commands(projects[0])
    if others:
        yield "paths:"
    for project in others:
        folder = project.folder.as_posix()
        is_first_there = project is next(each for each in projects if each.folder == project.folder)
        # One pattern for all suffixes, since `doctor` warns of each pattern that matches no file.
        suffix = f"{{{','.join(project.suffixes)}}}" if project.suffixes[1:] else project.suffixes[0]
        pattern = f"{folder}/**" if is_first_there else f"{folder}/**/*.{suffix}"
        yield f"  - match: {json.dumps([pattern.removeprefix('./')])}"
        yield f"    directory: {json.dumps(folder)}"
        yield from (f"    {line}" for line in _commands(project))


def workflow_steps(projects: Sequence[Project]) -> Iterator[str]:
    """Installs the default branch's dependencies. Those of a pull request would run its code outside the sandbox."""
    yield from _CHECKOUT
    if module := next((each.folder for each in projects if "go" in each.suffixes), None):
        yield "- uses: actions/setup-go@v7"
        yield f"  with: {{go-version-file: {json.dumps((module / 'go.mod').as_posix())}}}"
    for install in dict.fromkeys(each.install for each in projects):
        folders = list(dict.fromkeys(each.installed_in.as_posix() for each in projects if each.install == install))
        if folders[1:]:
            yield f'- run: for folder in {" ".join(folders)}; do (cd "$folder" && {install}); done'
        else:
            yield f"- run: {install}"
            yield from (f"  working-directory: {json.dumps(folder)}" for folder in folders if folder != ".")


def _commands(project: Project) -> list[str]:
    return [*([f"test: {project.test}"] if project.test else []), f"check: {project.check}"]
