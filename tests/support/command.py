"""Runs the `dagflow` command: in this process, which is quick, or as a process of its own."""

import contextlib
import io
import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bot.cli.main import execute

EXECUTABLE = str(Path(sys.executable).with_name("dagflow"))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def files(self):
        return {file["path"]: file["status"] for file in self.json["files"]}

    @property
    def reasons(self):
        return {file["path"]: file["reason"] for file in self.json["files"]}

    @property
    def statuses(self):
        return {name: node["status"] for name, node in self.json["nodes"].items()}


class Dagflow:
    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, cwd=None):
        out, err = io.StringIO(), io.StringIO()
        with contextlib.chdir(cwd or self.directory), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = execute(list(map(str, arguments)))
        assert "Traceback" not in err.getvalue(), err.getvalue()
        return Ran(code, out.getvalue(), err.getvalue())

    def review(self, *arguments, cwd=None):
        return self("review", "--format", "json", *arguments, cwd=cwd)

    def spawn(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([EXECUTABLE, *arguments], cwd=self.directory, start_new_session=True, **pipes)


def until(condition, seconds=60, every=0.01):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every)
    return value
