"""Records what is to be posted on GitHub and what has been, so that a job that runs again posts nothing twice."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from bot.rounds.outcome import report_of
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import Anchor, FindingStatus, SeverityRise, TrackedFinding
from bot.rounds.stored.work import Gate, Response


def queue_reply(state: ReviewState, response: Response) -> None:
    state.outbox.append(response)


def mark_reply_sent(state: ReviewState, key: str) -> None:
    state.outbox = [response for response in state.outbox if response.key != key]


def mark_unhandled(state: ReviewState, comment: int) -> None:
    """Marks a comment as unhandled, so that the next job retries its commands."""
    state.handled.remove(comment)
    state.outbox = [response for response in state.outbox if response.comment != comment]


def mark_summary_shown(state: ReviewState, at: datetime) -> None:
    """Records when the gates and the risen severities were first shown. Only a later command can answer them."""
    rises = [tracked.raised for tracked in state.findings.values() if tracked.raised]
    mark_shown([*state.gates, *rises], at)


def mark_shown(shown: Iterable[Gate | SeverityRise], at: datetime) -> None:
    for each in shown:
        each.published_at = each.published_at or at


def withhold_minor_comments(state: ReviewState) -> None:
    """Records that the minor findings get no inline comment. One that has a thread keeps it."""
    report = report_of(state)
    for tracked in state.findings.values():
        if report.is_minor(tracked.finding) and not tracked.thread_shows:
            tracked.anchor, tracked.is_withheld = None, True


def due_for_a_comment(state: ReviewState, new: Collection[TrackedFinding]) -> list[TrackedFinding]:
    """Returns the findings to post inline: those that are new, no longer minor, or left over by an earlier job."""
    report = report_of(state)
    return [
        each
        for each in state.findings_with("open")
        if (each in new or each.anchor or each.is_withheld)
        and each.sha == state.head
        and not report.is_minor(each.finding)
    ]


def place_comments(findings: Iterable[TrackedFinding], anchors: Mapping[str, Anchor]) -> None:
    """Records where each finding's inline comment is to go. One that has no anchor is shown in the summary only."""
    for tracked in findings:
        tracked.anchor, tracked.is_withheld = anchors.get(tracked.finding.id), False


def mark_thread(tracked: TrackedFinding, shows: FindingStatus) -> None:
    """Records that a finding has a review thread, and which status that shows."""
    tracked.anchor, tracked.is_withheld, tracked.thread_shows = None, False, shows


def record_thumbs_down(tracked: TrackedFinding, people: int) -> None:
    tracked.thumbs_down = people


def mark_head_to_report(state: ReviewState) -> None:
    """Records that the head may be about to show this pull request's outcome."""
    if state.head not in state.reported_on:
        state.reported_on.append(state.head)


def mark_earlier_heads(state: ReviewState, heads: Iterable[str]) -> None:
    """Records commits that were the head while no state was stored, and so may still show an outcome."""
    state.reported_on = list(dict.fromkeys([*state.reported_on, *heads]))


def mark_commits_reported(state: ReviewState) -> None:
    """Records that no commit but the head shows this pull request's outcome any longer."""
    state.reported_on = [state.head]


def record_check_run(state: ReviewState, description: str) -> None:
    """Records which check run the head has. An empty description means that this is not known."""
    state.check = description
