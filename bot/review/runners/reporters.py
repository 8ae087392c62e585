"""Small reporters, for runners that write no report, or one that does not say which file a test is in."""

from urllib.parse import quote

from bot.review.runners.reports import IN_SET_UP, STARTED

_NODE = """
export default async function* (events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details.error, kind = error?.failureType;
    if (kind === "subtestsFailed" || (!error && data.details.type === "suite")) continue;
    const ran = data.details.type !== "suite" && /^(testCodeFailure|uncaughtException|unhandledRejection)$/.test(kind);
    const ending = data.skip || data.todo ? "skipped" : !error ? "passed" : ran ? "failed" : "broken";
    const message = `${error?.cause?.name ?? "Error"}: ${error?.message}`;
    yield JSON.stringify({ name: data.name, ending, message, place: data.file }) + "\\n";
  }
}
"""
NODE = f"data:text/javascript,{quote(' '.join(_NODE.split()))}"

_PYTHON = """


def _dagflow_record(name, ending, message="", trace=""):
    import json, re

    ending = "broken" if re.search({in_set_up!r}, trace) else ending
    with open(_dagflow_report, "a") as report:
        report.write(json.dumps(dict(name=name, ending=ending, message=message)) + "\\n")


def _dagflow_watch(test):
    for each in test if hasattr(test, "__iter__") else ():
        _dagflow_watch(each)
    if hasattr(test, "__iter__"):
        return
    run, name = test.run, test.id()
    _dagflow_record(name, "broken", {started!r})

    def watched(result):
        lists = [result.failures, result.errors, result.skipped, result.expectedFailures]
        sizes = [len(each) for each in lists]
        run(result)
        failures, errors, skipped, expected = (each[size:] for each, size in zip(lists, sizes))
        trace = "".join(text for _, text in failures + errors)
        ending = "failed" if trace else "skipped" if skipped or expected else "passed"
        said = [line for line in trace.splitlines() if line and not line.startswith((" ", "Traceback"))]
        _dagflow_record(name, ending, "\\n".join(said), trace)
        return result

    test.run = watched


def load_tests(loader, tests, pattern):
    _dagflow_watch(tests)
    return tests


def pytest_runtest_logreport(report):
    if report.nodeid.split("::")[0].split("/")[-1] == {file!r} and (report.when == "call" or not report.passed):
        ending = "broken" if report.failed and report.when != "call" else report.outcome
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", report.longreprtext)
        _dagflow_record(report.nodeid, ending, message, report.longreprtext)


import os as _dagflow_os

_dagflow_report = _dagflow_os.path.join(_dagflow_os.path.dirname(_dagflow_os.path.abspath(__file__)), {report!r})
pytest_plugins = [__name__]
"""


def for_python(file: str, report: str) -> str:
    """Returns code for the end of a test file. Its hooks write a report under unittest or pytest, however started."""
    return _PYTHON.format(file=file, report=report, started=STARTED, in_set_up=IN_SET_UP)
