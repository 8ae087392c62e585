"""Which files need no reviewer. Every rule comes from base, so a change cannot exempt itself."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pathspec import GitIgnoreSpec

from bot.repo.change import Change, ChangedFile
from bot.repo.languages import is_code, suffix_of
from bot.repo.tree import EXECUTABLE, MAX_FILE_BYTES, Entry, Tree

IGNORED, VENDORED, GENERATED, LOCK = "ignored by config", "vendored", "generated", "lock file"

_BY_NAME = {
    reason: GitIgnoreSpec.from_lines(patterns.split())
    for reason, patterns in {
        LOCK: """*.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml packages.lock.json
                 go.sum go.work.sum Package.resolved .terraform.lock.hcl pylock.toml""",
        VENDORED: "node_modules/ bower_components/ vendor/ _vendor/ vendored/ third_party/ third-party/ site-packages/",
        GENERATED: """*.min.js *.min.css *.js.map *.css.map *.generated.*
                      *_pb2.py *_pb2.pyi *_pb2_grpc.py *.pb.go *.pb.cc *.pb.h""",
    }.items()
}
_EXEMPT_NAME = re.compile(r"(^|/)(node_modules|_?vendor(ed)?|third[_-]party)/|\.min\.|[.-]lock\b|\.pb\.|_pb2")
_ATTRIBUTES = {VENDORED: "linguist-vendored", GENERATED: "linguist-generated"}
_GENERATED_HEADER = re.compile(rb"^\s*(#|//|/?\*|--|<!--).{0,100}(@generated|[Gg]enerated .{0,150}DO NOT EDIT)", re.M)
_DATA_SUFFIXES = frozenset(
    """
    csv tsv json jsonl ndjson geojson xml svg txt log dat snap po har
    """.split()
)
_STEERS_A_BUILD = GitIgnoreSpec.from_lines(
    [".github/**/*.y*ml", ".dagflow/", "package.json", "pom.xml", "CMakeLists.txt", "requirements*.txt"]
)


class Exemptions:
    def __init__(self, change: Change, ignore: Sequence[str]) -> None:
        self._change = change
        self._ignored = GitIgnoreSpec.from_lines(ignore)
        self._attribute_rules = list(_attribute_rules(change.tip))

    def reason(self, file: ChangedFile) -> str | None:
        """A file that is moved and edited must be exempt under both its names."""
        reasons = [self._reason_for(entry.path, file) for entry in file.sides]
        return reasons[-1] if all(reasons) else None

    def _reason_for(self, path: str, file: ChangedFile) -> str | None:
        if self._ignored.match_file(path):
            return IGNORED
        for reason, names in _BY_NAME.items():
            declared = self._declared(path, _ATTRIBUTES[reason]) if reason in _ATTRIBUTES else None
            if declared is None:
                declared = names.match_file(path) or (reason == GENERATED and self._had_generated_header(file))
            if declared:
                return reason
        return None

    def _had_generated_header(self, file: ChangedFile) -> bool:
        base = self._change.base
        if (
            not file.old
            or not is_code(file.old.path)
            or not file.old.is_file
            or base.size(file.old) > 10 * MAX_FILE_BYTES
        ):
            return False
        return bool(_GENERATED_HEADER.search(base.git.blob(file.old.sha)[:1000]))

    def _declared(self, path: str, attribute: str) -> bool | None:
        meanings = {attribute: True, f"{attribute}=true": True, f"{attribute}=false": False, f"-{attribute}": False}
        said = [
            meanings[word]
            for folder, pattern, words in self._attribute_rules
            if path.startswith(folder) and pattern.match_file(path.removeprefix(folder))
            for word in words
            if word in meanings
        ]
        return said[-1] if said else None


def _attribute_rules(tree: Tree) -> Iterator[tuple[str, GitIgnoreSpec, list[str]]]:
    """Outer folders first. git before 2.40 cannot check attributes as of a commit, so they are read here."""
    for path in sorted((path for path in tree.entries if f"/{path}".endswith("/.gitattributes")), key=len):
        for line in (tree.raw(path) or b"").decode("utf-8-sig", "replace").splitlines():
            if "linguist-" in line:
                pattern, *words = line.split()
                with suppress(ValueError):  # git also passes over a pattern that it cannot read.
                    yield path.removesuffix(".gitattributes"), GitIgnoreSpec.from_lines([pattern]), words


def has_exempt_name(path: str) -> bool:
    """A quick test for the whole tree, which asks for no attributes."""
    return bool(_EXEMPT_NAME.search(path))


def is_source(entry: Entry) -> bool:
    """Whether leaving it unread leaves the review incomplete."""
    return is_code(entry.path) or _STEERS_A_BUILD.match_file(entry.path)


def may_be_bulk_data(entry: Entry) -> bool:
    return suffix_of(entry.path) in _DATA_SUFFIXES and entry.mode != EXECUTABLE and not is_source(entry)
