import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.rounds.commands.grammar import Command, commands_in


@pytest.mark.parametrize(
    "body",
    [
        "/dagflow approve",
        "  /DAGFLOW\tApprove.  \r\n",
        "/dagflow\u00a0approve",
        "Fine by me.\r\n/dagflow approve\r\nThanks!",
        "> Something quoted\n\n/dagflow approve",
        "/dagflow approve\r\n\r\nOn Mon, 4 Jan 2027, bot <a@example.com>\r\nwrote:\r\n> /dagflow reject",
        "/dagflow approve\n-- \nA signature",
        "/dagflow approve\n\n-----Original Message-----\nFrom: bot\n\n/dagflow reject",
        "/dagflow approve\n\nFrom: bot\nSent: Monday\n\n/dagflow reject",
    ],
)
def test_a_command_as_people_write_it(body):
    assert commands_in(body) == [Command("approve", "")]


@pytest.mark.parametrize(
    "body",
    [
        "> /dagflow approve",
        "> They said:\n/dagflow approve",
        "```\n/dagflow approve\n```",
        "~~~\n/dagflow approve",
        "    /dagflow approve",
        "`/dagflow approve`",
        "Type `this:\n/dagflow approve` there",
        "Should I /dagflow approve?",
        "- /dagflow approve",
        "# /dagflow approve",
        "<!--\n\n/dagflow approve\n\n-->",
        "<blockquote>\n\n/dagflow approve\n\n</blockquote>",
        "/dagflow/approve.py is the file",
        "/dagflows approve",
    ],
)
def test_what_only_mentions_a_command_is_none(body):
    assert commands_in(body) == []


@given(
    st.lists(st.sampled_from(["/dagflow approve", "\n", "\r\n", "\n\n", " ", "`", "```", "text", "<b>", "---"])).map(
        "".join
    )
)
def test_nothing_inside_a_quote_or_a_fence_is_a_command(text):
    commands_in(text)

    assert commands_in("\n".join(f"> {line}" for line in text.splitlines())) == []
    assert commands_in(f"~~~\n{text}\n~~~") == []
