"""Whole reviews of Node and Cargo projects, in which something other than the verifier's test can fail."""

import os
import shutil
import subprocess

import pytest

from tests.support.model import confirm
from tests.support.repos import claim, findings, quote
from tests.support.specs import tool

needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="needs Cargo")


@pytest.fixture
def review(repo, model, dagflow, sandbox):
    """Changes `1 + 0` on a file's second line. Gives the finding's proof, or else the verifier's notes."""

    def run(command, files, path, test_path, content, suggests=False):
        repo.on_main({".dagflow/config.yml": f"test: {command}", "README.md": "One is 1.\n", **files})
        repo.commit({path: files[path].replace("1 + 0", "1 + 1")})
        place = {"path": path, "startLine": 2, "endLine": 2, "evidence": [quote("1 + 1", 2, path)]}
        model.reviewer = findings(claim(**place, suggestion=files[path].split("\n")[1] if suggests else None))
        test = {"path": test_path, "content": content, "basis": quote("One is 1.", 1, "README.md")}
        model.verifier = lambda call: confirm(call) | {"test": test}
        report = dagflow.review().json
        proof = report["verified"][0]["verification"].get("reproduced")
        return proof or dagflow("run", "status", report["runId"], "verify-review.0001-0001").out

    return run


NODE = {
    "package.json": "{}",
    "vitest.config.mjs": "export default { test: { globals: true } }",
    "src/cart.js": "exports.one = () =>\n  1 + 0;\n",
}
SCRIPT = """const { one } = require('./cart');
describe('cart', () => {
  beforeEach(async () => { await new Promise((done) => setTimeout(done)); %s });
  it.each([1])('is %%s', () => { %s });
});
"""


@pytest.mark.parametrize("command", ["jest", "vitest"])
@pytest.mark.parametrize("is_in_the_hook", [True, False])
def test_a_failing_hook_is_no_proof(review, repo, command, is_in_the_hook):
    repo.on_main({".gitignore": "node_modules\n"})
    source = tool("node/node_modules").resolve()
    if subprocess.run(["cp", "-al", source, repo.root], capture_output=True).returncode:
        subprocess.run(["cp", "-a", "--remove-destination", source, repo.root], check=True)
    parts = ("expect(one()).toBe(1)", "")

    proof = review(command, NODE, "src/cart.js", "src/cart.test.js", SCRIPT % parts[:: 1 if is_in_the_hook else -1])

    assert "a hook may be failing" in proof if is_in_the_hook else proof["passesAtBase"]


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


ONE_IS_ONE = "#[test] fn it() { assert_eq!(cart::one(), 1) }"
CRATES = {
    "Cargo.toml": '[workspace]\nmembers = ["api", "cart"]\nresolver = "2"\n',
    "cart/Cargo.toml": manifest("cart"),
    "cart/src/lib.rs": "pub fn one() -> u8 {\n    1 + 0\n}\n",
    "api/Cargo.toml": manifest("api", '[dependencies]\ncart = { path = "../cart" }\n'),
    "api/src/lib.rs": "",
    "api/tests/total.rs": ONE_IS_ONE,
}


@needs_cargo
def test_another_test_of_the_same_name_is_no_proof(review):
    notes = review("cargo test --workspace", CRATES, "cart/src/lib.rs", "cart/tests/total.rs", "#[test] fn it() {}")

    assert "at head, the test passes" in notes


@needs_cargo
def test_each_run_tests_its_own_commit_although_it_has_the_last_ones_build(review):
    proof = review("cargo test", CRATES, "cart/src/lib.rs", "cart/tests/new.rs", ONE_IS_ONE, suggests=True)

    assert (proof["passesAtBase"], proof["passesWith"]) == (True, "    1 + 0")


@needs_cargo
def test_a_rust_that_has_no_logfile_proves_nothing_and_says_why(review, repo, monkeypatch, tmp_path):
    repo.write({tmp_path / "bin/cargo": f'#!/bin/sh\nexec {shutil.which("cargo")} $(echo "$@" | sed s/logfile/gone/)'})
    (tmp_path / "bin/cargo").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    notes = review("cargo test", CRATES, "cart/src/lib.rs", "cart/tests/new.rs", ONE_IS_ONE, suggests=True)

    assert "the test is in no report" in notes
    assert "Unrecognized option" in notes
