"""`decide` with no GitHub, git or model: each test builds a valid pull request and changes one thing."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from bot.engine.events import Outcome, Usage
from bot.review.findings import Finding, Verification
from bot.review.report import Report
from bot.review.thresholds import Thresholds
from bot.rounds import published
from bot.rounds.commands.grammar import commands_in
from bot.rounds.commands.issued import IssuedCommand, Message
from bot.rounds.decide import Job, decide
from bot.rounds.effects import AnswerQuestion, RunRound, RunWorkflow
from bot.rounds.outcome import outcome_of
from bot.rounds.results import RoundResult, record_needs, record_result
from bot.rounds.schedule import PullStatus, RoundLimits
from bot.rounds.state import ReviewState
from bot.rounds.stored.work import Gate
from tests.support.repos import claim

BLOCKER = Finding.model_validate(
    {**claim(), "id": "0123abcd", "source": "review", "verification": {"status": "verified", "reason": "", "by": "m"}}
)
REFUTED = BLOCKER.model_copy(update={"verification": Verification(status="refuted", reason="", by="m")})


@dataclass
class PullRequest:
    """Answers `decide`'s questions, and carries out a round by recording what the next review is to find."""

    head: str = "a"
    is_trusted: bool = True
    skip: str | None = None
    verified: list = field(default_factory=list)
    refuted: list = field(default_factory=list)
    complete: bool = True
    messages: list = field(default_factory=list)
    state: ReviewState = field(default_factory=ReviewState)
    clock: datetime = datetime(2027, 1, 1, tzinfo=UTC)

    def now(self):
        self.clock += timedelta(seconds=1)
        return self.clock

    def status(self):
        return PullStatus(self.head, "main")

    def has_summary(self):
        return True

    def new_messages(self, state):
        return [message for message in self.messages if message.id not in state.handled]

    def merge_base(self):
        return "base"

    def is_author_trusted(self):
        return self.is_trusted

    def skip_reason(self):
        return self.skip if self.is_trusted else None

    def may_author_decide(self):
        return self.is_trusted

    def known_thresholds(self):
        return self.thresholds()

    def changed_paths(self):
        return None

    def thresholds(self):
        return Thresholds()

    def limits(self):
        return RoundLimits(5, 50, 100)

    def run(self):
        """Runs one job, and gives the types of its effects."""
        effects = []
        for effect in decide(self.state, Job(), self):
            effects.append(type(effect))
            if isinstance(effect, RunRound):
                record_result(self.state, self._result())
        published.mark_summary_shown(self.state, self.now())
        return effects

    def say(self, text):
        number = len(self.messages) + 1
        self.messages.append(Message(number, [IssuedCommand(c, number, "ann", self.now()) for c in commands_in(text)]))
        return self.run()

    def approve(self, node):
        return self.say("".join(f"/dagflow approve {gate.id}" for gate in self.state.gates if gate.node == node))

    @property
    def outcome(self):
        return outcome_of(self.state)

    def _result(self):
        run = {"run_id": "1", "base": "base", "head": self.head, "usage": Usage(), "seconds": 0, "block_on": "high"}
        found = {"verified": self.verified, "uncertain": [], "refuted": self.refuted, "files": [], "notes": []}
        report = Report(**run, **found, outcome=Outcome.WAITING, summary="", complete=self.complete, over_budget=False)
        return RoundResult(report, lambda _: False, lambda _: None, None, False, False, False)


def test_a_commit_is_reviewed_once():
    pull = PullRequest()

    assert pull.run() == [RunRound]
    assert pull.run() == []
    assert pull.outcome is Outcome.PASSED


def test_an_outsiders_commit_is_reviewed_only_after_admit():
    pull = PullRequest(is_trusted=False)

    assert pull.run() == []
    assert pull.approve("admit") == [RunRound]


def test_a_blocker_that_a_later_round_does_not_mention_stays_open_until_a_verifier_refutes_it():
    pull = PullRequest(verified=[BLOCKER])
    pull.run()

    pull.head, pull.verified = "b", []
    pull.run()
    assert pull.outcome is Outcome.BLOCKED

    pull.head, pull.refuted = "c", [REFUTED]
    pull.run()
    assert pull.outcome is Outcome.PASSED


def test_a_question_comes_before_the_round_and_a_requested_workflow_after_it():
    assert PullRequest().say("/dagflow fix\n/dagflow ask Why?") == [AnswerQuestion, RunRound, RunWorkflow]


@given(st.lists(st.sampled_from(["push", "bug", "outage", "accept", "override", "review", "pause", "resume"])))
def test_a_commit_passes_only_if_it_was_reviewed_and_clean_or_a_person_waived_it(events):
    pull = PullRequest()
    for number, event in enumerate(events):
        if event in ("push", "bug", "outage"):
            pull.head, pull.complete = str(number), event != "outage"
            pull.verified = [BLOCKER] if event == "bug" else []
            pull.run()
        elif event in ("accept", "override"):
            pull.approve(event)
        else:
            pull.say(f"/dagflow {event}")

        if pull.outcome is Outcome.PASSED:
            waivers = {decision.node for decision in pull.state.decisions if decision.sha == pull.head}
            assert pull.state.round.head == pull.head
            assert pull.complete or "override" in waivers
            assert not pull.state.findings or "accept" in waivers


def test_a_round_that_goes_on_after_its_workflows_gate_no_longer_waits():
    pull = PullRequest()
    pull.run()
    record_needs(pull.state, [Gate(id="check-012345", node="check", reason="Go on?")], 0, 5)
    pull.run()
    assert pull.outcome is Outcome.WAITING

    assert pull.approve("check") == [RunRound]
    assert pull.outcome is Outcome.PASSED
