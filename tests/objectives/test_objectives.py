"""`dagflow loop`: one goal over several runs."""

import json

import pytest

from tests.support.model import Reply
from tests.support.projects import PYTEST, carry_out


class TestAnObjective:
    @pytest.fixture
    def loop(self, dagflow):
        def start(*options):
            name = dagflow("loop", "start", *options, "--format", "json").json["loopId"]
            return lambda verb, *more: dagflow("loop", verb, name, *more, "--format", "json")

        return start

    def test_it_goes_from_a_goal_through_its_gates_to_a_closeout(self, project, loop, model, dagflow):
        model.other = carry_out("small")
        do = loop("Guard mean", "--check", PYTEST)
        do("signal", "instruction", "Keep it short.")

        assert do("run", "--auto").code == 4
        assert "Keep it short." in model.calls[-1].own
        assert do("signal", "approve").json["gates"][0]["patch"]["files"] == ["calc.py"]
        dagflow("run", "approve", do("status").json["rounds"][0]["runId"])
        done = do("run", "--auto")

        assert (done.code, done.json["status"]) == (0, "done")
        assert [each["workflow"] for each in done.json["rounds"]] == ["task", "fix-until-check-passes", "pr-review"]
        project.commit()
        closed = do("closeout").json
        assert {each["runId"] for each in closed["criteria"]} == {each["runId"] for each in closed["rounds"]}
        assert do("run").code == 2

    def test_an_open_finding_is_fixed_and_the_fix_confirmed(self, project, loop):
        do = loop("Get it ready", "--workflow", "pr-review", "--base", "main")
        waiting = do("run", "--auto").json
        do("signal", "approve")

        done = do("run", "--auto").json

        assert [each["workflow"] for each in done["rounds"]] == ["pr-review", "fix-findings", "pr-review"]
        assert (done["status"], done["findings"]["fixed"][0]["id"]) == ("done", waiting["findings"]["open"][0]["id"])

    def test_a_dismissal_closes_a_finding_and_an_edit_opens_the_review_again(self, project, loop):
        do = loop("Get it ready", "--workflow", "pr-review", "--base", "main")

        assert do("signal", "dismiss", do("run").json["findings"]["open"][0]["id"]).json["status"] == "done"
        project.write({"more.py": "x = 1\n"})
        assert do("status").json["open"][0] == "the change has been reviewed as it stands"

    @pytest.mark.parametrize("workflow", ["task", "pr-review"])
    def test_a_streak_of_failures_pauses_it_until_a_person_resumes(self, buggy, loop, model, workflow):
        model.other = model.reviewer = Reply(stop="refusal")
        do = loop("Refactor mean", "--workflow", workflow, "--base", "main")

        paused = do("run", "--auto")

        assert (paused.code, paused.json["status"], len(paused.json["rounds"])) == (3, "paused", 3)
        assert do("signal", "resume").json["status"] == "open"

    def test_it_sees_a_round_that_was_retried_directly(self, loop, model, dagflow):
        model.other = Reply(stop="refusal")
        do = loop("Guard mean")
        failed = do("run").json["rounds"][0]
        model.other = carry_out("small")

        dagflow("run", "retry", failed["runId"])

        assert (failed["outcome"], do("status").json["status"]) == ("incomplete", "waiting")

    @pytest.mark.parametrize(("configured", "cap"), [(0, 0), (1, 1), (50, 10)])
    def test_the_configs_cap_can_lower_a_rounds_and_not_raise_it(self, repo, loop, model, dagflow, configured, cap):
        repo.on_main({".dagflow/config.yml": f"maxUsd: {configured}"})
        model.other = carry_out("small")
        run = loop("Guard mean")("run").json["rounds"][0]["runId"]

        started = json.loads(dagflow("run", "events", run, "--format", "json").out.splitlines()[0])

        assert started["data"]["workflow"]["limits"]["maxUsd"] == cap

    def test_a_rejection_stops_it(self, loop, model):
        model.other = carry_out("small")
        do = loop("Guard mean")
        do("run", "--auto")

        rejected = do("signal", "reject", "Too much.").json

        assert (rejected["status"], rejected["rounds"][0]["outcome"], rejected["gates"]) == ("open", "blocked", [])
