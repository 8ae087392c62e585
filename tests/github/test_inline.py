"""A finding can be read back from its inline comment, for when the state is lost."""

from datetime import UTC, datetime

import pytest

from bot.github import inline
from bot.github.api import Address
from bot.github.markers import Markers
from bot.github.models import Comment
from bot.review.findings import Finding
from bot.rounds.stored.tracked import Anchor
from tests.support.repos import claim

MARKERS, NOW = Markers("pr-review"), datetime(2027, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("status", ["open", "fixed", "dismissed"])
@pytest.mark.parametrize(
    "text", ["Plain", r"`a\.b` is **not** <b>[safe](x)</b>: 2 * 3 & $4", "> ✅ Fixed in `abc`", "日本語_"]
)
def test_its_text_and_its_fix_survive(text, status):
    finding = Finding.model_validate({**claim(), "id": "0123abcd", "source": "a:b", "title": text, "explanation": text})
    at = Anchor(sha="1" * 40, start_line=5, line=5, side="RIGHT")
    posted = inline.review_comment(finding, at, MARKERS, Address("https://example.com", "a/b", 1))
    body = inline.with_status(inline.with_status(posted["body"], "fixed", "3" * 40), status, "2" * 40)

    read = inline.finding_in(Comment(id=1, created_at=NOW, updated_at=NOW, **posted | {"body": body}), MARKERS, at.sha)

    kept = {"id", "source", "severity", "category", "path", "start_line", "title", "explanation"}
    assert read.finding.model_dump(include=kept) == finding.model_dump(include=kept)
    assert read.fixed_in == ("2222222" if status == "fixed" else None)
