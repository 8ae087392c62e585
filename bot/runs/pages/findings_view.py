"""Groups a report's findings for a page, with what blocks and what people have decided."""

from dataclasses import dataclass
from urllib.parse import quote

from bot.review.findings import Finding
from bot.review.report import Report
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import FindingStatus


@dataclass(frozen=True)
class FindingView:
    finding: Finding
    blocks: bool
    is_accepted: bool
    closed: str
    """Who or what closed it, and why."""
    url: str
    """Its lines on GitHub, if it is there."""


@dataclass(frozen=True)
class Section:
    heading: str
    findings: list[FindingView]
    is_folded: bool


@dataclass(frozen=True)
class FindingsView:
    report: Report
    repository_url: str
    state: ReviewState | None = None
    """The pull request's state, which knows what has become of each finding since."""
    is_current: bool = False
    """Whether the report is made from that state, and is not that of an earlier round."""

    def sections(self) -> list[Section]:
        """Returns the groups that have findings, blockers first."""
        report = self.report
        sections = [
            self._section("Verified", report.verified, is_folded=False),
            self._section("Uncertain", report.uncertain, is_folded=False),
            self._section("Already there before this change", report.preexisting),
            self._section("Dismissed", report.dismissed),
            self._section("Withdrawn", self._tracked("withdrawn")),
            self._section("Fixed", self._tracked("fixed") or report.fixed),
            self._section("Refuted", report.refuted),
        ]
        return [each for each in sections if each.findings]

    def _tracked(self, status: FindingStatus) -> list[Finding]:
        return [each.finding for each in self.state.findings_with(status)] if self.state and self.is_current else []

    def _section(self, heading: str, findings: list[Finding], *, is_folded: bool = True) -> Section:
        return Section(heading, sorted(map(self._view, findings), key=lambda view: not view.blocks), is_folded)

    def _view(self, finding: Finding) -> FindingView:
        report, current = self.report, self.state if self.is_current else None
        closed = _closed(finding, self.state) if self.state else ""
        is_open = not closed and (finding in report.verified or finding in report.uncertain)
        would_block = is_open and report.thresholds.blocks(finding)
        is_waived = finding.id not in (*current.blockers, *current.unsettled) if current else report.outcome == "passed"
        sha = current.findings[finding.id].sha if current and finding.id in current.findings else report.head
        url = self.repository_url and f"{self.repository_url}/blob/{sha}/{quote(finding.path)}#L{finding.start_line}"
        return FindingView(finding, would_block and not is_waived, would_block and is_waived, closed, url)


def _closed(finding: Finding, state: ReviewState) -> str:
    if state.is_dismissed(finding):
        dismissal = state.dismissals[finding.id]
        return f"Dismissed by {dismissal.by}{': ' + dismissal.note if dismissal.note else '.'}"
    if withdrawal := state.withdrawals.get(finding.id):
        return f"Withdrawn after an objection by {withdrawal.by}: {withdrawal.note}"
    tracked = state.findings.get(finding.id)
    return f"Fixed in `{tracked.fixed_in[:7]}`." if tracked and tracked.fixed_in else ""
