"""Runs git on a repository without writing to it. New objects go to dagflow's own object store."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from pathlib import Path

import git as gitpython

from bot.data import clip, digest
from bot.errors import UsageError

NO_TEMPLATE = {"GIT_TEMPLATE_DIR": ""}
"""Keeps `git init` from copying the user's hooks, config and attributes into a repository of dagflow's."""
AS_TEXT = "-a"
"""The short form of a diff's `--text`. GitPython refuses the long form, which it takes for `--textconv`."""

_PRELOAD_BYTES = 25_000_000
_SETTINGS = [
    *("-c", "core.fsmonitor=false"),
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.safecrlf=false"),
    *("-c", "core.looseCompression=1"),
]
_ENVIRONMENT = {
    **NO_TEMPLATE,
    "GIT_DIFF_OPTS": "",
    "LANGUAGE": "en",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    **dict.fromkeys(["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS"], "0"),
}


class GitError(UsageError):
    def __init__(self, command: str, status: int | None, stderr: str) -> None:
        super().__init__(f"git {command} failed: {clip(stderr.strip(), 500)}")
        self.status, self.stderr = status, stderr.strip()


class NotARepository(UsageError):
    pass


class Git:
    def __init__(self, inside: Path, stores: Path, *, bare: bool = False) -> None:
        # Under `safe.bareRepository=explicit`, git uses a bare repository only if it is named.
        named = {"GIT_DIR": str(inside.absolute())} if bare else {}
        self._cli = gitpython.Git(inside)
        self._cli.update_environment(**named)
        self._lock = threading.Lock()
        self._reader: gitpython.Git.AutoInterrupt | None = None
        self._preloaded: dict[str, bytes] = {}
        self.sizes: dict[str, int] = {}
        """The blob sizes that are known so far, by SHA."""
        self.credentials: Callable[[], Mapping[str, str]] = dict
        """Returns the environment variables that authenticate one fetch."""
        try:
            common, self.git_dir, up = self._locate()
        except GitError as error:
            cause = "is not in a git repository. Run dagflow inside one, or try 'dagflow demo'."
            if "not a git repository" not in error.stderr:
                cause = f"cannot be read by git: {error.stderr}"
            raise NotARepository(f"{inside} {cause}") from error
        self.root = (inside / up).resolve()
        self.common_dir = common
        self.id = digest(str(common))[:16]
        self.store = stores / self.id
        (self.store / "info").mkdir(parents=True, exist_ok=True)
        self._cli = gitpython.Git(self.root)
        borrowed = '"' + str(common / "objects").replace("\\", "\\\\").replace('"', '\\"') + '"'
        self.object_environment = {
            "GIT_OBJECT_DIRECTORY": str(self.store),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": borrowed,
        }
        self._cli.update_environment(**_ENVIRONMENT, **named, **self.object_environment)

    def _locate(self) -> tuple[Path, Path, str]:
        found = self.run("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-cdup")
        common, git_dir, up, *_ = os.fsdecode(found).split("\n")
        return Path(common), Path(git_dir), up

    def run(
        self,
        *arguments: str,
        feed: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        allow_unsafe_options: bool = False,
    ) -> bytes:
        # GitPython ends the process when its handle is dropped, which also covers a timeout.
        handle = self._cli.execute(
            ["git", *_SETTINGS, *arguments],
            as_process=True,
            istream=subprocess.PIPE,
            env=env,
            allow_unsafe_options=allow_unsafe_options,
        )
        assert handle.proc
        try:
            output, stderr = handle.proc.communicate(feed, timeout)
        except subprocess.TimeoutExpired as error:
            raise GitError(arguments[0], None, f"it took over {timeout:g} s") from error
        if handle.proc.returncode:
            raise GitError(arguments[0], handle.proc.returncode, stderr.decode(errors="replace"))
        return bytes(output)

    def text(self, *arguments: str, feed: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*arguments, feed=feed, env=env).decode(errors="replace").strip()

    def records(self, *arguments: str, feed: Iterable[bytes] = (), env: Mapping[str, str] | None = None) -> list[bytes]:
        """Runs a command whose input and output are lists of NUL-terminated records, as with `-z`."""
        return self.run(*arguments, feed=b"".join(record + b"\0" for record in feed), env=env).split(b"\0")[:-1]

    def maybe(self, *arguments: str, env: Mapping[str, str] | None = None) -> str | None:
        """Returns the output, or None if git fails. Use it for questions that git answers with its exit status."""
        try:
            return self.text(*arguments, env=env)
        except GitError:
            return None

    def blob(self, sha: str) -> bytes:
        with self._lock:
            return self._preloaded.get(sha) or self._read_object(sha)

    def _read_object(self, sha: str) -> bytes:
        """Reads an object from a long-running `git cat-file`. GitPython's own reader rejects SHA-256 ids."""
        self._reader = self._reader or self._cli.execute(
            ["git", "cat-file", "--batch"], as_process=True, istream=subprocess.PIPE
        )
        process = self._reader.proc
        assert process and process.stdin and process.stdout
        process.stdin.write(f"{sha}\n".encode())
        process.stdin.flush()
        if len(header := process.stdout.readline().split()) != 3:
            raise _missing(sha)
        content = process.stdout.read(int(header[2]))
        process.stdout.read(1)
        return bytes(content)

    def preload(self, sizes: Mapping[str, int]) -> None:
        """Reads and caches small blobs in one batch, which is much faster than reading them one by one."""
        small = [sha for sha, size in sizes.items() if size <= _PRELOAD_BYTES // 50 and sha not in self._preloaded]
        totals = accumulate(sizes[sha] for sha in small)
        wanted = [sha for sha, total in zip(small, totals, strict=True) if total < _PRELOAD_BYTES]
        self._preloaded.update(zip(wanted, self.blobs(wanted, _PRELOAD_BYTES), strict=False))

    def blobs(self, shas: list[str], largest: int) -> Iterator[bytes]:
        """Yields the content of many blobs from one process. A blob larger than `largest` is yielded as empty."""
        with tempfile.TemporaryFile() as wanted:
            wanted.write("\n".join(shas).encode())
            wanted.seek(0)
            handle = self._cli.execute(["git", "cat-file", "--batch", "--buffer"], as_process=True, istream=wanted)
        assert handle.proc and handle.proc.stdout
        while header := handle.proc.stdout.readline().split():
            size = int(header[2]) if len(header) > 2 else -1
            content = b""
            for at in range(0, size + 1, largest + 1):
                content = handle.proc.stdout.read(min(largest + 1, size + 1 - at))
            yield content[:-1] if size <= largest else b""

    def measure(self, shas: Iterable[str]) -> None:
        """Adds the sizes of these blobs to `sizes`, with one git process."""
        if unknown := [sha for sha in set(shas) if sha not in self.sizes]:
            sizes = self.text("cat-file", "--batch-check=%(objectsize)", feed="\n".join(unknown).encode()).splitlines()
            if missing := [line for line in sizes if not line.isdigit()]:
                raise _missing(missing[0])
            self.sizes.update(zip(unknown, map(int, sizes), strict=True))

    def close(self) -> None:
        self._reader = None
        self._preloaded.clear()


def _missing(name: str) -> UsageError:
    return UsageError(f"The repository lacks an object ({name}). Run 'git fetch', or 'git fsck'.")


def path_name(raw: bytes) -> str:
    """Decodes a path. Bytes that are not UTF-8 become escapes, and so does a backslash that looks like one."""
    return raw.replace(b"\\x", b"\\x5cx").decode(errors="backslashreplace")
