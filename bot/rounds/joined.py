"""Keeps each blocker that is joined to a tracked finding, until a round has settled it or put it somewhere else."""

from bot.review.findings import Finding
from bot.review.report import Report
from bot.rounds.state import ReviewState


def release_blockers(state: ReviewState, report: Report, refuted: set[str]) -> None:
    """Takes from the tracked findings each joined blocker that the report holds, alone or under a finding.

    A refuted one goes too, unless its finding is gone with it. It then stays, since its fix may be undone.
    """
    held = {each.id for found in (*report.verified, *report.would_block) for each in (found, *found.joined_blockers)}
    for tracked in state.findings.values():
        settled = refuted if tracked.finding.id in held else set()
        released = [
            claim
            for claim in tracked.finding.joined
            if claim.blocker and (claim.blocker.id in held or claim.blocker.id in settled)
        ]
        tracked.finding = tracked.finding.without_claims(released)


def with_blockers_of(other: Finding, finding: Finding) -> Finding:
    """Returns a finding that also has the blockers which are joined to another copy of it."""
    own = {blocker.id for blocker in finding.joined_blockers}
    missing = [claim for claim in other.joined if claim.blocker and claim.blocker.id not in own]
    # The same claim may be there without its blocker, as under a threshold at which it does not block.
    named = {(claim.path, claim.title) for claim in missing}
    rest = finding.without_claims([c for c in finding.joined if not c.blocker and (c.path, c.title) in named])
    added = [claim.model_copy(update={"evidence": []}) for claim in missing]
    return rest.model_copy(update={"joined": [*rest.joined, *added]})


def with_only_blockers_of(other: Finding, finding: Finding) -> Finding:
    """Returns a finding whose joined blockers are replaced by those of another copy of it."""
    return with_blockers_of(other, finding.without_claims([claim for claim in finding.joined if claim.blocker]))
