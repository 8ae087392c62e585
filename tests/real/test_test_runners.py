"""Vitest, Jest, Go and Cargo in the real sandbox, each judged from its own report."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.runners import check_endings
from tests.support.specs import tool

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def packages(repo):
    scripts = {"test": "jest --coverage", "unit": "vitest"}
    repo.write({"src/unfinished.js": "function ("})
    repo.commit({".gitignore": "node_modules\n", "package.json": json.dumps({"scripts": scripts})})
    subprocess.run(["cp", "-a", f"{tool('node/node_modules')}/.", repo.root / "node_modules"], check=True)


def script_cases(start):
    cases = {
        "test('it', () => { console.log('FAIL new.test.js') })": "passed",
        "describe('a', () => { test('it', () => expect(1).toBe(2)) })": "failed",
        "test('it', () => { null.x })": "failed",
        "require('./absent'); test('it', () => {})": "broken",
        "test('it', () => { require('./absent') })": "broken",
        "test('it', () => { require('./unfinished.js') })": "broken",
        "test('it', () => { expect(() => require('./absent')).not.toThrow() })": "broken",
        "test('it', async () => { await import('./absent') })": "broken",
        f"test('it', () => {{ {'vi' if start else 'jest'}.spyOn(Math, 'absent') }})": "broken",
        "test('it', () => { new RegExp('(') })": "failed",
        "test('it', () => {": "broken",
        "test('it', () => new Promise(() => {}), 5)": "broken",
        "describe('a', () => { beforeAll(() => { null.x }); test('it', () => {}) })": "not failed",
        "test.skip('it', () => {})": "skipped",
        "": "broken",
    }
    return {start + test: ending for test, ending in cases.items()}


VITEST = "import { beforeAll, describe, expect, test, vi } from 'vitest';\n"


def test_vitest(repo, packages):
    config = "{ reporters: ['verbose', ['junit', { outputFile: 'out/own.xml' }]], outputFile: 'out.txt' }"
    repo.commit({"vitest.config.js": f"export default {{ test: {config} }}\n"})
    expected = {test: ending.replace("not failed", "skipped") for test, ending in script_cases(VITEST).items()}
    expected[VITEST + "test('it', async () => { await import('./unfinished') })"] = "broken"
    expected[VITEST + "test('it', () => { Promise.reject(new Error()) })"] = "broken"

    check_endings(repo, "npx vitest run {file}", "src/new.test.ts", expected)


def test_jest(repo, packages):
    expected = {test: ending.replace("not failed", "broken") for test, ending in script_cases("").items()}

    check_endings(repo, "npx jest {file}", "src/new.test.js", expected)


@pytest.mark.parametrize(("line", "start"), [("npm test", ""), ("pnpm unit {file}", VITEST), ("yarn test {file}", "")])
def test_package_scripts(repo, packages, line, start):
    check_endings(repo, line, "src/new.test.js", dict(list(script_cases(start).items())[:2]))


def go(body, imports=""):
    return f'package cart\nimport "testing"\n{imports}\nfunc TestNew(t *testing.T) {{ {body} }}\n'


def test_go(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{tool('go/bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    old = go("t.Fail()").replace("TestNew", "TestNewer")
    repo.commit({"api/go.mod": "module shop\n\ngo 1.21\n", "api/cart/old_test.go": old, "api/other/bad.go": "?"})
    expected = {
        go('println("--- FAIL: TestNew (0.00s)")'): "passed",
        go('t.Run("part", func(t *testing.T) { t.Fatal("no") })'): "failed",
        go("var m map[int]int; m[1] = 1"): "failed",
        go("go func() { panic(1) }(); select {}"): "failed",
        go("debug.SetMaxStack(1 << 20); TestNew(t)", 'import "runtime/debug"'): "failed",
        go('println("panic: no")'): "passed",
        go("absent()"): "broken",
        go("time.Sleep(time.Hour)", 'import "time"'): "broken",
        go("os.Exit(1)", 'import "os"'): "broken",
        go("t.Skip()"): "skipped",
        "package cart\n": "broken",
    }

    check_endings(repo, "go test -timeout 3s ./...", "api/cart/new_test.go", expected, directory="api")


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs Cargo")
@pytest.mark.parametrize("line", ["cargo test", "cargo test --workspace --all-targets -- --nocapture"])
def test_cargo(repo, line):
    repo.commit(
        {
            "Cargo.toml": '[workspace]\nmembers = ["cart"]\nresolver = "2"\n',
            "cart/Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
            "cart/src/lib.rs": "pub fn one() -> u8 { 1 }\n#[test] fn old() { panic!() }\n",
        }
    )
    expected = {
        '#[test] fn it() { println!("test it ... FAILED") }': "passed",
        "#[test] fn it() { assert_eq!(cart::one(), 2) }": "failed",
        "#[test] #[should_panic] fn it() {}": "failed",
        "#[test] fn it() { cart::absent() }": "broken",
        "#[test] fn it() { std::process::exit(101) }": "broken",
        "#[test] #[ignore] fn it() {}": "skipped",
        "": "broken",
    }

    check_endings(repo, line, "cart/tests/new.rs", expected)
