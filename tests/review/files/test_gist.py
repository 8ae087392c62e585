"""The summarizer's excerpt shows the main edit of a change."""

from bot.review.files.gist import MAX_CHARS
from tests.support.repos import module


def test_source_code_gets_the_room_before_configuration_imports_and_deleted_fixtures(repo, dagflow, model):
    repo.on_main({f"tests/fixtures/{number}.txt": module(f"fixture{number}", 40) for number in range(15)})
    repo.commit(
        {
            **{f".github/{number}.yml": f"name: job {number}\n" for number in range(15)},
            **{f"tests/fixtures/{number}.txt": None for number in range(15)},
            "src/core.py": "import os\n" * 30 + module("core", 300),
        }
    )

    dagflow.review()

    excerpt = model.summaries[0].prompt.partition("where lines are left out")[2].strip()
    assert "core_60 =" in excerpt
    assert "import os" not in excerpt
    assert len(excerpt) <= MAX_CHARS
