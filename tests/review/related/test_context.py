"""How much unchanged code a reviewer is shown, and how many reviewers a change gets."""

from tests.support.repos import module

FILLER = "".join(f"    step_{number}()\n" for number in range(60))


def test_a_long_function_shows_the_later_use_of_what_changed(repo, dagflow, model):
    source = f"def run():\n    delay = 5\n{FILLER}    sleep(delay * 1000)\n"
    repo.on_main({"a.py": source})
    repo.commit({"a.py": source.replace("= 5", "= 5000")})

    dagflow.review()

    assert "sleep(delay * 1000)" in model.calls[0].diff
    assert "step_30" not in model.calls[0].prompt


def test_a_repeated_rename_shows_little_but_the_use_that_it_missed(repo, dagflow, model):
    body = "".join(f"    step_{number}()\n" for number in range(12))
    source = "".join(f"def f{number}():\n    send(task_id)\n{body}    log(task_id)\n" for number in range(3))
    repo.on_main({"a.py": source})
    repo.commit({"a.py": source.replace("send(task_id)", "send(ulid)")})

    dagflow.review()

    assert model.calls[0].diff.count("send(ulid)") == 3
    assert model.calls[0].diff.count("log(task_id)") == 3
    assert "step_6" not in model.calls[0].diff


def test_the_reader_of_a_changed_field_is_shown_and_a_common_string_brings_nothing(repo, dagflow, model):
    source = "def load(job):\n    job.retry_delay = 5\n    job.ask('Yes')\n"
    repo.on_main({"a.py": source, "b.py": "sleep(job.retry_delay)\n", "c.py": "button('Cancel')\n"})
    repo.commit({"a.py": source.replace("5", "None").replace("Yes", "Cancel")})

    dagflow.review()

    assert "sleep(job.retry_delay)" in model.calls[0].related
    assert "button" not in model.calls[0].related


def test_callers_of_a_namesake_are_left_out(repo, dagflow, model):
    source = "class Ledger:\n    def close(self):\n        return 1\n"
    others = {f"other{number}.py": "socket.close()\n" for number in range(4)}
    repo.on_main({"books.py": source, "user.py": "Ledger().close()\n", **others})
    repo.commit({"books.py": source.replace("1", "None")})

    dagflow.review()

    assert "Ledger().close()" in model.calls[0].related
    assert "socket" not in model.calls[0].related


def test_prose_and_a_small_remainder_get_no_reviewer_of_their_own(repo, dagflow, model):
    repo.commit({"a.py": module("a", 420), "b.py": module("b", 420), "c.py": module("c", 100), "a.md": "Word.\n" * 200})

    dagflow.review()

    assert [sorted(call.files) for call in model.calls] == [["a.md", "a.py", "b.py", "c.py"]]


def test_a_large_deletion_shows_declarations_and_remaining_users(repo, dagflow, model):
    files = {f"old{number}.py": f"def job_{number}():\n{FILLER}" for number in range(30)}
    repo.on_main({**files, "app.py": "import old7\n"})
    repo.commit(dict.fromkeys(files))

    ran = dagflow.review()

    diff = next(call.diff for call in model.calls if "old0.py" in call.files)
    assert "-1| def job_7():" in diff
    assert "import old7" in diff
    assert "step_30" not in diff
    assert ran.reasons["old7.py"] == "deleted; only its declarations and remaining users were read"


def test_a_deleted_file_whose_code_moved_is_shown_whole(repo, dagflow, model):
    repo.on_main({"old.py": f"def settle():\n    check_funds()\n{FILLER * 25}"})
    repo.commit({"old.py": None, "new.py": "def settle():\n    pass\n"})

    dagflow.review()

    assert "-2|     check_funds()" in model.everything_sent
