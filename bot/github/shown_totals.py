"""Reads a pull request's totals from its summary: from the record, or from the text if it has no record."""

import re
from collections.abc import Iterator

from bot.github.record_line import record_in
from bot.rounds.record import added_up
from bot.rounds.stored.totals import FindingKind, Totals
from bot.rounds.stored.tracked import FindingStatus

_CODE_BLOCK = re.compile(r"^(`{3,}).*?^\1$", re.MULTILINE | re.DOTALL)
_DOLLARS = r"\$(\d{1,9}\.\d\d)"
_FOOTER = re.compile(rf"^<sub>(?:Round \d+ · \S+ · {_DOLLARS}(?: \({_DOLLARS} in all\))?)?.*</sub>$", re.MULTILINE)
_CLOSEOUT = re.compile(rf"^\*\*Closeout\.\*\* .* and {_DOLLARS}\. Findings: ", re.MULTILINE)
_SECTION = re.compile(r"(?:<summary>|\*\*(?:Uncertain|Not reviewed))(?:\d+ (\w+)<)?")
_FINDING = re.compile(r"- \S+ \*\*(Low|Medium|High|Critical): |- … and ([\d,]{1,9}) more")
_STATUSES: dict[str | None, FindingStatus] = {"minor": "open", "fixed": "fixed", "dismissed": "dismissed"}


def totals_in(summary: str) -> Totals | None:
    """Returns None if the summary shows no totals, as one of an earlier version does not while its round runs."""
    if record := record_in(summary):
        return Totals(**{name: getattr(record, name) for name in Totals.model_fields})
    text = _CODE_BLOCK.sub("", summary.replace("\r\n", "\n"))
    if not (footers := _FOOTER.findall(text)):
        return None
    # In the first round, only the closeout includes what questions and workflows have cost.
    amounts = [float(amount or 0) for amount in (*footers[-1], *_CLOSEOUT.findall(text))]
    return Totals(spent_undated=max(amounts), counts=added_up(_listed_findings(text)))


def _listed_findings(text: str) -> Iterator[tuple[FindingKind, int]]:
    status: FindingStatus | None = "open"
    for line in text.split("\n"):
        if section := _SECTION.match(line):
            status = _STATUSES.get(section[1])
        elif status and (found := _FINDING.match(line)):
            kind = FindingKind.model_validate({"status": status, "severity": found[1] and found[1].lower()})
            yield kind, int((found[2] or "1").replace(",", ""))
