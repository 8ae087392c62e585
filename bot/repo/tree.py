"""The files of one commit. Paths are looked up in git's own listing, so none can lead outside the repository."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.data import count
from bot.errors import Failure
from bot.repo.credentials import Masker, is_credentials_file
from bot.repo.git import Git, path_name
from bot.repo.source import Source
from bot.repo.uncopied import Uncopied

MAX_FILE_BYTES = 2_000_000
LINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"


@dataclass(frozen=True, slots=True)
class Entry:
    path: str
    mode: str
    sha: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (LINK, SUBMODULE)


class Unreadable(Failure):
    """A path that does not give text that may be shown."""


class Tree:
    def __init__(self, git: Git, commit: str, mask: Masker, uncopied: Mapping[str, Uncopied] | None = None) -> None:
        self._uncopied = uncopied or {}
        self.git, self.commit, self._mask = git, commit, mask
        self.withheld: set[str] = set()
        """Files that are credentials although their name does not show it."""
        self._sizes: dict[str, int] = {}
        self._sources: dict[str, Source] = {}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        found = {}
        for record in self.git.run("ls-tree", "-r", "-z", "--full-tree", self.commit).split(b"\0")[:-1]:
            details, _, path = path_name(record).partition("\t")
            mode, _, sha = details.split()
            found[path] = Entry(path, mode, sha)
        return found

    def measure(self, entries: list[Entry]) -> None:
        """Learns many sizes from one git process."""
        if unknown := list({e.sha for e in entries if e.mode != SUBMODULE and e.sha not in self._sizes}):
            self._sizes.update(self.git.sizes(unknown))

    def uncopied(self, entry: Entry) -> Uncopied | None:
        """Gives what the entry stands for, if it is a placeholder."""
        record = self._uncopied.get(entry.path)
        return record if record and record.placeholder == entry.sha else None

    @property
    def placeholders(self) -> list[Entry]:
        return [entry for path in self._uncopied if (entry := self.entries.get(path)) and self.uncopied(entry)]

    def content(self, entry: Entry) -> bytes:
        """Gives the real bytes of a file, unmasked. Raises Unreadable if they were not copied and have changed."""
        if not (record := self.uncopied(entry)):
            return self.git.blob(entry.sha)
        if (content := record.read(self.git.root)) is None:
            raise Unreadable(f"{entry.path!r} has changed since this run began; start a new one")
        return content

    def size(self, entry: Entry) -> int:
        if record := self.uncopied(entry):
            return record.size
        self.measure([entry])
        return self._sizes[entry.sha]

    def is_secret(self, path: str) -> bool:
        return path in self.withheld or is_credentials_file(path)

    def raw(self, path: str) -> bytes | None:
        """An ordinary file's bytes, unmasked: for parsers, never for a model or a report."""
        entry = self.entries.get(path)
        return self.content(entry) if entry and entry.is_file else None

    def stream(self, paths: Sequence[str], largest: int) -> Iterator[tuple[str, bytes]]:
        """Like `raw`, for many files. It passes over credentials files, and leaves their sizes known."""
        entries = [entry for path in paths if (entry := self.entries[path]).is_file and not self.is_secret(path)]
        for entry, content in zip(entries, self.git.blobs([entry.sha for entry in entries], largest), strict=False):
            if content:
                self._sizes[entry.sha] = len(content)
            yield entry.path, b"" if self.uncopied(entry) else content

    def source(self, path: str) -> Source:
        if path not in self._sources:
            text = self._mask.in_file(path, self.readable(path).decode("utf-8-sig", "replace"))
            self._sources.setdefault(path, Source(path, text))  # Another thread may have been quicker.
        return self._sources[path]

    def readable(self, path: str) -> bytes:
        """Like `raw`, but it raises Unreadable unless the file may be shown."""
        entry = self.entries.get(path)
        if not entry:
            raise Unreadable(f"there is no file {path!r}")
        if self.is_secret(path):
            raise Unreadable(f"{path!r} is a credentials file, which is never read")
        if not entry.is_file:
            raise Unreadable(f"{path!r} is a link or a submodule, which is never followed")
        if self.size(entry) > MAX_FILE_BYTES:
            raise Unreadable(f"{path!r} is too large to read ({count(self.size(entry), 'byte')})")
        content = self.content(entry)
        if b"\0" in content:
            raise Unreadable(f"{path!r} is binary")
        return content
