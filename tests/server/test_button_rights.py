"""A button is a command, and is held to the same rules."""


def test_a_button_works_only_for_the_approvers(app, hub, buggy):
    buggy.on_main({".dagflow/config.yml": "approvers: [alice]"})
    pull = hub.open(buggy)
    pull.permissions["alice"] = "write"
    server = app.serve()
    hub.pushed(pull, action="opened")
    server.wait_until_idle()
    check = pull.checks[-1]

    for person, conclusion in (("maintainer", "failure"), ("alice", "success")):
        assert hub.clicked(pull, "Accept findings", by=person, check=check) == 202
        server.wait_until_idle()
        assert pull.conclusion == conclusion, f"after a click by {person}"
