"""How the process ends when it cannot write, or while the SDK is still being imported."""

import os
import subprocess

import pytest

from tests.support.command import EXECUTABLE


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_pipe_ends_the_command_with_141(buggy, model, stream):
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writing}

    ran = subprocess.run([EXECUTABLE, "review"], cwd=buggy.root, text=True, timeout=60, **streams)
    os.close(writing)

    assert ran.returncode == 141, ran.stderr
    assert "Traceback" not in (ran.stderr or "")


def test_an_early_error_prints_only_its_message(buggy, model):
    command = [EXECUTABLE, "review", "--base", "no-such-branch"]

    ran = subprocess.run(command, cwd=buggy.root, capture_output=True, text=True, timeout=60)

    assert ran.returncode == 2, ran.stderr
    assert "no-such-branch" in ran.stderr
    assert "Traceback" not in ran.stderr
