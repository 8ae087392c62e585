"""Words the verified findings that people dismissed, for the headline of a review."""

from bot.data import clip
from bot.review.findings import Finding
from bot.review.render.wording import dismissed_findings
from bot.review.report import Report
from bot.rounds.state import ReviewState
from bot.rounds.stored.actions import Dismissal

_MOST_NAMED = 3


def who_dismissed_what(state: ReviewState, report: Report) -> list[str]:
    """Returns a sentence for each of the first few. The state has the most severe first."""
    return [_sentence(each, state.dismissals[each.id]) for each in dismissed_findings(report)[:_MOST_NAMED]]


def _sentence(finding: Finding, dismissal: Dismissal) -> str:
    why = f": {clip(dismissal.note, 150).rstrip('.')}" if dismissal.note else ", with no reason given"
    return f'{dismissal.by} dismissed "{clip(finding.title, 80)}" ({finding.severity}){why}.'
