"""Commands and reports, with no runner installed."""

import json
import random
from contextlib import suppress

import pytest

from bot.review.agents.proof import with_lines_replaced
from bot.review.runners import reports, running
from bot.review.runners.rewriting import with_own_name
from bot.review.runners.table import RUNNERS, Target, runner_for
from bot.spec.commands import Command


def command(line, file, scripts=None):
    manifest = b"\xef\xbb\xbf" + json.dumps({"scripts": scripts}).encode()
    tester = running.Tester.of(Command(line), {"package.json": manifest}.get)
    return tester.runner.name, " ".join(tester.runner.arguments(tester.words, Target(file, "func TestA(t", "R")))


@pytest.mark.parametrize("runner", RUNNERS, ids=lambda runner: runner.name)
@pytest.mark.parametrize("wrapper", ["", "uv run --frozen ", "pnpm exec ", "nice /opt/tools/bin/"])
def test_each_runner_is_recognized_behind_a_wrapper(runner, wrapper):
    assert runner_for(f"{wrapper}{runner.test}".split()) is runner


@pytest.mark.parametrize(
    ("line", "file", "runner", "expected"),
    [
        ("python -m pytest", "t.py", "pytest", "python -m pytest --tb=short --junitxml=R t.py"),
        ("uv run -- pytest -s -- {file}", "t.py", "pytest", "uv run -- pytest -s --tb=short --junitxml=R t.py"),
        ("make pytest FILE={file}", "t.py", "JUnit XML", "make pytest FILE=t.py"),
        ("uv run --with pytest python -m unittest", "t.py", "unittest", "uv run --with pytest python -m unittest t.py"),
        (
            "go test -count 2 -race -run X {file}",
            "a/b_test.go",
            "Go",
            "go test ./a -json -count=1 -run=^(TestA)$ -race",
        ),
        ("go test -tags db ./...", "b_test.go", "Go", "go test ./ -json -count=1 -run=^(TestA)$ -tags db"),
        (
            "cargo +1.90 test -q --lib --features x",
            "tests/a.rs",
            "Cargo",
            "cargo +1.90 test --features x --quiet --manifest-path Cargo.toml --test a -- --logfile R",
        ),
        ("npm run unit", "a.test.js", "Jest", "npm run unit -- --coverage=false --json --outputFile=R a.test.js"),
        ("mvn test -Dtest={name}", "src/test/ATest.java", "JUnit XML", "mvn test -Dtest=ATest"),
        ("./pytest.sh {file} {report}", "t.py", "JUnit XML", "./pytest.sh t.py R"),
        ("npm run absent -- {file}", "a.test.js", "JUnit XML", "npm run absent -- a.test.js"),
    ],
)
def test_the_command_runs_only_the_new_test(line, file, runner, expected):
    assert command(line, file, {"unit": "tsc && jest --ci"}) == (runner, expected)


@pytest.mark.parametrize(
    ("path", "others", "expected"),
    [
        ("src/cart.test.ts", ["web/src/cart.test.ts"], "src/cart2.test.ts"),
        ("src/cart.test.ts", ["src/cart.test.tsx", "old/cart2.test.js"], "src/cart3.test.ts"),
        ("src/cart.test.ts", ["src/cart.ts", "src/my-cart.test.ts"], "src/cart.test.ts"),
        ("tests/test_cart.py", ["tests/test_cart/test_sum.py"], "tests/test_cart2.py"),
        ("cart/tests/total.rs", ["api/tests/total.rs"], "cart/tests/total2.rs"),
        ("cart/tests/total.rs", ["cart/src/total.rs"], "cart/tests/total.rs"),
        ("a/sum_test.go", ["b/sum_test.go"], "a/sum2_test.go"),
    ],
)
def test_a_test_gets_a_name_that_no_other_has(path, others, expected):
    assert with_own_name(path, "total", others) == (expected, "total")


def test_a_class_is_renamed_with_its_file():
    renamed = with_own_name("test/a/CartTest.java", "public class CartTest {}", ["test/b/CartTest.java"])

    assert renamed == ("test/a/Cart2Test.java", "public class Cart2Test {}")


def go(*events):
    return "\n".join(json.dumps(dict(zip(("Action", "Test", "Output"), each, strict=False))) for each in events)


def jest(*tests, name="/p/src/a.test.js"):
    results = [{"title": "it", "status": status, "failureMessages": [message]} for status, message in tests]
    return json.dumps({"testResults": [{"name": name, "assertionResults": results}]})


def junit(*cases):
    tests = (f'<testcase classname="{place}" name="{name}">{inside}</testcase>' for place, name, inside in cases)
    return f"<testsuites><testsuite>{''.join(tests)}</testsuite></testsuites>"


SAMPLES = [
    (reports.go, go(("run", "TestA"), ("fail", "TestA"), ("fail",)), "failed"),
    (reports.go, "FAIL\tshop [build failed]\n" + go(("fail",)), "broken"),
    (reports.go, go(("run", "TestA"), ("output", "TestA", "--- FAIL: TestA"), ("fail",)), "broken"),
    (reports.go, go(("run", "TestA"), ("output", "TestA", "panic: test timed out"), ("fail", "TestA")), "broken"),
    (reports.go, go(("run", "TestA"), ("pass", "TestA"), ("run", "TestA"), ("fail", "TestA")), "broken"),
    (reports.jest, jest(("failed", "SyntaxError: Invalid regular expression: /(/")), "failed"),
    (reports.jest, jest(("failed", "Error: expect(received)")), "failed"),
    (reports.jest, jest(("failed", 'Error: thrown: "Exceeded timeout of 5 ms')), "broken"),
    (reports.jest, jest(("failed", ""), name="/p/src/other.test.js"), "broken"),
    (reports.jest, jest(("failed", ""), ("pending", "")), "skipped"),
    (reports.junit, junit(("src/a.test.js", "src/a.test.js", "<failure/>")), "broken"),
    (reports.junit, junit(("src/a.test.js", "it", ""), ("old/a.test.js", "it", "<failure/>")), "passed"),
    (reports.junit, junit(("src/a.test.js", "it", '<error type="java.lang.NullPointerException"/>')), "failed"),
    (reports.junit, junit(("src/a.test.js", "it", '<error type="java.lang.NoClassDefFoundError"/>')), "broken"),
    (reports.junit, junit(("src/a.test.js", "it", "<failure>Timeout of 5ms exceeded.</failure>")), "broken"),
    (reports.junit, junit(("src/a.test.js", "&quot;before all&quot; hook", "<failure/>")), "broken"),
    *(
        (reports.junit, junit(("src/a.test.js", name, inside)), "broken")
        for name, inside in [
            ("", '<error type="java.lang.IllegalStateException"/>'),
            ("initializationError", '<error type="java.lang.IllegalStateException"/>'),
            ("it", '<error type="a.B" message="no">a.B: no\n\tat shop.NewTest.setUp(NewTest.java:9)</error>'),
            ("it", '<error type="java.util.concurrent.TimeoutException" message="it() timed out after 1 second"/>'),
            ("it", '<failure type="test timeout"/>'),
            ("it", '<failure type="test abort" message="process aborted with signal 9"/>'),
        ]
    ),
    *(
        (reports.junit, junit(("a.test", name, f"<failure>no\n\tat a.test.{method}(A.java:9)</failure>")), ending)
        for name, method, ending in [
            ("sums()", "init", "broken"),
            ("sums(int)[1]", "lambda$sums$0", "failed"),
            ("It adds up", "sums", "failed"),
        ]
    ),
    (reports.libtest, "ok a\nfailed: test did not panic as expected b\n", "failed"),
]


@pytest.mark.parametrize(("read", "report", "ending"), SAMPLES, ids=range(len(SAMPLES)))
def test_only_a_test_that_ran_passes_or_fails(read, report, ending):
    assert running.judge(list(read(report.encode())), "src/a.test.js", exited_well=True).ending.value == ending


@pytest.mark.parametrize(("other", "ending"), [("old.test.js", "passed"), ("vitest unhandled errors", "broken")])
def test_another_files_failure_explains_the_exit_code(other, ending):
    suite = f'<testsuite name="{other}"><testcase name="it"><error type="Error"/></testcase></testsuite>'
    cases = reports.junit(junit(("src/a.test.js", "it", "")).replace("</testsuite>", f"</testsuite>{suite}").encode())

    assert running.judge(cases, "src/a.test.js", exited_well=False).ending.value == ending


def test_a_damaged_report_is_read_or_refused():
    chance = random.Random(1)
    for _ in range(2_000):
        report = bytearray(chance.choice(SAMPLES)[1].encode())
        at = chance.randrange(len(report))
        report[at : at + chance.randrange(9)] = chance.choice([chance.randbytes(2), b"[" * 5_000, b"<a>" * 500, b""])
        for read in (reports.go, reports.jest, reports.junit, reports.libtest, reports.events):
            with suppress(reports.MalformedReport):
                running.judge(list(read(bytes(report))), "src/a.test.js", exited_well=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"a\nb\nc", b"x\ny\nc"), (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfx\r\ny\r\n"), (b"a\x0c\nb", b"x\ny")],
)
def test_a_suggestion_is_tried_in_the_files_own_form(content, expected):
    assert with_lines_replaced(content, 1, 2, "x\ny\n") == expected
