"""Reads a stretch of history: its commits, what each did to the product's code, and which one wrote a line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from bot.code.languages import is_code, is_test
from bot.code.outline import MAX_PARSED_CHARS
from bot.evaluation.tokens import Code, TokenDiff
from bot.git.change import ChangedFile, changed_files
from bot.git.repository import Git, path_name
from bot.git.tree import TreeEntry

_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(docs?|examples?|demos?|samples?|benchmarks?|vendor|mocks?|\.\w+)/|(^|/)(setup\.py$|mock_)|_mock\.|\.pyi$|\.d\.ts$"
)
_BLAME_RECORD = re.compile(rb"^([0-9a-f]{40,64}) (\d+) (\d+)(?: \d+)?\n(?:[^\t].*\n)*?filename (.*)\n\t", re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    sha: str
    parent: str
    time: int
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Origin(NamedTuple):
    """The commit that wrote a line, and where the line was in that commit."""

    commit: Commit
    path: str
    line: int


class History:
    """The newest `most` commits that are not merges."""

    def __init__(self, git: Git, start: str, most: int) -> None:
        self._git = git
        options = ("--no-merges", "--min-parents=1", f"--max-count={most}", "--encoding=UTF-8", "--no-commit-header")
        records = git.text("rev-list", *options, "--format=%H %P %ct %B%x00", start).split("\0")
        fields = ([*record.strip().split(" ", 3), ""][:4] for record in records if record.strip())
        self.commits = [Commit(sha, parent, int(time), message) for sha, parent, time, message in fields]
        """Newest first."""
        self._by_sha = {commit.sha: commit for commit in self.commits}
        self._since = min((commit.time for commit in self.commits), default=0) - 1
        listed = git.maybe("cat-file", "blob", f"{start}:.git-blame-ignore-revs") or ""
        self.ignored = self._by_sha.keys() & re.findall(r"^\s*([0-9a-f]{40,64})", listed, re.MULTILINE)
        """The commits that the repository tells blame to ignore."""
        self.files = lru_cache(None)(self._files)
        self.diff = lru_cache(256)(self._diff)

    def _files(self, commit: Commit) -> list[ChangedFile]:
        return changed_files(self._git, commit.parent, commit.sha, "-M")

    def source_files(self, commit: Commit) -> list[ChangedFile]:
        """Returns a commit's files that hold the product's code: no tests, examples or docs."""
        return [
            file
            for file in self.files(commit)
            if is_code(file.path)
            and not (is_test(file.path) or _NOT_THE_PRODUCT.search(file.path))
            and all(side.is_file for side in file.sides)
        ]

    def _diff(self, file: ChangedFile) -> TokenDiff:
        texts = [self._text(entry) for entry in (file.old, file.new)]
        is_too_big = max(map(len, texts)) > MAX_PARSED_CHARS
        return TokenDiff(*(Code(file.path, "" if is_too_big else text) for text in texts))

    def _text(self, entry: TreeEntry | None) -> str:
        return self._git.blob(entry.sha).decode(errors="replace") if entry else ""

    def diff_of(self, commit: Commit, path: str) -> tuple[ChangedFile, TokenDiff] | None:
        return next(((file, self.diff(file)) for file in self.source_files(commit) if file.path == path), None)

    def origins(self, before: Commit, path: str, lines: Iterable[int]) -> dict[int, Origin]:
        """Returns the origins of lines as they were just before a commit. Lines older than this history have none.

        Where a commit left a line's tokens the same, the search goes on before that commit.
        """
        written_in: dict[tuple[Commit, str], dict[int, int]] = defaultdict(dict)
        for line, origin in self._blame(before.parent, path, lines):
            written_in[origin.commit, origin.path][line] = origin.line
        found: dict[int, Origin] = {}
        for (commit, name), places in written_in.items():
            earlier = {}
            if changed := self.diff_of(commit, name):
                file, diff = changed
                earlier = {line: old for line, place in places.items() if (old := diff.old_line(place))}
                if earlier and file.old:
                    deeper = self.origins(commit, file.old.path, earlier.values())
                    found |= {line: deeper[old] for line, old in earlier.items() if old in deeper}
            found |= {line: Origin(commit, name, place) for line, place in places.items() if line not in earlier}
        return found

    def _blame(self, sha: str, path: str, lines: Iterable[int]) -> Iterator[tuple[int, Origin]]:
        wanted = set(lines)
        # Git sees a move only in a block of some size, so it is asked about the lines around each one too.
        blocks = sorted({line // 8 for line in wanted})
        if not (ranges := [f"-L{max(8 * block - 2, 1)},{8 * block + 10}" for block in blocks]):
            return
        options = ("--line-porcelain", "-w", "-M", "-C", "--no-textconv", "--no-ignore-revs-file")
        limits = (f"--max-age={self._since}", *(f"--ignore-rev={each}" for each in self.ignored), *ranges)
        command = ("-c", "core.quotePath=false", "blame", *options, *limits, sha, "--", path)
        # GitPython takes --ignore-rev for --ignore-revs-file. No option here holds text from the repository.
        output = self._git.run(*command, allow_unsafe_options=True)
        for found, place, line, name in _BLAME_RECORD.findall(output):
            if int(line) in wanted and (commit := self._by_sha.get(found.decode())):
                yield int(line), Origin(commit, path_name(name), int(place))
