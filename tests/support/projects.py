"""A small pytest project around `calc.py`, and a model that finds, reproduces and fixes its bug."""

import shlex
import sys

from tests.support.model import Reply
from tests.support.repos import quote, review_the_guard

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider --disable-plugin-autoload"
CONFIG = f"test: {PYTEST} {{file}}\ncheck: {PYTEST}\n"
FILES = {
    ".dagflow/config.yml": CONFIG,
    "README.md": "The mean of no values is 0.\n",
    "tests/test_calc.py": "from calc import mean\n\n\ndef test_mean():\n    assert mean([1, 3]) == 2\n",
}
PROOF = {
    "path": "tests/test_empty.py",
    "content": "from calc import mean\n\n\ndef test_empty():\n    assert mean([]) == 0\n",
    "basis": quote("The mean of no values is 0.", 1, "README.md"),
}


def edit(old, new, path="calc.py"):
    return "edit", {"path": path, "old": old, "new": new}


def write(path, content="x = 1\n"):
    return "write", {"path": path, "content": content}


FIX = edit("/ len(values)", "/ (len(values) or 1)")


def editing(*calls):
    """A writer that makes these calls, and is then done."""
    return lambda call: Reply(tools=list(calls)) if call.turn == 1 and calls else {"summary": "Guarded it."}


def find_prove_and_fix(model, test=PROOF):
    review_the_guard(model)
    judge = model.verifier
    model.verifier = lambda call: judge(call) | ({"test": test} if "test" in call.schema["properties"] else {})
    model.other = editing(FIX)


def fields(call):
    return set(call.schema["properties"])


def carry_out(size):
    """Answers every agent of the profile `task`, whose router gives this size."""

    def answer(call):
        if "size" in fields(call):
            assert "tools" not in call.body
            return {"size": size} if size else Reply(stop="refusal")
        if "steps" in fields(call):
            return {"steps": "Guard it.", "files": ["calc.py"]}
        return {"answer": "Here.", "evidence": []} if "answer" in fields(call) else editing(FIX, write("more.py"))(call)

    return answer
