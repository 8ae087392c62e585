"""Rewrites a verifier's test, so that no other test's failure and no hook's failure can be taken for its own."""

import posixpath
import re
from collections.abc import Iterable
from itertools import count

from bot.code.languages import is_test

_END_OF_NAME = re.compile(r"([._-](test|spec)|Tests?)?\.|$")
_DECLARATION = re.compile(
    r"""(?:^|(?<=[;{]))\s*(test|it)(?=\(\s*["'`]|\.(each|for|only|concurrent|sequential)\b)""", re.MULTILINE
)


def with_own_name(path: str, content: str, others: Iterable[str]) -> tuple[str, str]:
    """Numbers a test's file, and the class that is named after it, if another test's path has the same name in it.

    Runners select tests by a part of the path, and reports give only a part, so such tests cannot be told apart.
    """
    folder, file = posixpath.split(path)
    taken = in_words(" ".join(filter(is_test, others)))
    if in_words(old := posixpath.splitext(file)[0]) not in taken:
        return path, content
    numbered = (_END_OF_NAME.sub(rf"{number}\g<0>", file, count=1) for number in count(2))
    file = next(each for each in numbered if in_words(posixpath.splitext(each)[0]) not in taken)
    renamed = re.sub(rf"\bclass {re.escape(old)}\b", f"class {posixpath.splitext(file)[0]}", content)
    return posixpath.join(folder, file), renamed


def with_empty_tests(script: str) -> str:
    """Puts a test that cannot fail in the place of each Jest or Vitest test, where the same hooks run around it."""
    body = "expect(1).toBe(1)" if re.search(r"\)\s*\.to[A-Z]", script) else ""  # A project may require an assertion.
    return _DECLARATION.sub(rf'\g<0>("nothing", () => {{ {body} }}); false && \1', script)


def in_words(text: str) -> str:
    """Returns the words of a path or a name between spaces, so that one such text is in another only as whole words."""
    return re.sub(r"[^\w-]+", " ", f" {text} ")
