from hypothesis import given
from hypothesis import strategies as st

from bot.code.source import Source
from bot.credentials import Masker
from bot.git.change import Change
from bot.git.patch import patch_of
from bot.git.refs import resolve_range
from bot.git.repository import Git

LINES = st.lists(
    st.sampled_from(["def f():", "    a", "    b", "", "c", "@@ -1 +1 @@", "+", "-", "\x0c", "é\rx"]), max_size=25
)


@given(LINES, LINES, st.booleans())
def test_a_patch_turns_base_into_head_and_numbers_every_row_truly(repo, home, old, new, final_newline):
    text = "".join(f"{line}\n" for line in new)
    repo.commit({"f.py": "".join(f"{line}\n" for line in old)})
    repo.write({"f.py": text if final_newline or not new or not new[-1] else text[:-1]})
    git = Git(repo.root, home)
    change = Change(git, resolve_range(git, "HEAD", None), Masker())

    rows = patch_of(change, change.files["f.py"]) if change.files else []

    assert all(row.text == (old if row.sign == "-" else new)[row.number - 1] for row in rows if row.sign != "…")
    removed, added = ({row.number for row in rows if row.sign == sign} for sign in "-+")
    assert [t for n, t in enumerate(old, 1) if n not in removed] == [t for n, t in enumerate(new, 1) if n not in added]


@given(st.lists(st.text("ab ", max_size=4), min_size=1, max_size=12), st.data())
def test_a_quote_is_found_at_the_line_it_was_taken_from(lines, data):
    source = Source("f.txt", "".join(f"{line}\n" for line in lines))
    number = data.draw(st.integers(1, len(lines)))

    found = source.find(lines[number - 1], near=number)

    assert found == (range(number, number + 1) if lines[number - 1].strip() else None)
