"""The test runners that dagflow knows: where a test goes, how to run just that one, and where the report is."""

import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bot.review.runners import reporters, reports
from bot.review.runners.reports import Case


@dataclass(frozen=True)
class Target:
    """The test to run."""

    file: str
    """Its path, from the folder in which the command runs."""
    content: str
    report: str
    """A file name that is new for each run, so that no earlier report can be taken for this one's."""


@dataclass(frozen=True)
class Runner:
    name: str
    recognized_by: str
    """A pattern for the words of a command. It is searched for, so a wrapper such as `uv run` may come first."""
    test: str
    """The usual value of the config's `test`."""
    check: str
    """The usual value of the config's `check`."""
    files: str
    """A pattern for the paths of the test files that it runs."""
    example: str
    """Such a path."""
    advice: str
    """Tells the verifier what test to write, and where."""
    arguments: Callable[[list[str], Target], list[str]]
    """Turns the configured command into one that runs the target and reports on it."""
    read: Callable[[bytes], Iterable[Case]]
    reports_to_stdout: bool = False
    """Otherwise the report is the file that the target names."""
    readable: Callable[[str], str] = str
    """Turns its standard output into text for people."""
    passing_codes: tuple[int, ...] = (0,)
    hides_hooks: bool = False
    """Whether its report may give a `beforeEach` hook's failure as the test's own."""


def with_file(words: list[str], target: Target) -> list[str]:
    """Fills in the placeholders. A command that has no place for the test gets the file as its last argument."""
    name = posixpath.splitext(posixpath.basename(target.file))[0]
    words = words if any("{file}" in word or "{name}" in word for word in words) else [*words, "{file}"]
    values = {"{file}": target.file, "{name}": name, "{report}": target.report}
    return [re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], word) for word in words]


def _adding(*options: str) -> Callable[[list[str], Target], list[str]]:
    def arguments(words: list[str], target: Target) -> list[str]:
        ends_the_options = words[-2:] == ["--", "{file}"] and words[0] != "npm"  # npm's own options end there.
        return with_file([*(words[:-2] if ends_the_options else words), *options], target)

    return arguments


def _unittest(words: list[str], target: Target) -> list[str]:
    """`discover` takes no file, but a pattern for the file's name."""
    if "discover" in words:
        words = [*(word for word in _without(words, "-p", "--pattern") if word != "{file}"), "-p", "{name}.py"]
    return with_file(words, target)


def _node(words: list[str], target: Target) -> list[str]:
    kept = _without(words, "--test-reporter", "--test-reporter-destination")
    ours = [
        *("--test-reporter=spec", "--test-reporter-destination=stdout"),
        *(f"--test-reporter={reporters.NODE}", "--test-reporter-destination={report}"),
    ]
    at = kept.index("--test")  # Node reads no option that comes after a file.
    return with_file([*kept[:at], *ours, *kept[at:]], target)


def _go(words: list[str], target: Target) -> list[str]:
    """Go runs packages, not files. So this names the file's package, and the tests that the file declares."""
    names = re.findall(r"(?m)^func\s+(Test\w*)\s*\(", target.content)
    at = words.index("test", 1) + 1
    given = _without(words[at:], "-run", "-count", "-coverpkg", "-coverprofile")
    options = [word for word in given if not re.search(r"^\.(/|$)|^[^-].*\.\.\.$|\{file}", word)]
    package = posixpath.join(".", posixpath.dirname(target.file))
    return [*words[:at], package, "-json", "-count=1", f"-run=^({'|'.join(names)})$", *options]


def _cargo(words: list[str], target: Target) -> list[str]:
    """Builds the file as an integration test of the crate that holds it."""
    at = words.index("--") if "--" in words else len(words)
    others = re.compile(r"--(all-targets|lib|bins|tests|examples|benches|doc|quiet)|-q|\{file}")
    kept = [word for word in _without(words[:at], "--test", "--manifest-path") if not others.fullmatch(word)]
    manifest = posixpath.normpath(posixpath.join(posixpath.dirname(target.file), "../Cargo.toml"))
    ours = ["--quiet", "--manifest-path", manifest, "--test", "{name}", "--", "--logfile", "{report}"]
    return with_file([*kept, *ours, *(word for word in words[at + 1 :] if word != "{file}")], target)


def _without(words: list[str], *options: str) -> list[str]:
    """Removes these options with their values."""
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before not in options and word.partition("=")[0] not in options]


_SCRIPT = r"\.[cm]?[jt]sx?$"
_AS_THE_OTHERS = "Put it beside the project's other tests, name it as they are named, and import the code as they do."

RUNNERS = (
    Runner(
        name="pytest",
        recognized_by=r"py\.?test(-3)?",
        test="pytest -q {file}",
        check="pytest -q",
        files=r"\.py$",
        example="tests/test_proof.py",
        advice=f"Write a pytest file with one function whose name starts with `test_`. {_AS_THE_OTHERS}",
        arguments=_adding("--tb=short", "--junitxml={report}"),  # Shorter traces do not show `setUp`.
        read=reports.junit,
        passing_codes=(0, 1),  # One file alone misses a project's threshold for coverage.
    ),
    Runner(
        name="unittest",
        recognized_by=r"-m ?unittest",
        test="python -m unittest {file}",
        check="python -m unittest",
        files=r"\.py$",
        example="tests/test_proof.py",
        advice=f"Write a file with one `unittest.TestCase` class that has one test method. {_AS_THE_OTHERS}",
        arguments=_unittest,
        read=reports.events,
    ),
    Runner(
        name="Vitest",
        recognized_by=r"vitest(\.m?js|@\S+)?",
        test="npx vitest run {file}",
        check="npx vitest run",
        files=_SCRIPT,
        example="src/proof.test.ts",
        advice=f"Write a Vitest file with one `test`, and import `test` and `expect` from `vitest`. {_AS_THE_OTHERS}",
        arguments=_adding(
            "--run", "--coverage.enabled=false", "--reporter=default", "--reporter=junit", "--outputFile={report}"
        ),
        read=reports.junit,
        hides_hooks=True,
    ),
    Runner(
        name="Jest",
        recognized_by=r"jest(\.js|@\S+)?|(react-scripts|craco) test",
        test="npx jest {file}",
        check="npx jest",
        files=_SCRIPT,
        example="src/proof.test.js",
        advice=f"Write a Jest file with one `test`. {_AS_THE_OTHERS}",
        arguments=_adding("--coverage=false", "--json", "--outputFile={report}"),
        read=reports.jest,
        hides_hooks=True,
    ),
    Runner(
        name="Node",
        recognized_by=r"(node|tsx)( \S+)* --test",
        test="node --test {file}",
        check="node --test",
        files=_SCRIPT,
        example="test/proof.test.js",
        advice=f"Write a file with one `test` from `node:test`, which checks with `node:assert`. {_AS_THE_OTHERS}",
        arguments=_node,
        read=reports.events,
    ),
    Runner(
        name="Go",
        recognized_by="go test",
        test="go test ./...",
        check="go test ./...",
        files=r"_test\.go$",
        example="proof_test.go",
        advice="Write a file whose name ends in `_test.go`, in the folder and the package of the code that it tests. "
        "Give it one function `TestXxx(t *testing.T)`, with a name that the package does not have yet.",
        arguments=_go,
        read=reports.go,
        reports_to_stdout=True,
        readable=reports.go_output,
    ),
    Runner(
        name="Cargo",
        recognized_by=r"cargo( [+-]\S+)* test",
        test="cargo test",
        check="cargo test",
        files=r"(^|/)tests/[\w-]+\.rs$",
        example="tests/proof.rs",
        advice="Write an integration test with one `#[test]` function: a file `tests/NAME.rs` in the folder of the "
        "crate's `Cargo.toml`. It can use only what the crate makes public.",
        arguments=_cargo,
        read=reports.libtest,
    ),
)
OTHER = Runner(
    name="JUnit XML",
    recognized_by="",
    test="",
    check="",
    files="",
    example="",
    advice=f"Write a file with one test, for the framework that the project's tests use. {_AS_THE_OTHERS} "
    "Put the file's name, without its extension, in the name of the test or of its class.",
    arguments=with_file,
    read=reports.junit,
)
"""Any other command. It must write JUnit XML, to `{report}` or to any `.xml` file in the project."""


_BEFORE_A_NAME = ("make", "just", "task", "-e", "-s", "--with", "--group", "--extra", "--package")
"""What follows one of these may be called `pytest`, but is a target, an environment or a package."""


def runner_for(words: list[str]) -> Runner:
    """Returns the runner that a command names first, or `OTHER`."""
    programs = _without(words, *_BEFORE_A_NAME)
    line = " ".join(word.replace(" ", "_") for word in programs)
    found = ((re.search(rf"(^|[ /])({runner.recognized_by})( |$)", line), runner) for runner in RUNNERS)
    named = [(match.start(), runner) for match, runner in found if match]
    return min(named, key=lambda each: each[0])[1] if named else OTHER
