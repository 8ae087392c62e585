"""Measures where each finding's last line ends, for SARIF. A report is rendered later, when no file is at hand."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from bot.code.content import decode_by_bom
from bot.git.change import Change
from bot.git.tree import Unreadable
from bot.review.claims.grounding import side_of
from bot.review.findings import Finding


def with_end_columns(change: Change, findings: Sequence[Finding]) -> Iterator[Finding]:
    @cache
    def lines_of(path: str) -> list[str]:
        with suppress(Unreadable):  # The real bytes, since a mask is not as long as the secret that it hides.
            return decode_by_bom(change.tree(side_of(change, path)).raw(path) or b"").split("\n")
        return []

    for finding in findings:
        line = "".join(lines_of(finding.path)[finding.end_line - 1 : finding.end_line]).removesuffix("\r")
        yield finding.model_copy(update={"end_column": len(line.encode("utf-16-le")) // 2 + 1})
