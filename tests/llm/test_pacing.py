import pytest

from tests.support.nodes import mapped


@pytest.mark.parametrize("fields", [{}, {"maxTurns": 1}, {"tools": False}], ids=["tools", "one turn", "no tools"])
def test_mapped_agents_read_their_shared_prefix_from_the_cache(run, model, fields):
    model.delay_first_reply()
    model.other = lambda call: {"answer": "Done."}

    run(mapped("each", items=[1, 2, 3], prompt="Follow this rule. " * 2_000 + "\n\nDo {{item}}.", **fields))

    assert [call.usage["cache_read_input_tokens"] > 0 for call in model.calls] == [False, True, True]
