"""The App's check run on a commit that two pull requests share, and after a change of base."""

from bot.github.events import trigger_of
from bot.pull_request.options import ProcessOptions
from tests.support.github_app import event


def test_the_check_run_follows_the_worse_pull_request_through_a_change_of_base_and_a_push(app, hub, pull, buggy, model):
    server, twin = app.serve(), hub.open(buggy)
    buggy.git("push", pull.bare.root, "HEAD:refs/heads/release")
    pull.pull["base"]["ref"] = twin.pull["base"]["ref"] = "release"
    for each in (pull, twin):
        hub.pushed(each, action="opened")
    server.wait_until_idle()
    assert twin.conclusion == "success"

    meanwhile, reviewer = [], model.reviewer
    model.reviewer = lambda call: meanwhile.append(twin.conclusion) or reviewer(call)
    pull.pull["base"]["ref"] = "main"
    hub.deliver("pull_request", event(pull, "edited") | {"changes": {"base": {"ref": {"from": "release"}}}})
    server.wait_until_idle()
    assert (meanwhile, twin.conclusion) == ([None], "failure")

    hub.told(twin, "/dagflow review")
    server.wait_until_idle()
    assert twin.conclusion == "failure"

    hub.pushed(pull, {"other.py": "x = 1\n"})
    server.wait_until_idle()
    assert (pull.conclusion, twin.conclusion) == ("failure", "success")


def test_a_command_does_not_admit_a_change_whose_base_was_changed_after_it(pull):
    comment = trigger_of("issue_comment", {"issue": {"number": 1, "pull_request": {}}, "comment": {"id": 5}})
    retarget = trigger_of("pull_request", event(pull, "edited") | {"changes": {"base": {}}})

    assert ProcessOptions(triggers=[retarget, comment]).messages == {5}
    assert ProcessOptions(triggers=[comment, retarget]).messages == set()
