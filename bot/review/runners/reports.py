"""Reads the reports of test runners. A report comes from the code under review, so any of it may be malformed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pydantic import BaseModel, Field, ValidationError


class Ending(Enum):
    PASSED = "passed"
    FAILED = "failed"
    """The test itself ran, and failed."""
    SKIPPED = "skipped"
    BROKEN = "broken"
    """It could not be loaded or set up, or did not finish."""


@dataclass
class Case:
    """One test in a report."""

    name: str
    ending: Ending
    message: str = ""
    place: str | None = None
    """Its file, class or suite. None if the runner was told to run no other file's tests."""


class MalformedReport(ValueError):
    pass


STARTED = "it did not finish"
_NOT_A_TEST = re.compile(r'"(before|after) (all|each)" hook|(initializationError|executionError|classMethod)?$')
"""The names under which Mocha and Java's runners report a failure around the tests."""
IN_SET_UP = r"(?m)(?:\bin |\bdef |\bat [\w.$]+\.)(?:setUp|tearDown|asyncSetUp|asyncTearDown)(?:Class)?(?:\(|$)"
"""A pattern for a Python or Java trace that goes through a set-up method. Runners report it as the test's failure."""


def junit(report: bytes) -> list[Case]:
    root = _xml(report)
    if root.tag not in ("testsuites", "testsuite"):
        raise MalformedReport
    return [_junit_case(test, suite) for suite in root.iter() for test in suite if test.tag == "testcase"]


def _junit_case(test: Element, suite: Element) -> Case:
    name = test.get("name", "")
    places = [suite.get("file"), suite.get("name"), test.get("file"), test.get("classname") or name]
    faults = [each for each in test if each.tag in ("failure", "error")]
    said = (filter(None, [each.get("type"), each.get("message", each.text)]) for each in faults)
    # Java's `error` is an exception in the test, and has a type. pytest's is one around it, and has none.
    if any((each.tag == "error" and not each.get("type")) or _is_in_a_hook(test, each.text) for each in faults):
        ending = Ending.BROKEN
    elif faults:
        is_a_test = not _NOT_A_TEST.match(name) and suite.get("name") != "vitest unhandled errors"
        ending = Ending.FAILED if is_a_test else Ending.BROKEN
    else:
        ending = Ending.PASSED if test.find("skipped") is None else Ending.SKIPPED
    return Case(name, ending, "\n".join(map(": ".join, said)), " ".join(filter(None, places)))


def _is_in_a_hook(test: Element, trace: str | None) -> bool:
    """Says whether a trace goes through `setUp`, or through a Java test's class but not through its method."""
    method = re.fullmatch(r"(\w+)([(\[].*)?", test.get("name", ""))
    called = re.findall(rf"\tat {re.escape(test.get('classname', ''))}\.([\w$]+)\(", trace or "")
    return bool(re.search(IN_SET_UP, trace or "") or (method and called and method[1] not in " ".join(called)))


def _xml(report: bytes) -> Element:
    """Parses XML. A document with a DOCTYPE is refused, so no entity is ever expanded or fetched."""

    def refuse(*_: object) -> None:
        raise MalformedReport

    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = tree.data, refuse
    try:
        parser.Parse(report, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise MalformedReport from error
    return tree.close()


class _JestTest(BaseModel):
    title: str
    status: str
    messages: list[str] | None = Field(None, alias="failureMessages")


class _JestFile(BaseModel):
    name: str
    message: str = ""
    tests: list[_JestTest] = Field(alias="assertionResults")


class _JestReport(BaseModel):
    files: list[_JestFile] = Field(alias="testResults")


def jest(report: bytes) -> Iterator[Case]:
    try:
        files = _JestReport.model_validate_json(report).files
    except ValidationError as error:
        raise MalformedReport from error
    for file in files:
        if not file.tests:
            yield Case(file.name, Ending.BROKEN, file.message, file.name)
        for test in file.tests:
            message = "\n".join(test.messages or ())
            ending = {"passed": Ending.PASSED, "failed": Ending.FAILED}.get(test.status, Ending.SKIPPED)
            yield Case(test.title, Ending.BROKEN if "_callCircusHook" in message else ending, message, file.name)


class _Event(BaseModel):
    name: str
    ending: Ending
    message: str = ""
    place: str | None = None


def events(report: bytes) -> Iterator[Case]:
    """Reads what dagflow's own reporters write: one test on each line. A later line for a test replaces an earlier."""
    try:
        read = [_Event.model_validate_json(line) for line in report.splitlines()]
    except ValidationError as error:
        raise MalformedReport from error
    finished = {each.name for each in read if each.message != STARTED}
    return (Case(**dict(each)) for each in read if each.message != STARTED or each.name not in finished)


_GO_CRASH = re.compile(r"panic: |fatal error: (stack overflow|concurrent map|sync: |all goroutines are asleep)")
"""A fault that ends the process, such as a goroutine's panic, leaves the running test with no event for its end."""


class _GoEvent(BaseModel):
    action: str = Field(alias="Action")
    test: str = Field("", alias="Test")
    output: str = Field("", alias="Output")


def _go_events(report: bytes) -> Iterator[_GoEvent]:
    for line in report.splitlines():
        with suppress(ValidationError):  # Before Go 1.24, a build's failure is a plain line among the events.
            yield _GoEvent.model_validate_json(line)


def go(report: bytes) -> list[Case]:
    endings = {"run": Ending.BROKEN, "pass": Ending.PASSED, "fail": Ending.FAILED, "skip": Ending.SKIPPED}
    cases: dict[str, Case] = {}
    for event in _go_events(report):
        if event.action == "run" and event.test in cases:  # A package and its `_test` package may each have the name.
            return [Case(event.test, Ending.BROKEN)]
        if event.test and event.action in endings:
            cases[event.test] = Case(event.test, endings[event.action], STARTED if event.action == "run" else "")
        elif event.output.startswith("panic: test timed out"):  # Older versions then report the test as failed.
            return [Case(event.test, Ending.BROKEN, event.output)]
        elif event.test in cases and _GO_CRASH.match(event.output):
            cases[event.test] = Case(event.test, Ending.FAILED)
    return list(cases.values())


def go_output(stdout: str) -> str:
    return "".join(event.output for event in _go_events(stdout.encode()))


def libtest(report: bytes) -> Iterator[Case]:
    """Reads the log that Rust's test harness writes with `--logfile`: a result and a name on each line."""
    endings = {"ok": Ending.PASSED, "failed": Ending.FAILED, "ignored": Ending.SKIPPED}
    for result, name in re.findall(r"(?m)^(ok|failed|ignored)[ :](.+)$", report.decode(errors="replace")):
        yield Case(name, endings[result])
