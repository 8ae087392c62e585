"""Checks and runs regular expressions from users and models, with a time limit so that none can stall a run."""

from functools import lru_cache

import regex

from bot.data import clip
from bot.errors import Failure

SECONDS = 1
_ATOM = r"(?:\\.|\[[^]]*\]|[^\\()])"
_REPEATED_REPEAT = regex.compile(rf"(?<!\\)\((?:\?:)?{_ATOM}[+*](?:{_ATOM}[?*])*\)(?:[+*]|\{{\d+,\}})")
_HUGE_COUNT = regex.compile(r"\{(\d+)(?:,\d*)?\}")


@lru_cache(maxsize=1024)
def fault_in(pattern: str) -> str | None:
    shown = clip(pattern, 60)
    if repeat := _REPEATED_REPEAT.search(pattern):
        return f"'{shown}' can take too long, because {repeat[0]} has nested quantifiers. Remove one of them."
    size = len(pattern)
    for least in _HUGE_COUNT.findall(pattern):
        size *= max(int(least[:9]), 1)  # The compiler expands each counted repeat.
        if size > 10_000_000:
            return f"'{shown}' has too many counted repeats. Simplify it."
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        return f"'{shown}' is not a regular expression: {error}."
    return None


def found(pattern: str, text: str, *, whole: bool = False) -> bool:
    if fault := fault_in(pattern):
        raise Failure(fault)
    try:
        return (regex.fullmatch if whole else regex.search)(pattern, text, timeout=SECONDS) is not None
    except TimeoutError as error:
        raise Failure(f"the pattern '{clip(pattern, 60)}' ran away: it took over {SECONDS} s") from error
