"""What Cargo compiled goes from one command of a run to the next, and nowhere else."""

import pytest

from tests.support.nodes import command, step

BUILD = "mkdir -p target/debug/deps && touch target/debug/deps/library target/debug/program"


@pytest.fixture
def left_by(run, sandbox, model):
    """Runs a script, and lists the files that the run's next command finds in `target`."""

    def execute(script):
        nodes = [command("first", f"sh -c '{script}'"), command("second", "sh -c 'find -L target -type f; :'", "first")]
        ran = run(step("discover"), *nodes, permissions={"shell": {"mode": "allowlist", "commands": ["sh"]}})
        return ran.json["nodes"]["second"]["output"]["stdout"].split()

    return execute


def test_compiled_crates_reach_the_next_command_but_no_other_run(left_by, repo, home):
    repo.commit({"Cargo.toml": ""})

    assert left_by(BUILD) == ["target/debug/deps/library"]
    assert left_by("true") == []
    assert list((home / "worktrees").iterdir()) == []


def test_vendored_crates_are_compiled_each_time(left_by, repo):
    repo.commit({"Cargo.toml": "", "vendor/lib/.cargo-checksum.json": "{}"})

    assert left_by(BUILD) == []


def test_nothing_is_taken_through_a_link(left_by, repo, tmp_path):
    repo.commit({"Cargo.toml": ""})
    repo.write({(private := tmp_path / "other/debug/deps/private"): ""})

    assert left_by(f"ln -s {tmp_path}/other target") == []
    assert private.exists()


def test_nothing_is_put_through_a_link(left_by, repo, tmp_path):
    (other := tmp_path / "other").mkdir()
    (repo.root / "target").symlink_to(other)
    repo.commit({"Cargo.toml": ""})

    assert left_by(f"rm target && {BUILD}") == []
    assert list(other.iterdir()) == []
