"""Says, for each part of the tree, which findings block and which get an inline comment."""

from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Literal, TypeAlias

from pydantic import Field

from bot.data import Data
from bot.engine.verdicts import SEVERITIES
from bot.review.findings import Finding, Severity, at_least
from bot.review.rules.scope import Scope

BlockOn: TypeAlias = Literal["low", "medium", "high", "critical", "never"]
_USUAL: Severity = "high"


class Weight(IntEnum):
    """What a finding does to a review once it is verified."""

    NONE = 0
    ADVISES = 1
    """It would block, but `blockOn` is `never`. It is verified, shown and followed like one that blocks."""
    BLOCKS = 2


class Area(Data):
    """The thresholds of the files that some patterns match. One that is None is left as it was."""

    match: list[str]
    block_on: BlockOn | None = None
    comment_on: Severity | None = None


class Thresholds(Data):
    """The thresholds of a whole repository. Later areas win, and a finding with several paths gets the strictest."""

    block_on: BlockOn = _USUAL
    comment_on: Severity = "low"
    areas: list[Area] = Field(default_factory=list)

    def weight_of(self, finding: Finding) -> Weight:
        if finding.is_preexisting:
            return Weight.NONE
        return max(self.weight_at(path, finding.severity) for path in finding.paths)

    def weight_at(self, path: str, severity: Severity) -> Weight:
        levels = self._levels_at(path)
        # Under `never`, the level that it replaced still says which findings are serious.
        lowest = next((level for level in reversed(levels) if level != "never"), _USUAL)
        if not at_least(severity, lowest):
            return Weight.NONE
        return Weight.ADVISES if levels[-1] == "never" else Weight.BLOCKS

    def blocks(self, finding: Finding) -> bool:
        """Says whether a finding blocks, or would if it were verified."""
        return self.weight_of(finding) is Weight.BLOCKS

    def is_serious(self, finding: Finding) -> bool:
        """Says whether a finding blocks, or would but for `blockOn: never`."""
        return self.weight_of(finding) >= Weight.ADVISES

    def is_minor(self, finding: Finding) -> bool:
        """Says whether a finding gets one line in the summary or the terminal, and no inline comment."""
        is_posted = any(at_least(finding.severity, self._comment_on_at(path)) for path in finding.paths)
        return not (is_posted or self.is_serious(finding))

    def is_advisory_for(self, paths: Collection[str]) -> bool:
        """Says whether there are paths, and all of them are under `never`."""
        return bool(paths) and all(self._levels_at(path)[-1] == "never" for path in paths)

    @property
    def levels(self) -> list[BlockOn]:
        """Returns every value of `blockOn`, wherever it applies."""
        return self._levels_of(self.areas)

    @property
    def is_advisory(self) -> bool:
        """Says whether nothing blocks anywhere."""
        return set(self.levels) == {"never"}

    @property
    def lowest_serious(self) -> Severity:
        """Returns the lowest severity that is serious anywhere."""
        usual: list[Severity] = [_USUAL] if self.block_on == "never" else []
        return min([*usual, *(level for level in self.levels if level != "never")], key=SEVERITIES.index)

    def _levels_at(self, path: str) -> list[BlockOn]:
        return self._levels_of(list(self._areas_at(path)))

    def _levels_of(self, areas: Sequence[Area]) -> list[BlockOn]:
        return [self.block_on, *(area.block_on for area in areas if area.block_on)]

    def _comment_on_at(self, path: str) -> Severity:
        return [self.comment_on, *(area.comment_on for area in self._areas_at(path) if area.comment_on)][-1]

    def _areas_at(self, path: str) -> Iterator[Area]:
        return (area for area in self.areas if matches(area.match, path))


class StoresThresholds:
    """A base for a model that has the fields of `Thresholds` among its own stored keys."""

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(**{name: getattr(self, name) for name in Thresholds.model_fields})


def matches(patterns: Sequence[str], path: str) -> bool:
    """Says whether a path matches a list of `.gitignore` patterns, which may have braces."""
    return _matches(tuple(patterns), path)


@lru_cache(maxsize=50_000)
def _matches(patterns: tuple[str, ...], path: str) -> bool:
    return _scope_of(patterns).covers(path)


@lru_cache(maxsize=4096)
def _scope_of(patterns: tuple[str, ...]) -> Scope:
    return Scope().matching(patterns)
