"""The runners that start quickly, in the real sandbox. tests/real has the others."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.projects import PYTEST
from tests.support.runners import check_endings

pytestmark = pytest.mark.usefixtures("sandbox")
needs_node = pytest.mark.skipif(not shutil.which("npm"), reason="needs Node")

UNITTEST = f"{sys.executable} -m unittest"
PYTEST_CASES = {
    "def test_it():\n    print('FAILED test_new.py:1 ImportError, 1 skipped')\n": "passed",
    "def test_it():\n    print('No module named x, 1 passed')\n    assert 1 == 2\n": "failed",
    "import absent\n": "broken",
    "def test_it():\n    import absent\n": "broken",
    "def test_it(no_such_fixture):\n    pass\n": "broken",
    "import pytest\ndef test_it():\n    pytest.skip()\n": "skipped",
}


def case(body, more="pass"):
    return f"import unittest\nclass It(unittest.TestCase):\n    {more}\n    def test_it(self):\n        {body}\n"


FAILS_IN_SET_UP = case("pass", "def setUp(self): 1 / 0")


def node(body, options="{}"):
    return f"const test = require('node:test');\ntest('it', {options}, async () => {{ {body} }});\n"


def test_pytest(repo):
    repo.commit({"unfinished.py": "def (", "tests/test_old.py": "def test_new():\n    assert False\n"})
    more = {"x = 1\n": "broken", "import os\ndef test_it():\n    os._exit(0)\n": "broken"}
    more["def test_it():\n    import unfinished\n"] = more["async def test_it():\n    pass\n"] = "broken"
    more[FAILS_IN_SET_UP] = more["from unittest import mock\n@mock.patch('os.gone')\ndef test_it(m): pass\n"] = "broken"

    check_endings(repo, f"{PYTEST} --tb=no tests", "tests/test_new.py", PYTEST_CASES | more)


def test_unittest(repo):
    expected = {
        case("pass"): "passed",
        case("self.assertEqual(1, 2)"): "failed",
        case("1 / 0"): "failed",
        case("with self.subTest(): self.fail()"): "failed",
        case("import absent"): "broken",
        FAILS_IN_SET_UP: "broken",
        case("pass", "setUpClass = classmethod(lambda cls: 1 / 0)"): "broken",
        case("import os; os._exit(0)"): "broken",
        case("self.skipTest('no')"): "skipped",
        "import absent\n": "broken",
        "def test_it():\n    assert False\n": "broken",
    }

    check_endings(repo, UNITTEST, "tests/test_new.py", expected)


def test_unittest_discover(repo):
    repo.commit({"tests/test_old.py": case("self.fail()")})
    expected = {case("pass"): "passed", case("1 / 0"): "failed"}

    check_endings(repo, f"{UNITTEST} discover -s tests -p 'test_*.py'", "tests/test_new.py", expected)


@pytest.mark.parametrize(
    ("runner", "expected"),
    [(PYTEST, dict(list(PYTEST_CASES.items())[:4])), (UNITTEST, {case("pass"): "passed", case("1 / 0"): "failed"})],
    ids=["pytest", "unittest"],
)
def test_a_script_around_a_python_runner_needs_no_change(repo, runner, expected):
    repo.commit({"api/run.sh": f'true && {runner} "$1" | tail -3\n'})
    pythons = [Path(sys.prefix), Path(sys.base_prefix)]
    expected = expected | {FAILS_IN_SET_UP: "broken"}

    check_endings(repo, "sh run.sh {file}", "api/tests/test_new.py", expected, directory="api", shown=pythons)


@needs_node
def test_node(repo):
    repo.commit({"unfinished.js": "function ("})
    expected = {
        node("console.log('not ok 1')"): "passed",
        node("require('node:assert').equal(1, 2)"): "failed",
        "require('./absent');\n" + node(""): "broken",
        node("require('../unfinished')"): "broken",
        node("JSON.parse('')"): "failed",
        node("await import('./absent.js')"): "broken",
        node("await import('../test')"): "broken",
        node("await import('node:absent')"): "broken",
        node("await new Promise((done) => setTimeout(done, 200))", "{timeout: 1}"): "broken",
        node("throw new Error()", "{todo: true}"): "skipped",
        node("") + "test.beforeEach(() => { throw new Error() });" + node(""): "broken",
        "": "broken",
    }

    check_endings(repo, "node --test --test-reporter dot {file}", "test/new.test.js", expected)


@needs_node
def test_the_runner_behind_a_package_script_is_found(repo):
    scripts = {"scripts": {"test": "node --test test/"}}
    repo.commit({"package.json": json.dumps(scripts), "test/old.test.js": node("")})

    check_endings(repo, "npm test -- {file}", "test/new.test.js", {node("null.x"): "failed", "": "broken"})


def report(inside, name="NewTest"):
    return f'<testsuite name="all"><testcase classname="shop.{name}" name="it">{inside}</testcase></testsuite>'


FAILED = report("<failure/>")


@pytest.mark.parametrize("line", ["sh {file} {report}", "sh {file} TEST-all.xml"])
def test_any_runner_that_writes_junit_xml(repo, line):
    repo.commit({"TEST-all.xml": FAILED, "elsewhere.txt": FAILED})
    expected = {
        "exit 1": "broken",
        f"echo '{FAILED}' > $1; exit 1": "failed",
        "echo 'FAILED NewTest'; exit 1": "broken",
        f"echo '{report('')}' > $1; echo '<project/>' > pom.xml": "passed",
        f"echo '{report('')}' > $1; exit 3": "broken",
        f"echo '{report('<failure/>', 'OldTest')}' > $1; exit 1": "broken",
        f"echo '{FAILED[:-3]}' > $1; exit 1": "broken",
        f"echo '<!DOCTYPE a [<!ENTITY b \"c\">]>{FAILED}' > $1; exit 1": "broken",
        f"echo '{FAILED}' > $1; head -c 5000000 /dev/zero | tr '\\0' ' ' >> $1; exit 1": "broken",
        "rm -f $1; ln -s elsewhere.txt $1; exit 1": "broken",
        "rm -f $1; mkfifo $1; exit 1": "broken",
    }

    check_endings(repo, line, "tests/NewTest.sh", expected)
