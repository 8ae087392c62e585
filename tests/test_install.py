"""The distribution installs outside the checkout, profiles included, and reviews a change there."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repos import Repo, claim, findings

ROOT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_install_reviews_a_change(buggy, model, tmp_path, monkeypatch, form):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    source = Repo.create(tmp_path / "source")
    for name in ("bot", "profiles"):
        shutil.copytree(ROOT / name, source.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    source.commit({name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md")})
    target = f"git+{source.root.as_uri()}"
    if form == "wheel":
        subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source.root, check=True)
        target = next((source.root / "dist").glob("*.whl")).rename(tmp_path / "dagflow_bot-0.1.0-py3-none-any.whl")
    subprocess.run([*UV, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    locked = ["--constraint", ROOT / "requirements/base.txt"]
    subprocess.run([*UV, "pip", "install", "--python", tmp_path / "env/bin/python", *locked, target], check=True)
    shutil.rmtree(source.root)
    model.reviewer = findings(claim())

    ran = subprocess.run(
        [tmp_path / "env/bin/dagflow", "review", "--format", "json"], cwd=buggy.root, capture_output=True
    )

    assert ran.returncode == 1, ran.stderr
    assert len(json.loads(ran.stdout)["verified"]) == 1
    assert subprocess.run([tmp_path / "env/bin/dagflow", "demo"], capture_output=True).returncode == 0
