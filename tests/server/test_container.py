"""What can be checked of the image and the compose file without a Docker engine."""

import json
import os
import re
import subprocess
from pathlib import Path

from bot.server.settings import ServerSettings
from tests.support import specs

ROOT = Path(__file__).parents[2]


def test_compose_accepts_the_example_and_its_variables_are_ones_that_dagflow_reads():
    given = dict.fromkeys(re.findall(r"\$\{(\w+)", (ROOT / "compose.yml").read_text()), "dummy")
    command = [specs.tool("conda/bin/docker-compose"), "--file", ROOT / "compose.yml", "config", "--format", "json"]
    done = subprocess.run(command, env=os.environ | given, capture_output=True, check=True)
    services = json.loads(done.stdout)["services"]
    known = {field.alias for field in ServerSettings.model_fields.values()}
    assert services["serve"]["environment"] == services["worker"]["environment"]
    assert set(services["serve"]["environment"]) - known == set()


def test_the_image_copies_only_what_is_there_and_what_the_context_lets_through():
    copies = re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    sources = {source for line in copies for source in line.split()}
    assert sources == set(re.findall(r"^!(.+)$", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert all((ROOT / source).exists() for source in sources)
