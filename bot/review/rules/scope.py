"""Says which files a rule applies to, and reads the globs that people write for it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from pathspec import GitIgnoreSpec

from bot.code.languages import family_of, is_code, is_prose
from bot.spec.paths import has_too_many_stars

MAX_GLOBS = 200
_BRACES = re.compile(r"\{([^{}]*)\}")
_ONE_GLOB = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,\n])+")
_EVERYTHING = {"*", "**", "**/*", "/**", "/**/*"}


@dataclass(frozen=True)
class Scope:
    """The files that meet all of these conditions."""

    folder: str = ""
    """Ends in a slash, unless it is the root."""
    globs: tuple[str, ...] = ()
    """Matched against the path from `folder`, and from the root: people write both."""
    families: frozenset[str] = frozenset()
    """Families of languages. Files that are neither code nor prose, such as manifests, belong to all of them."""

    def matching(self, written: Sequence[str]) -> "Scope":
        """Returns this scope with these globs. Raises ValueError if they are invalid, or too costly to match."""
        globs = expanded(written)
        if not any(glob.startswith("!") for glob in globs) and _EVERYTHING.intersection(globs):
            globs = ()
        elif globs and all(glob.startswith("!") for glob in globs):
            globs = ("**", *globs)
        return replace(self, globs=globs)

    def covers(self, path: str) -> bool:
        if not path.startswith(self.folder):
            return False
        if self.families and family_of(path) not in self.families and (is_code(path) or is_prose(path)):
            return False
        if not self.globs:
            return True
        spec = spec_of(self.globs)
        inside = spec.check_file(path.removeprefix(self.folder)).include
        return bool(self.folder and spec.match_file(path)) if inside is None else inside

    def __str__(self) -> str:
        return " in ".join(filter(None, [", ".join(self.globs), self.folder]))


def split_globs(text: str) -> list[str]:
    """Splits a list of globs at the commas outside braces, and removes the quotes around each."""
    return [glob for part in _ONE_GLOB.findall(text) if (glob := part.strip().strip("\"'"))]


def expanded(written: Sequence[str]) -> tuple[str, ...]:
    """Returns `.gitignore` patterns for globs that may have braces. Raises ValueError as `Scope.matching` does."""
    globs: list[str] = []
    for glob in written:
        if len(glob) > 1_000 or glob.count("{") > 20:
            raise ValueError("a glob is too long")
        glob = re.sub(r"[@+]\(([^()]*)\)", lambda found: f"{{{found[1].replace('|', ',')}}}", glob)
        for each in _without_braces(glob):
            globs.append(re.sub(r"^(!?)\./", r"\1/", each).replace("**.", "**/*."))
            if len(globs) > MAX_GLOBS or has_too_many_stars(each):
                raise ValueError("there are too many globs or wildcards")
    spec_of(tuple(globs))
    return tuple(globs)


def _without_braces(glob: str) -> Iterator[str]:
    if found := _BRACES.search(glob):
        for option in found[1].split(","):
            yield from _without_braces(glob[: found.start()] + option.strip() + glob[found.end() :])
    else:
        yield glob


@lru_cache(maxsize=2_000)
def spec_of(globs: tuple[str, ...]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(globs)
    except re.error as error:
        raise ValueError(str(error)) from error
