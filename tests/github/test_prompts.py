"""The folded prompts for coding agents."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.github.api import Address
from bot.github.inline import review_comment
from bot.github.markers import Markers
from bot.github.prompts import summary_prompts
from bot.review.findings import Finding
from bot.review.render.agent_prompts import folded, prompt_for, prompt_for_all
from bot.rounds.state import ReviewState
from bot.rounds.stored.tracked import Anchor, TrackedFinding
from tests.support.repos import claim, quote

ADDRESS, SHA = Address("https://github.com", "acme/shop", 7), "a" * 40
PIECES = ["\n", "\r", "\u2028", "\x85", "\x1b[2J", "```", "`````", "</details>", "<!--", "@all", "EVIL", " ", "\u202e"]


def finding(name="f1", **changes):
    return Finding.model_validate(claim(id=name, source="review", **changes))


@given(st.lists(st.sampled_from(PIECES)).map(lambda pieces: f"{''.join(pieces)}EVIL"))
def test_a_findings_text_stays_quoted_inside_one_code_block(text):
    hostile = finding(path=text, title=text, explanation=text, recommendation=text, evidence=[quote(text, 1, text)])
    for prompt in (prompt_for(hostile, SHA), prompt_for_all([hostile], SHA, ADDRESS.pull_url, 5)):
        assert "against the current code" in prompt.partition("\n>")[0]
        assert all(line.startswith("> ") for line in prompt.splitlines() if "EVIL" in line)
        assert not {"\x1b", "\u202e"} & set(prompt)
        tokens = MarkdownIt("commonmark").parse(folded("Prompt", prompt))
        assert [token.type for token in tokens] == ["html_block", "fence", "html_block"]
        assert tokens[1].content == f"{prompt}\n"


@given(st.integers(-10, 20_000), st.integers(1, 60))
def test_the_summarys_prompts_take_only_the_room_that_is_left(room, number):
    found = (finding(f"f{each}", explanation="é" * 3_000) for each in range(number))
    state = ReviewState(findings={each.id: TrackedFinding(finding=each, sha=SHA) for each in found})
    text = summary_prompts(state, ADDRESS, room)
    assert len(text.encode()) <= max(room, 0)
    assert room < 1_000 or "dagflow findings https://github.com/acme/shop/pull/7" in text


def test_an_inline_comment_that_is_nearly_full_goes_without_its_prompt():
    at = Anchor(sha=SHA, start_line=5, line=5, side="RIGHT")
    body = review_comment(finding(suggestion="x" * 64_300), at, Markers("pr-review"), ADDRESS)["body"]
    assert ("Prompt for" in body, len(body) < 65_536) == (False, True)


def test_the_summarys_prompts_show_as_one_line():
    state = ReviewState(findings={name: TrackedFinding(finding=finding(name), sha=SHA) for name in "abc"})
    text = summary_prompts(state, ADDRESS, 20_000)
    assert (text.count("<details>"), text.endswith("</details>\n\n</details>\n\n")) == (4, True)
