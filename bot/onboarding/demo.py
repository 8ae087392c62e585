"""Makes the small repository that `dagflow demo` reviews."""

import os
import tempfile
from pathlib import Path

import git
import yaml

_ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "dagflow demo" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "demo@localhost" for role in ("AUTHOR", "COMMITTER")},
}


def make_demo_repository() -> Path:
    root = Path(tempfile.mkdtemp(prefix="dagflow-demo-"))
    cli = git.Git(root)
    cli.update_environment(**_ISOLATED, GIT_DIR=str(root / ".git"), GIT_WORK_TREE=str(root))
    cli.init()
    for branch, commit in yaml.safe_load(Path(__file__).with_suffix(".yml").read_bytes()).items():
        cli.checkout("-b", branch)
        for path, text in commit["files"].items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        cli.add("--all")
        cli.commit("-m", commit["message"])
    return root
