"""Input far past a stated limit, given to the real command under caps on its memory and its processor time."""

import json
import resource
import subprocess

import pytest

from tests.support.command import EXECUTABLE
from tests.support.nodes import SHELL, agent, document, gate, loop, mapped, python

MEGABYTES, CPU_SECONDS = 1_000, 30


def _capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS,) * 2)


@pytest.fixture
def capped(repo):
    def run(*arguments):
        done = subprocess.run(
            [EXECUTABLE, *map(str, arguments)], cwd=repo.root, capture_output=True, text=True, preexec_fn=_capped
        )
        assert done.returncode in (0, 2, 3) and "Traceback" not in done.stderr, done.stderr[-500:]
        return done.stdout + done.stderr

    return run


def nested_loops(depth):
    return (
        [loop(f"l{depth}", nested_loops(depth - 1), most=100, convergence=False)]
        if depth
        else [{"id": "a", "type": "reduce_agent"}]
    )


WORKFLOWS = {
    "aliases": (
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
        "too-large",
    ),
    "depth": ("[" * 400_000, "nesting depth"),
    "a number": ("a: " + "9" * 900_000, "syntax"),
    "faults": (document(*(gate(f"n{n}", f"m{n}") for n in range(10_000))), "missing-dependency"),
    "a cycle": (document(*(gate(f"n{n}", f"n{(n + 1) % 10_000}") for n in range(10_000))), "[cycle]"),
    "products": (
        document(*(gate(f"n{n}", produces=f"p{n}") for n in range(5_000)), gate("x", produces="p0")),
        "overlapping",
    ),
    "a selector": (document(gate("a", when="(" * 100_000)), "bad-selector"),
    "a pattern": (document(gate("a", produces={"path": "x", "check": "grep:((a{999}){999}){999}"})), "bad-pattern"),
    "a write set": (
        document(agent("a", writeSet=["*a" * 40 + "*b"]), agent("b", writeSet=["a" * 99])),
        "6 wildcards",
    ),
    "loops": (
        document(*nested_loops(5), limits={"maxIterations": 100, "maxExpandedNodes": 2_000}),
        "maxExpandedNodes",
    ),
    "items": (document(mapped("a", items=[0] * 150_000)), "maxExpandedNodes"),
    "output": (document(python("a", "while True: print('x' * 9999)"), permissions=SHELL), "more than 2 MB"),
}


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_workflow(capped, tmp_path, name):
    content, said = WORKFLOWS[name]
    (tmp_path / "w.yml").write_text(content if isinstance(content, str) else json.dumps(content, separators=(",", ":")))

    assert said in capped("workflow", "run", tmp_path / "w.yml")


def test_files_that_never_end(capped, tmp_path):
    with (tmp_path / "huge.yml").open("wb") as file:
        file.truncate(5_000_000_000)

    assert "over 1 MB" in capped("workflow", "validate", tmp_path / "huge.yml")
    assert "over 1 MB" in capped("review", "--config", "/dev/zero")
    assert "over 20 MB" in capped("review", "--sarif", tmp_path / "huge.yml")
    assert "over 20 MB" in capped("review", "--sarif", "/dev/zero")


def test_a_change(capped, repo):
    hard = {"big.py": "x = 1\n" * 5_000_000, "line.js": "a" * 1_900_000, "deep.py": "x = " + "[" * 100_000}
    repo.commit(hard | {"words.py": "password = " * 150_000, "notes.md": "`" * 1_000_000})

    said = capped("review", "--estimate")

    assert "big.py: over 2 MB" in said
