"""PR-Agent, installed in an environment of its own and kept on loopback."""

import json
import math
import os
import subprocess
import sys
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from benchmarks.changes import git
from benchmarks.common import Sample, measure
from tests.support.loopback import Loopback

REQUIREMENTS = ("pr-agent==0.49.0", "GitPython<3.3")
"""With a later GitPython, the peer needs git 2.52."""
_OFFLINE = {
    "CONFIG__MODEL": "anthropic/claude-sonnet-4-6",
    "CONFIG__FALLBACK_MODELS": "[]",
    "CONFIG__GIT_PROVIDER": "local",
    "ANTHROPIC__KEY": "dummy",
    "LITELLM_TELEMETRY": "False",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    **{
        f"LITELLM_LOCAL_{name}": "True"
        for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
    },
}


def install(folder: Path, python: str) -> Path:
    if not (folder / "bin/pr-agent").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", python, str(folder)], check=True)
        options = ["--compile-bytecode", "--python", str(folder / "bin/python")]
        subprocess.run([*uv, "pip", "install", *options, *REQUIREMENTS], check=True)
    return folder / "bin/pr-agent"


def environment(folder: Path, model_url: str) -> dict[str, str]:
    tokenizers = next(folder.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
    local = {"ANTHROPIC_API_BASE": model_url, "TIKTOKEN_CACHE_DIR": str(tokenizers), "HOME": str(folder)}
    return {"PATH": os.environ["PATH"], **_OFFLINE, **local}


def run(program: Path, root: Path, model: "PeerModel", tool: str) -> Sample:
    model.prompts, model.characters = [], 0
    sample = measure([str(program), "--pr_url=main", tool], root, environment(program.parents[1], model.url))
    git(root, "clean", "--force", "--quiet")
    if not model.prompts:
        raise RuntimeError(f"PR-Agent never called the model:\n{sample.out}{sample.err}")
    return sample


def stand_in() -> "closing[PeerModel]":
    return closing(PeerModel())


class PeerModel(Loopback):  # type: ignore[misc]
    """Answers at once, in the YAML that PR-Agent expects."""

    def __init__(self) -> None:
        super().__init__(_Handler)
        self.prompts: list[str] = []
        self.characters = 0
        self.first_call = math.inf


class _Handler(BaseHTTPRequestHandler):
    server: PeerModel

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        self.server.first_call = min(self.server.first_call, time.monotonic())
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.prompts += [block["text"] for message in request["messages"] for block in message["content"]]
        self.server.characters += len(json.dumps([request.get("system"), request["messages"]]))
        is_improve = "code_suggestions" in json.dumps(request.get("system"))
        text = "code_suggestions: []\n" if is_improve else "review:\n  key_issues_to_review: []\n"
        reply = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())
