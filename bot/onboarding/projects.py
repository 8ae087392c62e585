"""Recognizes a repository's Python, Node, Go and Cargo projects, and proposes `test` and `check` for each."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bot.code.content import decode_by_bom
from bot.data import Json
from bot.git.tree import MAX_FILE_BYTES
from bot.review.runners.table import OTHER, RUNNERS, runner_for
from bot.sandbox.node_packages import Manifest
from bot.spec.commands import fault_in

_RUNNERS = {runner.name: runner for runner in RUNNERS}
_NOT_A_PROJECT = re.compile(
    r"(^|/)(\.[^/]+|node_modules|vendor|third_party|venv|(__)?fixtures?(__)?|testdata|examples?|demos?|templates?|docs?)/"
)
_IN_TESTS = re.compile(r"(^|/)(tests?|testing|e2e|benchmarks?)/")
_PLAIN_FOLDER = re.compile(r"(?!-)[\w./@+-]+")
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$")
_ONLY_FOR_PYTEST = re.compile(r"^(import pytest|from pytest|(async )?def test)", re.MULTILINE)
_PYTEST_SETTINGS = ("setup.cfg", "tox.ini", "pytest.ini", "conftest.py")
_PYTHON_PACKAGES = ("pyproject.toml", "setup.py")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "package-lock.json": "npm"}
_RUNS_A_PROGRAM = {"npm": "npx", "pnpm": "pnpm exec", "yarn": "yarn", "bun": "bun x"}


@dataclass(frozen=True)
class Project:
    folder: Path
    suffixes: Sequence[str]
    """Those of its source files."""
    test: str | None
    check: str
    install: str
    """The shell command that installs its dependencies."""
    installed_in: Path


def projects_in(root: Path, paths: Iterable[str]) -> tuple[list[Project], dict[Path, str]]:
    """Returns the projects that have tests, and what is wrong with each manifest that cannot be parsed.

    A project in a folder comes after those around it, and a larger one first.
    """
    files = _Files(root, frozenset(path for path in paths if not _NOT_A_PROJECT.search(path)))
    found = [*_python(files), *_node(files), *_go(files), *_cargo(files)]

    def size(project: Project) -> int:
        return sum(path.rpartition(".")[2] in project.suffixes for path in files.under(project.folder))

    return sorted(found, key=lambda project: (project.folder.parts, -size(project))), files.faults


@dataclass(frozen=True)
class _Files:
    root: Path
    paths: frozenset[str]
    faults: dict[Path, str] = field(default_factory=dict)

    def has(self, path: Path) -> bool:
        return path.as_posix() in self.paths

    def read(self, path: Path) -> str:
        with suppress(OSError):
            if self.has(path) and not (file := self.root / path).is_symlink():
                return decode_by_bom(file.read_bytes()) if file.stat().st_size <= MAX_FILE_BYTES else ""
        return ""

    def parsed(self, path: Path) -> Json:
        try:
            text = self.read(path)
            return (json.loads if path.suffix == ".json" else tomllib.loads)(text) if text else {}
        except (ValueError, RecursionError) as error:
            self.faults[path] = str(error)
            return {}

    def under(self, folder: Path) -> list[str]:
        prefix = f"{folder.as_posix()}/" if folder.parts else ""
        return sorted(path for path in self.paths if path.startswith(prefix))

    def folders_with(self, *names: str) -> list[Path]:
        """A folder's name goes into commands and patterns, so one with unusual characters is left out."""
        named = (path for path in self.paths if path.rpartition("/")[2] in names and not _IN_TESTS.search(path))
        return sorted({Path(path).parent for path in named if _PLAIN_FOLDER.fullmatch(path)})


def _outermost(folders: Sequence[Path]) -> list[Path]:
    return [folder for folder in folders if not any(above in folders for above in folder.parents)]


def _python(files: _Files) -> Iterator[Project]:
    for folder in _outermost(files.folders_with(*_PYTHON_PACKAGES, *_REQUIREMENTS)) or [Path()]:
        if not (tests := [Path(path) for path in files.under(folder) if _PYTHON_TEST.search(path)]):
            continue
        usual = Counter(path.parent for path in tests).most_common(1)[0][0]
        tests = [path for path in tests if path.parent == usual]
        sample = "\n".join(map(files.read, tests[:20]))
        settings = "".join(files.read(folder / name) for name in (*_PYTHON_PACKAGES, *_REQUIREMENTS, *_PYTEST_SETTINGS))
        needs_pytest = "pytest" in settings or bool(_ONLY_FOR_PYTEST.search(sample))
        test: str | None
        if not needs_pytest and files.has(folder / "manage.py"):  # Django's runner writes no report.
            test, check = None, "python manage.py test"
        elif not needs_pytest and "unittest" in sample:
            test, check = _RUNNERS["unittest"].test, _unittest_check(files, folder, tests)
        else:
            # With no installed package, only `python -m` puts the project's folder on Python's path.
            start, runner = "" if _is_a_package(files, folder) else "python -m ", _RUNNERS["pytest"]
            test, check = start + runner.test, start + runner.check
        yield Project(folder, ["py"], test, check, _python_install(files, folder, check), folder)


def _is_a_package(files: _Files, folder: Path) -> bool:
    settings = files.parsed(folder / "pyproject.toml")
    tables = (_table(settings, name) for name in ("project", "build-system", "tool.poetry"))
    return files.has(folder / "setup.py") or any(table is not None for table in tables)


def _unittest_check(files: _Files, folder: Path, tests: list[Path]) -> str:
    """By itself, unittest finds only the files `test*.py` in packages. Python 3.11 passes if it finds none."""
    where = tests[0].parent.relative_to(folder).as_posix()
    is_found = where == "." or files.has(tests[0].with_name("__init__.py"))
    options = "" if is_found or not _PLAIN_FOLDER.fullmatch(where) else f" -s {where}"
    options += " -p '*_test.py'" if 2 * sum(path.name.endswith("_test.py") for path in tests) > len(tests) else ""
    return _RUNNERS["unittest"].check + (options and f" discover{options}")


def _python_install(files: _Files, folder: Path, check: str) -> str:
    settings = files.parsed(folder / "pyproject.toml")
    if files.has(folder / "uv.lock"):
        everything = "" if "conflicts" in (_table(settings, "tool.uv") or {}) else " --all-extras --all-groups"
        return f"pipx run uv sync --frozen{everything}"
    if files.has(folder / "poetry.lock"):
        return "POETRY_VIRTUALENVS_IN_PROJECT=true pipx run poetry install"
    extras = _table(settings, "project.optional-dependencies") or {}
    extra = next((name for name in ("test", "tests", "testing", "dev") if name in extras), None)
    wanted = [f"-e '.[{extra}]'" if extra else "-e ."] if _is_a_package(files, folder) else []
    wanted += [f"-r {name}" for name in _REQUIREMENTS if files.has(folder / name)]
    wanted += ["pytest"] if "pytest" in check.split() else []
    return "python -m venv .venv" + (f" && .venv/bin/pip install {' '.join(wanted)}" if wanted else "")


def _table(settings: dict[str, Json], name: str) -> dict[str, Json] | None:
    first, _, rest = name.partition(".")
    if not isinstance(table := settings.get(first), dict):
        return None
    return _table(table, rest) if rest else table


def _node(files: _Files) -> Iterator[Project]:
    manifests = {
        folder: Manifest.parse(folder, json.dumps(files.parsed(folder / "package.json")).encode())
        for folder in files.folders_with("package.json")
    }
    found = {
        folder: project for folder, each in manifests.items() if (project := _node_project(files, each, manifests))
    }
    # A runner at a workspace's root runs its packages' tests too. A script such as `turbo test` leaves that to each.
    with_runners = [folder for folder, project in found.items() if project.test]
    kept = [folder for folder in found if not any(above in with_runners for above in folder.parents)]
    return (found[folder] for folder in kept)


def _node_project(files: _Files, manifest: Manifest, manifests: dict[Path, Manifest]) -> Project | None:
    folder, script = manifest.folder, manifest.scripts.get("test", "")
    around = [each for each in (folder, *folder.parents) if each in manifests]
    locks = ((each, name) for each in around for lock, name in _LOCKS.items() if files.has(each / lock))
    home, locked_by = next(locks, (around[-1], None))
    is_pinned = manifests[home].manager in _RUNS_A_PROGRAM
    manager = manifests[home].manager if is_pinned else locked_by or "npm"
    script = "" if "no test specified" in script else script
    runner = runner_for(script.split() or [name for name in ("vitest", "jest") if name in manifest.dependencies])
    if not script and runner is OTHER:
        return None
    direct = [line.replace("npx", _RUNS_A_PROGRAM[manager]) for line in (runner.test, runner.check)]
    if manager == "yarn" and runner.name == "Node":  # With Plug'n'Play, only Yarn can find the packages.
        direct = [f"yarn {line}" for line in direct]
    check = f"{manager} {'run test' if manager == 'bun' else 'test'}" if script else direct[1]
    # The script's options, such as the name of a config, are needed for one file too.
    has_options = script.split() not in ([], ["jest"], ["vitest"], ["vitest", "run"], ["node", "--test"])
    is_through_the_script = has_options and not fault_in(script) and manager != "bun" and runner.name != "Node"
    test = f"{check} {'-- ' if manager == 'npm' else ''}{{file}}" if is_through_the_script else direct[0]
    install = "npm ci" if locked_by == "npm" else f"{manager} install"
    if manager == "bun" or (manager == "pnpm" and not is_pinned):
        install = f"npm install --global {manager} && {install}"
    elif manager != "npm" and is_pinned:
        install = f"corepack enable && {install}"
    suffixes = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "vue", "svelte"]
    return Project(folder, suffixes, None if runner is OTHER else test, check, install, home)


def _go(files: _Files) -> Iterator[Project]:
    modules = files.folders_with("go.mod")
    for folder in modules:
        wanted = ".go" if folder in _outermost(modules) else "_test.go"
        if any(path.endswith(wanted) for path in files.under(folder)):
            yield Project(folder, ["go"], _RUNNERS["Go"].test, _RUNNERS["Go"].check, "go mod download", folder)


def _cargo(files: _Files) -> Iterator[Project]:
    for folder in _outermost(files.folders_with("Cargo.toml")):
        whole = " --workspace" if "workspace" in files.parsed(folder / "Cargo.toml") else ""
        yield Project(folder, ["rs"], _RUNNERS["Cargo"].test, _RUNNERS["Cargo"].check + whole, "cargo fetch", folder)
