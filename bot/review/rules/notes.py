"""Collects what went wrong with rule files, in one line for each cause."""

from bot.data import clip
from bot.git.facts import one_line

_MAX_NAMES = 5
_MAX_LINES = 10


class Notes:
    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {}

    def add(self, sentence: str, name: str) -> None:
        """Adds a name to a sentence, which has `{}` where its names go."""
        self._names.setdefault(sentence, set()).add(clip(one_line(name), 200))

    def unused(self, path: str, reason: str) -> None:
        self.add(f"The rules in {{}} were not used: {one_line(reason)}.", path)

    def cut(self, path: str) -> None:
        self.add("Only the start of {} was used as rules: the rest is over the limit for one file.", path)

    def lines(self) -> list[str]:
        causes = sorted((sentence, sorted(names)) for sentence, names in list(self._names.items()))
        lines = [sentence.replace("{}", _listed(names), 1) for sentence, names in causes[:_MAX_LINES]]
        if others := [name for _, names in causes[_MAX_LINES:] for name in names]:
            lines.append(f"There were also problems with the rules in {_listed(others)}.")
        return lines


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more
