"""What a state keeps when it is made smaller."""

from hypothesis import given
from hypothesis import strategies as st

from bot.review.findings import Finding, Joined
from bot.rounds.compaction import smaller_copies
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import TrackedFinding
from tests.support.repos import claim

VERIFIED = {"status": "verified", "reason": "", "by": ""}


def finding(name, **more):
    return Finding.model_validate(claim(id=name, source="review", explanation="It fails. " * 100) | more)


@given(st.lists(st.booleans(), max_size=8))
def test_each_joined_claim_that_would_block_is_kept_and_shortened(would_block):
    joined = [
        Joined(path="calc.py", line=1, title="It fails", blocker=finding(f"joined-{number}") if blocks else None)
        for number, blocks in enumerate(would_block)
    ]
    expected = [each.blocker.id for each in joined if each.blocker]
    tracked = TrackedFinding(finding=finding("a", verification=VERIFIED, joined=joined), sha="")

    for state in smaller_copies(ReviewState(findings={"a": tracked})):
        kept = [each.blocker for each in state.findings["a"].finding.joined if each.blocker]
        assert [blocker.id for blocker in kept] == expected
    assert not any(blocker.explanation or blocker.evidence for blocker in kept)


def test_a_fixed_finding_keeps_its_joined_blockers_for_as_long_as_it_is_kept():
    joined = [Joined(path="calc.py", line=1, title="It fails", blocker=finding("b"))]
    tracked = TrackedFinding(finding=finding("a", verification=VERIFIED, joined=joined), sha="", fixed_in="c0ffee")

    kept = {
        tuple(blocker.id for blocker in each.finding.joined_blockers)
        for state in smaller_copies(ReviewState(findings={"a": tracked}))
        for each in state.findings.values()
    }

    assert kept == {("b",)}
