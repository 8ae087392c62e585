"""dagflow's SARIF is valid by the published schema, and has what GitHub's code scanning requires."""

import json
import os
from pathlib import Path

import jsonschema

from tests.support import specs
from tests.support.repos import claim, findings, quote


def check(log):
    """Checks a log, and returns its one run. The required fields are from GitHub's page "SARIF support"."""
    schema = json.loads(specs.tool("sarif-schema/package/lib/schemas/sarif-2.1.0-rtm.5.json").read_text())
    jsonschema.validate(log, schema)
    assert log["$schema"]
    (run,) = log["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for name, rule in rules.items():
        assert name
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        assert result["ruleId"] in rules
        assert result["message"]["text"]
        (location,) = result["locations"]
        place = location["physicalLocation"]
        assert place["artifactLocation"]["uri"].isascii()
        assert 1 <= place["region"]["startLine"] <= place["region"]["endLine"]
        assert run["columnKind"] == "utf16CodeUnits"
        assert 1 == place["region"]["startColumn"] <= place["region"]["endColumn"]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == len(
        run["results"]
    )
    return run


def test_findings_of_every_kind(buggy, dagflow, model):
    buggy.on_main({"old.py": "def gone():\n    return 1\n", "run.sh": "echo hello\n"})
    (buggy.root / "run.sh").chmod(0o755)
    names = ["café #1.py", os.fsdecode(b"caf\xe9.py")]
    buggy.commit({"old.py": None, "logo.png": b"\0", "broken.json": "{", **dict.fromkeys(names, "price = 1\n")})
    claims = [
        claim(suggestion="    return sum(values) / (len(values) or 1)"),
        claim(path=names[0], startLine=0, endLine=0, category="", title="", evidence=[quote("price = 1", 0, names[0])]),
        claim(path="old.py", title="Gone", category="A new kind", evidence=[quote("def gone():", 1, "old.py", "base")]),
    ]
    model.reviewer = findings(*claims)

    run = check(dagflow("review", "--format", "sarif").json)

    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    ends = {place["artifactLocation"]["uri"]: place["region"]["endColumn"] for place in places}
    assert ends == {"calc.py": 37, "caf%C3%A9%20%231.py": 10, "old.py": 12, "broken.json": 2}


def test_a_review_that_could_not_finish(buggy, dagflow):
    assert check(dagflow("review", "--format", "sarif").json)["invocations"][0]["executionSuccessful"] is False


def test_a_review_of_no_change(repo, dagflow, model):
    assert check(dagflow("review", "--format", "sarif").json)["results"] == []


def test_the_actions_report(runner):
    path = runner.pushed(action="opened").outputs["report-sarif"]

    assert len(check(json.loads(Path(path).read_text()))["results"]) == 1
