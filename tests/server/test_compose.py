"""The settings that an operator gives to compose reach every dagflow process."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from bot.server.settings import ServerSettings
from tests.support import specs

ROOT = Path(__file__).parents[2]
REQUIRED = re.findall(r"\$\{(\w+):\?", (ROOT / "compose.yml").read_text())


def environments(folder, file, given, *options):
    """Of `serve` and `worker`, as the real docker-compose works them out."""
    shutil.copy(ROOT / "compose.yml", folder)
    (folder / file).write_text("".join(f"{name}={value}\n" for name, value in given.items()))
    command = [specs.tool("conda/bin/docker-compose"), *options, "config", "--format", "json"]
    done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(done.stdout)["services"][name]["environment"] for name in ("serve", "worker")]


def test_every_setting_in_the_env_file_is_applied(tmp_path):
    names = [*REQUIRED, *(field.alias for field in ServerSettings.model_fields.values()), "AWS_REGION", "HTTPS_PROXY"]
    given = {name: f"value-of-{name}" for name in names}

    for environment in environments(tmp_path, ".env", given):
        assert environment == given


def test_the_caps_on_spending_are_applied_from_a_file_of_another_name_too(tmp_path):
    given = dict.fromkeys(REQUIRED, "dummy") | {"DAGFLOW_DAILY_USD": "7", "DAGFLOW_MAX_USD": "2"}

    for environment in environments(tmp_path, "production.env", given, "--env-file", "production.env"):
        assert environment["DAGFLOW_DAILY_USD"] == "7"
        assert environment["DAGFLOW_MAX_USD"] == "2"
        assert environment["DAGFLOW_DATABASE_URL"] == "postgresql://dagflow:dummy@postgres/dagflow"
