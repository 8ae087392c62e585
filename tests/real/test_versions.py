"""Runs a part of the suite with the oldest and newest dependencies that are allowed, and on the newest Python."""

import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from tests.support import specs

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv", "--quiet"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ["server", "mcp", "bedrock", "vertex"]
TEST_TOOLS = ["pytest", "hypothesis", "graphql-core", "respx"]
# Together these use each dependency, and go through the command, the Action and the App.
SAMPLE = """
    tests/cli/test_mcp.py::test_an_agent_reviews_and_reads_findings_with_their_proof
    tests/cli/test_pruning.py
    tests/config/test_merging.py
    tests/credentials/test_masking.py
    tests/formats/test_migrations.py
    tests/llm/test_client.py
    tests/pull_request/test_forks.py::test_a_fork_from_draft_to_closing
    tests/pull_request/test_terminal.py::TestOtherProviders
    tests/review/analyzers/test_analyzers.py
    tests/review/dependencies/test_formats.py
    tests/review/render/test_formats.py
    tests/server/test_reviews.py::test_a_pull_request_from_opening_to_merge
    tests/server/test_setup.py::test_the_guided_set_up_ends_in_a_working_app
    tests/server/test_webhook.py::test_what_is_not_a_sound_delivery_gets_its_status_and_makes_no_job
    tests/spec/test_validate.py
    tests/tools/test_reading.py
""".split()


class Environment:
    """A virtual environment beside a copy of the project, which is installed in it."""

    def __init__(self, source):
        self.source, self.folder = source, source.with_name("env")

    def create(self, python, *options):
        subprocess.run([*UV, "venv", "--no-project", "--python", python, self.folder], check=True)
        self._install(
            *options, "--editable", f".[{','.join(EXTRAS)}]", "--only-binary=:all:", "--no-binary=dagflow-bot"
        )
        self._install(*TEST_TOOLS)

    def version_of(self, name):
        (found,) = distributions(name=name, path=list(map(str, self.folder.glob("lib/*/site-packages")))[:1])
        return Version(found.version)

    def passes_the_sample(self):
        environment = os.environ | {"PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}
        command = [self.folder / "bin/pytest", "-q", "--tb=short", f"--basetemp={self.folder}-tmp", *SAMPLE]
        return subprocess.run(command, cwd=self.source, env=environment).returncode == 0

    def _install(self, *arguments):
        subprocess.run([*UV, "pip", "install", "--python", self.folder, *arguments], cwd=self.source, check=True)


@pytest.fixture
def environment(checkout, tmp_path):
    source = shutil.copytree(checkout, tmp_path / "source", ignore=shutil.ignore_patterns(".tools"))
    (source / ".tools").symlink_to(specs.TOOLS)
    return Environment(source)


def test_the_oldest_dependencies(environment):
    environment.create(sys.executable, "--resolution=lowest-direct")

    extras = (line for extra in EXTRAS for line in PROJECT["optional-dependencies"][extra])
    for each in map(Requirement, [*PROJECT["dependencies"], *extras]):
        if each.name == "anthropic" and each.extras:  # Its bound is among the dependencies.
            continue
        (bound,) = (Version(part.version) for part in each.specifier if part.operator == ">=")
        installed = environment.version_of(each.name)
        assert (installed.major, installed.minor) == (bound.major, bound.minor), f"{each} cannot be that old"
    assert environment.passes_the_sample()


def test_the_newest_dependencies(environment):
    """An install without the lock files gets these, as pre-commit's does."""
    environment.create(sys.executable, "--upgrade")

    assert environment.passes_the_sample()


def test_the_newest_python(environment):
    environment.create(specs.tool("newest-python/bin/python"), "--constraint=requirements/dev.txt")

    assert environment.passes_the_sample()
