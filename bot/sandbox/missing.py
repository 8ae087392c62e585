"""Tells a command that lacks something, which no edit can supply, from one that merely fails.

A name that cannot be imported counts only if the project declares it. Otherwise it may be a slip in the code.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from bot.code.languages import is_test
from bot.credentials import is_private_file
from bot.data import without_colour
from bot.engine.runtime import Exit
from bot.git.tree import MAX_FILE_BYTES, Tree
from bot.sandbox.node_packages import Manifest

_LAST_LINES = 8
_INSTALL = "Install the project's dependencies first"
_OF_TOOLS = {
    r"^go: .*(?:toolchain not available|requires go >=|download go1\.)": "go.mod asks for a newer Go. Install it",
    r"^\S+: .*(?:module lookup disabled by GOPROXY=off|/cache/(?:download|lock).*: read-only file system)": (
        "Go's module cache lacks a module. Run 'go mod download'"
    ),
    r"^(?:error|note|As a reminder| +attempting).*(?:offline mode|--offline)": (
        "Cargo has not downloaded a crate. Run 'cargo fetch'"
    ),
    r"^error: (?:override )?toolchain '\S+' is not installed": "the project's Rust toolchain is not installed",
    r"^error: linker `(\S+)` not found": "the linker '{}' is not installed",
    r"^npm (?:error|ERR!) request to \S+/([\w.%@-]+) failed: cache mode": f"'{{}}' is not installed. {_INSTALL}",
    r'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\W+Command "([\w.-]+)" not found': f"'{{}}' is not installed. {_INSTALL}",
    r"^Usage Error: Couldn't find the node_modules state file|^Usage Error: The project in .* installed": (
        f"Yarn has installed nothing. {_INSTALL}"
    ),
    r"Network access disabled by the environment": "Corepack lacks the package manager. Run 'corepack install'",
    r"^\S*python[\d.]*: No module named ([\w.]+)$": f"the Python module '{{}}' is not installed. {_INSTALL}",
    r"(?:EROFS|Read-only file system).*/(node_modules|\.?venv)/": "it writes into a package in {}, which is read-only",
}
_NO_PROGRAM = re.compile(
    r"^(?:(?:\S*/)?(?:(?:ba|da)?sh|env|make(?:\[\d+\])?)|\S+\.sh): (?:(?:line )?\d+: )?(?:exec: )?"
    r"\W?((?:\./)?(?:\.?venv/bin/|node_modules/\.bin/)?[\w.+-]+)\W?: (?:(?:command )?not found|No such file)",
    re.MULTILINE,
)
_NO_PYTHON_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)'")
_NO_PYTHON_SUBMODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+(?:\.\w+)+)'")
_NO_FILE = re.compile(r"(?im)^.*(?:no such file|does not exist).*$")
_PYTHON_MANIFEST = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[\w./-]*\.(txt|in))$")
_NO_NODE_MODULE = re.compile(
    r"(?:Cannot find (?:module|package|dependency)|Failed to resolve (?:import|entry for package)|Failed to load url) "
    r"""['"]?(?:\S*/node_modules/)?((?:@[\w.-]+/)?\w[\w.-]*)(/[^\s'"]*)?"""
)


def what_is_missing(ended: Exit, tree: Tree, project: Path) -> str | None:
    """Says what a command lacked, if its output shows that. `project` is where the packages are installed."""
    if not ended.code:
        return None
    stdout, stderr = (without_colour(text).strip() for text in (ended.stdout, ended.stderr))
    return next(_Search(tree, project).causes(stdout, stderr), None)


def left_out_fixtures(tree: Tree) -> list[str]:
    """Lists the tests' own keys and certificates. They pass for credentials files, so no worktree has them."""
    return [path for path in tree.entries if is_test(path) and is_private_file(path)]


@dataclass(frozen=True)
class _Search:
    tree: Tree
    project: Path

    def causes(self, stdout: str, stderr: str) -> Iterator[str]:
        printed = "\n".join(line[:500] for line in f"{stdout}\n{stderr}".split("\n"))
        for pattern, cause in _OF_TOOLS.items():
            if found := re.search(pattern, printed, re.MULTILINE):
                yield cause.format(*found.groups())
        # A test may print such a line and go on. A script that lacks a program ends there.
        for text in (stderr, stdout if "ELIFECYCLE" in stdout or "ERR_PNPM" in stdout else ""):
            if ended_by := _NO_PROGRAM.search("\n".join(text.split("\n")[-_LAST_LINES:])):
                yield from self._of_program(ended_by[1], printed)
        for name in dict.fromkeys(_NO_PYTHON_MODULE.findall(printed)):
            yield from self._of_python(name)
        for name in dict.fromkeys(_NO_PYTHON_SUBMODULE.findall(printed)):
            yield from self._of_generated(name)
        yield from self._of_fixtures(printed)
        if names := dict.fromkeys(_NO_NODE_MODULE.findall(printed)):
            manifests = [Manifest.parse(Path(path).parent, text) for path, text in self._files(r"(^|/)package\.json$")]
            for name, inner in names:
                yield from self._of_node(name, inner, manifests)

    def _of_program(self, name: str, printed: str) -> Iterator[str]:
        is_the_projects = name.startswith("./") and name.count("/") == 1
        if not (is_the_projects or re.search(r"(?i)\b\d+ (?:failed|passed|failing)\b|^(?:FAILED|--- FAIL)", printed)):
            yield f"the program '{name}' is not installed, or the sandbox cannot read it"

    def _of_python(self, name: str) -> Iterator[str]:
        own = (re.search(rf"(?:^|/)(src|lib)/{name}(?:/__init__)?\.py$", path) for path in self.tree.entries)
        if folder := next((found[1] for found in own if found), None):
            yield f"the project's own '{name}' is not installed. Run 'pip install -e .', or set PYTHONPATH to {folder}"
            return
        declared = re.compile(rf"""(?im)(^|['"])(py|python-)?{name.replace("_", "[-_.]")}\s*($|['"\[(<>=~!;@])""")
        is_own = any(name in PurePosixPath(path.removesuffix(".py")).parts for path in self.tree.entries)
        texts = (text.decode(errors="replace") for _, text in self._files(_PYTHON_MANIFEST.pattern))
        if not is_own and any(map(declared.search, texts)):
            yield f"the Python module '{name}' is not installed. {_INSTALL}"

    def _of_generated(self, module: str) -> Iterator[str]:
        """Finds a module that installing the project generated or compiled."""
        lines = b"".join(text for _, text in self._files(r"^\.gitignore$")).decode("utf-8-sig", "replace").splitlines()
        with suppress(OSError, ValueError):  # The name is too long for a file, or a pattern is malformed.
            for above, suffix in product(("", "src/", "lib/"), (".py", ".*.so")):
                for file in self.project.glob(above + module.replace(".", "/") + suffix):
                    path = file.relative_to(self.project).as_posix()
                    if path not in self.tree.entries and GitIgnoreSpec.from_lines(lines).match_file(path):
                        yield f"git ignores '{path}', so a new checkout lacks it. Make the command generate it first"

    def _of_fixtures(self, printed: str) -> Iterator[str]:
        not_found = set(re.findall(r"[\w.-]+", " ".join(_NO_FILE.findall(printed))))
        for path in left_out_fixtures(self.tree) if not_found else ():
            if PurePosixPath(path).name in not_found:
                yield f"'{path}' is left out as a credentials file. Skip the tests that read it"

    def _of_node(self, name: str, inner: str, manifests: list[Manifest]) -> Iterator[str]:
        users = [each.folder for each in manifests if name in each.dependencies]
        places = (self.project / above / "node_modules" / name for each in users for above in (each, *each.parents))
        if users and not any(place.is_symlink() or place.exists() for place in places):
            yield f"the package '{name}' is not installed. {_INSTALL}"
        for own in (each for each in manifests if users and each.name == name and "build" in each.scripts):
            is_built = any(str(own.folder / file) in self.tree.entries for file in own.entries)
            if own.entries and not is_built and inner.removeprefix("/") in ("", *own.entries):
                yield f"the workspace package '{name}' is not built in a new checkout. Make the command build it first"

    def _files(self, pattern: str) -> Iterator[tuple[str, bytes]]:
        return self.tree.stream([path for path in self.tree.entries if re.search(pattern, path)], MAX_FILE_BYTES)
