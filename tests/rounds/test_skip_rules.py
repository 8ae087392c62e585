"""What a skip and `selfApprove: false` do to rounds, findings and gates, and which entries match."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config.people import is_listed
from bot.config.reading import read_config
from bot.config.skip import Skip, matches, matches_title
from bot.engine.events import Outcome
from bot.errors import UsageError
from bot.github.models import Pull
from bot.pull_request.admission import skip_reasons
from bot.rounds.commands.grammar import Command
from bot.rounds.commands.issued import IssuedCommand, Message
from bot.rounds.effects import RunRound
from bot.rounds.results import record_needs
from bot.rounds.stored.work import Gate
from tests.rounds.test_decide import BLOCKER, REFUTED, PullRequest


def test_a_skipped_pull_request_is_reviewed_until_nothing_blocks():
    pull = PullRequest(verified=[BLOCKER])
    pull.run()
    pull.skip, pull.head = "a label", "b"
    assert (pull.run(), pull.outcome) == ([RunRound], Outcome.BLOCKED)

    pull.head, pull.verified, pull.refuted = "c", [], [REFUTED]
    assert (pull.run(), pull.outcome) == ([RunRound], Outcome.PASSED)

    pull.head = "d"
    assert (pull.run(), pull.outcome) == ([], Outcome.PASSED)


def test_a_review_that_was_asked_for_and_did_not_finish_does_not_pass():
    pull = PullRequest(skip="a label", complete=False)

    assert pull.say("/dagflow review") == [RunRound]
    assert (pull.run(), pull.outcome) == ([], Outcome.INCOMPLETE)


def test_a_paused_pull_request_waits_again_once_its_skip_ends():
    pull = PullRequest(skip="a label")
    assert (pull.say("/dagflow pause"), pull.outcome) == ([], Outcome.PASSED)

    pull.skip = None
    assert (pull.run(), pull.outcome) == ([], Outcome.WAITING)


@pytest.mark.parametrize(("node", "is_approved"), [("override", False), ("sign-off", False), ("spend", True)])
def test_an_author_approves_no_gate_that_lets_the_commit_pass(node, is_approved):
    pull = PullRequest(complete=False)
    pull.run()
    own_gates = [Gate(id="sign-off-123456", node=node, reason="Go on?")] if node == "sign-off" else []
    record_needs(pull.state, own_gates, 1, 5)
    pull.run()
    (gate,) = (gate.id for gate in pull.state.gates if gate.node == node)

    pull.messages.append(Message(1, [IssuedCommand(Command("approve", gate), 1, "ann", pull.now(), may_waive=False)]))
    pull.run()

    assert bool(pull.state.decisions) == is_approved


@pytest.mark.parametrize(
    ("entry", "login", "is_bot", "listed"),
    [
        ("@Alice", "alice", False, True),
        ("Renovate", "renovate[bot]", True, True),
        ("@renovate[BOT]", "renovate[bot]", True, True),
        ("copilot[bot]", "Copilot", True, True),
        ("renovate[bot]", "renovate", False, False),
        ("*[bot]", "renovate[bot]", True, True),
        ("*[bot]", "abbot", False, False),
        ("*", "anyone", False, True),
        ("alice", "alice2", False, False),
    ],
)
def test_logins(entry, login, is_bot, listed):
    assert is_listed([entry], login, is_bot=is_bot) == listed


@pytest.mark.parametrize(
    ("pattern", "title", "found"),
    [
        ("WIP", "[wip] Add tax", True),
        ("WIP", "Swipe left", False),
        ("[skip review]", "Add tax[Skip Review]", True),
        ("[skip review]", "s", False),
        ("chore(release):*", "chore(release): 1.2", True),
        ("chore(release):*", "Revert chore(release): 1.2", False),
        ("[bot]?*", "b!", False),
        ("リリース", "v2のリリースです", True),
        ("*a" * 100 + "b", "a" * 10_000, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_titles(pattern, title, found):
    assert matches_title(pattern, title) == found


@given(st.text(min_size=1), st.text())
def test_a_pattern_is_plain_text_but_for_its_stars(pattern, text):
    assert matches(pattern, pattern)
    assert matches(f"{pattern}*", pattern + text)
    if "*" not in pattern:
        assert matches(pattern, text) == (pattern.casefold() == text.casefold())


def test_each_key_gives_its_reason_and_a_forks_branch_gives_none():
    def reasons(skip, source=1):
        sides = {"head": ("release/1.2", source), "base": ("next", 1)}
        branches = {side: {"ref": ref, "sha": "a", "repo": {"id": id}} for side, (ref, id) in sides.items()}
        pull = Pull(number=1, title="WIP", state="open", user={"login": "Ann"}, labels=[{"name": "2027"}], **branches)
        return list(skip_reasons(Skip.model_validate(skip), pull))

    every = {
        "labels": [2027],
        "authors": ["ann"],
        "titles": ["wip"],
        "branches": ["release/*"],
        "baseBranches": ["next"],
    }
    assert [len(reasons({key: entries})) for key, entries in every.items()] == [1] * 5
    assert reasons({}) == reasons({"branches": ["release/*"]}, source=2) == []


@pytest.mark.parametrize(
    "text",
    [
        "approvers: ['@acme/']",
        "approvers: ['@acme/Platform Team']",
        "approvers: ['acme/../x']",
        "approvers: ['*']",
        "approvers: [ann@example.com]",
        "trustedAuthors: ['@acme/platform']",
        "skip: {titles: ['']}",
        "skip: {titles: ['^chore']}",
        "skip: {authors: ['ann, bob']}",
    ],
)
def test_a_malformed_entry_is_an_error(tmp_path, text):
    (file := tmp_path / "config.yml").write_text(text)

    with pytest.raises(UsageError, match=r"config\.yml:1"):
        read_config(file, None)
