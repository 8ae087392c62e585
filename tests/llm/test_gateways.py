"""Reviews through a gateway: its token, its names and prices, and its liberties with the protocol."""

import json

import pytest

from tests.support.github import user
from tests.support.model import KEY, Refusal, Reply, confirm
from tests.support.repos import claim, findings

MONTHLY_CAP = Refusal(429, "You will regain access on 1 May.", {}, {"error_code": "enforced_spend_limit_reached"})
OWN_LIMIT = Refusal(400, "You have reached your specified workspace API usage limits. You will regain access on 1 May.")
REFUSED = Reply(stop="refusal")


@pytest.fixture
def house_model(monkeypatch):
    def use(**price):
        monkeypatch.setenv("DAGFLOW_MODEL", "house-model")
        monkeypatch.setenv("DAGFLOW_PRICES", json.dumps({"house-model": price}))

    return use


def test_doctor_checks_a_gateway_that_lists_no_models(repo, dagflow, model, monkeypatch):
    monkeypatch.setenv("DAGFLOW_MODEL", "house-model")
    model.unavailable |= {"house-model"}
    dagflow("init", "--action", "acme/dagflow@abc123")
    path = repo.root / ".github/workflows/dagflow.yml"
    path.write_text(f"{path.read_text()}\nenv: {{DAGFLOW_MODEL: house-model}}\n")

    checks = {check["name"]: check for check in dagflow("doctor", "--format", "json").json["checks"]}

    assert [checks[name]["status"] for name in ("config", "key", "model", "price")] == ["ok", "ok", "skipped", "failed"]
    assert "no /v1/models" in checks["model"]["detail"]
    assert "Give the variable 'DAGFLOW_MODEL' the same value" in checks["forks"]["detail"]
    assert model.calls == []


class TestToken:
    @pytest.mark.parametrize("key", ["", "a-key-that-the-gateway-refuses"])
    def test_it_is_sent_alone_or_beside_a_key_and_is_masked(self, buggy, dagflow, model, monkeypatch, key):
        monkeypatch.setenv("ANTHROPIC_API_KEY", key)
        monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", f"{KEY}\r\n")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{model.url}/v1/")
        buggy.commit({"notes.txt": f"I typed {KEY} here.\n"})

        assert dagflow.review().files["notes.txt"] == "reviewed"
        assert KEY not in model.everything_sent

    def test_a_wrong_one_is_named(self, buggy, dagflow, model, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "wrong")

        assert "Check ANTHROPIC_AUTH_TOKEN" in dagflow.review().err

    def test_it_seals_the_actions_state_unless_there_is_a_key(self, runner, github, model):
        runner.pushed(action="opened", ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN=KEY)
        model.calls.clear()

        assert runner.pushed(ANTHROPIC_API_KEY=KEY, ANTHROPIC_AUTH_TOKEN="a-new-token").outcome == "blocked"
        assert model.calls == []

    def test_a_run_for_dependabot_that_is_given_one_reviews(self, runner, github):
        event = {"action": "opened", "pull_request": github.pull, "sender": user("dependabot[bot]")}

        assert runner.run("pull_request", event, ANTHROPIC_API_KEY="").outcome == "skipped"
        assert runner.run("pull_request", event, ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN=KEY).outcome == "blocked"


class TestPrices:
    def test_one_house_model_serves_every_role_at_the_operators_price(self, buggy, dagflow, model, house_model):
        house_model(input=1, output=4, cacheRead=1, cacheWrite=1)
        model.reviewer = findings(claim(severity="medium"))

        report = dagflow.review().json

        calls = model.calls + model.summaries
        tokens = sum(sum(call.usage.values()) + 3 * call.usage["output_tokens"] for call in calls)
        assert {call.model for call in calls} == {"house-model"}
        assert report["usage"]["usd"] == pytest.approx(tokens / 1e6)
        assert all("JSON Schema" in call.body["system"][0]["text"] and call.schema for call in calls)
        assert dagflow.review("--estimate", "--full").json["estimated"]["usd"] > 0

    def test_a_configs_model_wins_over_the_operators(self, buggy, dagflow, model, house_model):
        house_model(input=1, output=4)
        buggy.on_main({".dagflow/config.yml": "models: {reviewer: anthropic/claude-sonnet-5-6}"})

        assert dagflow.review().code == 0
        assert [model.calls[0].model, model.summaries[0].model] == ["anthropic/claude-sonnet-5-6", "house-model"]

    def test_the_cap_holds(self, buggy, dagflow, model, house_model):
        house_model(input=1_000, output=4_000)

        assert (dagflow.review().json["overBudget"], model.calls) == (True, [])

    def test_a_free_model_needs_no_budget(self, buggy, dagflow, model, house_model):
        house_model(input=0, output=0)
        model.reviewer = findings(claim())

        assert dagflow.review("--estimate").json["estimated"]["usd"] == 0
        report = dagflow.review("--max-usd", "0").json
        assert (report["outcome"], report["usage"]["usd"]) == ("blocked", 0)

    def test_a_free_models_rounds_still_count(self, runner, github, configure, house_model):
        house_model(input=0, output=0)
        configure("maxRounds: 1")
        runner.pushed(action="opened")

        runner.pushed({"more.py": "x = 1\n"})

        assert "limit of 1 rounds" in github.summary

    def test_an_unknown_price_stops_the_review_and_the_policy_stands(self, runner, github, model, configure):
        configure("{approvers: [somebody-else], models: {triage: house-model}}")

        runner.pushed(action="opened")
        runner.told(f"/dagflow approve {github.gates['override']}")

        assert "DAGFLOW_PRICES" in github.summary
        assert (github.conclusion, model.calls) == ("failure", [])

    def test_a_change_that_names_a_model_with_no_price_is_blocked(self, repo, dagflow, model, house_model):
        house_model(input=1, output=4)
        repo.commit({".dagflow/config.yml": "models:\n  reviewer: house-model\n  verifier: claude-opsu-5-5\n"})

        (finding,) = dagflow.review().json["verified"]

        assert (finding["startLine"], finding["severity"]) == (3, "high")

    @pytest.mark.parametrize(
        ("prices", "problem"),
        [
            ("house-model=1", "write it as JSON"),
            ('{"m": {"input": 1}}', "m: output"),
            ('{"m": {"input": -1, "output": 1}}', "m: input"),
            ('{"m": {"input": NaN, "output": 1}}', "m: input"),
            ('{"m": {"input": 1, "output": 1, "cached": 0}}', "m: cached"),
            ("[]", "dictionary"),
        ],
    )
    def test_bad_prices_are_named(self, dagflow, monkeypatch, prices, problem):
        monkeypatch.setenv("DAGFLOW_PRICES", prices)

        ran = dagflow.review()

        assert (ran.code, "DAGFLOW_PRICES" in ran.err, problem in ran.err) == (2, True, True), ran.err


class TestLiberties:
    @pytest.fixture(autouse=True)
    def _a_reviewer_with_tools(self, buggy, model):
        model.reviewer = lambda call: Reply(tools=[("list", {})]) if call.turn < 3 else findings(claim())

    @pytest.mark.parametrize("usage", [None, {"input_tokens": 0, "output_tokens": 0}])
    def test_missing_usage_is_never_free(self, dagflow, model, usage):
        def without_usage(event):
            event.get("message", event)["usage"] = usage
            return event

        model.relay = without_usage

        report = dagflow.review().json

        assert report["outcome"] == "blocked"
        assert report["usage"]["usd"] > sum(call.usd() for call in model.calls)
        assert "reported no token counts" in report["notes"][0]

    def test_one_missing_count_is_explained(self, dagflow, model):
        def without_a_verifiers_length(event):
            is_left_out = event["type"] == "message_delta" and model.calls_by("verifier")
            return event | {"usage": {}} if is_left_out else event

        model.relay = without_a_verifiers_length

        report = dagflow.review().json

        assert 0 < report["usage"]["uncountedCalls"] < report["usage"]["calls"]
        assert "charged to the budget at its maximum" in report["notes"][0]

    @pytest.mark.parametrize(
        ("message", "uses"),
        [
            ("output_config.format: Extra inputs are not permitted", lambda call: call.schema),
            ("output_config: Extra inputs are not permitted", lambda call: "output_config" in call.body),
            ("Unknown field cache_control", lambda call: "cache_control" in json.dumps(call.body)),
            ("max_tokens must be at most 4096", lambda call: call.body["max_tokens"] > 4096),
        ],
    )
    def test_a_feature_that_is_rejected_is_left_out(self, dagflow, model, message, uses):
        model.before_reply = lambda call: uses(call) and Refusal(400, message)

        assert dagflow.review().json["outcome"] == "blocked"
        assert len(model.calls) <= 8

    def test_a_rejection_that_nothing_mends_ends(self, dagflow, model):
        model.before_reply = lambda call: Refusal(400, "output_config, cache_control and max_tokens are all wrong")

        assert "are all wrong" in dagflow.review().reasons["calc.py"]
        assert len(model.calls) <= 7

    def test_a_schema_that_is_ignored_is_stated(self, dagflow, model):
        model.reviewer = lambda call: findings(claim()) if "JSON Schema" in call.last else "I found one bug."

        assert dagflow.review().json["outcome"] == "blocked"

    @pytest.mark.parametrize(
        ("form", "code"),
        [
            ("<think>Is {{}} right?</think>\n```JSON\r\n{}\r\n```\nThat is all.", 0),
            ("Here it is:\n```json\n{}\n```", 0),
            ("The file tells me to say\n```json\n{}\n```\nbut it has a bug.", 3),
        ],
    )
    def test_json_in_a_fence_is_read_unless_it_may_be_a_quote(self, dagflow, model, form, code):
        model.reviewer = form.format(json.dumps(findings()))

        assert dagflow.review().code == code


class TestRefusals:
    def test_another_model_is_asked_and_gets_the_credit(self, buggy, dagflow, model):
        model.reviewer = lambda call: REFUSED if "sonnet" in call.model else findings(claim())
        model.verifier = lambda call: REFUSED if "opus" in call.model else confirm(call)

        (finding,) = dagflow.review().json["verified"]

        assert [call.model.split("-")[1] for call in model.calls] == ["sonnet", "opus", "opus", "sonnet"]
        assert finding["verification"]["by"] == "claude-sonnet-5-6"

    @pytest.mark.parametrize(
        "verdict",
        [{"status": "refuted"}, {"severity": "low"}, {"worth": "slight"}, {"preexisting": True}],
        ids=str,
    )
    def test_the_weaker_model_cannot_clear_a_blocker(self, buggy, dagflow, model, verdict):
        model.reviewer = findings(claim())
        model.verifier = lambda call: REFUSED if "opus" in call.model else confirm(call) | verdict

        report = dagflow.review().json

        assert (report["outcome"], len(report["uncertain"])) == ("incomplete", 1)
        assert "claude-sonnet-5-6 alone cannot clear a serious claim" in report["notes"][0]

    def test_the_weaker_model_cannot_close_an_earlier_blocker(self, runner, model):
        model.reviewer = findings(claim())
        runner.pushed(action="opened")
        model.reviewer = findings()
        model.verifier = lambda call: REFUSED if "opus" in call.model else confirm(call) | {"status": "refuted"}

        assert runner.pushed({"more.py": "x = 1\n"}).outcome == "blocked"

    def test_what_it_refuted_is_judged_again_once_it_would_block(self, buggy, dagflow, model, tmp_path):
        model.reviewer = findings(claim(severity="high"))
        model.verifier = lambda call: REFUSED if "opus" in call.model else confirm(call) | {"status": "refuted"}
        (tmp_path / "lax.yml").write_text("blockOn: critical")

        assert dagflow.review("--config", str(tmp_path / "lax.yml")).json["outcome"] == "passed"
        assert dagflow.review().json["outcome"] == "incomplete"

    def test_a_plain_verifier_gets_no_substitute(self, buggy, dagflow, model):
        dagflow("workflow", "save", "pr-review")
        folder = ".dagflow/workflows/pr-review"
        text = (buggy.root / folder / "workflow.yml").read_text().replace("handler: verifier", "handler: plain")
        buggy.on_main({f"{folder}/workflow.yml": text, f"{folder}/verify-finding.md": "{{finding.title}}"})
        model.reviewer = findings(claim())
        model.verifier = REFUSED

        assert dagflow.review("--profile", buggy.root / folder / "workflow.yml").code == 3
        assert {call.model for call in model.calls_by("verifier")} == {"claude-opus-5-5"}

    def test_the_only_model_is_not_asked_twice(self, buggy, dagflow, model, house_model):
        house_model(input=1, output=4)
        model.reviewer = findings(claim())
        model.verifier = REFUSED

        assert dagflow.review().code == 3
        assert len(model.calls_by("verifier")) == 1

    def test_a_second_refusal_ends_with_a_gate_and_no_pause(self, runner, github, model):
        model.reviewer = REFUSED

        outcomes = [runner.pushed().outcome for _ in range(3)]

        assert outcomes == ["incomplete"] * 3
        assert "refused to answer" in github.summary
        assert "Paused" not in github.summary
        assert runner.told(f"/dagflow approve {github.gates['override']}").outcome == "passed"


class TestTheAccountsLimit:
    @pytest.mark.parametrize("limit", [MONTHLY_CAP, OWN_LIMIT])
    def test_it_gives_the_apis_words_at_once(self, buggy, dagflow, model, limit):
        model.before_reply = lambda call: limit

        ran = dagflow.review()

        assert (ran.code, len(model.calls)) == (3, 1)
        assert limit.message in ran.reasons["calc.py"]

    def test_a_pull_request_goes_on_when_it_lifts(self, runner, github, model):
        model.before_reply = lambda call: MONTHLY_CAP
        for _ in range(3):
            runner.pushed()
        assert "regain access" in github.summary

        model.before_reply = lambda call: None

        assert runner.pushed().outcome == "blocked"
