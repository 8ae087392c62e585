"""A stand-in that behaves in an assumed, model-like way: uneven turns, replies and waits, from a seed.

These are assumptions, and have not been checked against the real API.
"""

import math
import re
import time
from random import Random

from bot.data import Json
from tests.support.model import Call, Model, Reply

TURNS = (1, 2, 2, 3, 3, 4, 6)
FINDINGS = (0, 0, 1, 1, 2, 3)
"""For each reviewer."""
MEDIAN_OUTPUT_TOKENS = 700
SKEW = 0.8
"""The deviation of the logarithm, for output and for waits."""


def adopt(model: Model, median_seconds: float = 0) -> None:
    """Each turn but the last reads two files. Each reply waits, a fifth of the time before it begins."""

    def wait(call: Call) -> float:
        return Random(f"wait {call.own} {call.turn}").lognormvariate(math.log(median_seconds or 1), SKEW) * bool(
            median_seconds
        )

    def reply(call: Call) -> Reply:
        random = Random(call.own)
        tokens = round(Random(f"{call.own} {call.turn}").lognormvariate(math.log(MEDIAN_OUTPUT_TOKENS), SKEW))
        time.sleep(wait(call) * 0.8)
        call.waited = wait(call)
        paths = re.findall(r"^(?:===|---) (\S+)", call.own, re.MULTILINE)
        if call.turn < random.choice(TURNS) and paths:
            reads = Random(f"read {call.own} {call.turn}").choices(paths, k=2)
            return Reply(tools=[("read", {"path": path, "endLine": 200}) for path in reads], output_tokens=tokens)
        verdict = {"status": "verified", "reason": "Traced it.", "severity": "low"}
        return Reply({"findings": claims(call, random)} if call.role == "reviewer" else verdict, output_tokens=tokens)

    model.before_reply = lambda call: time.sleep(wait(call) * 0.2)
    model.reviewer = model.verifier = reply


def claims(call: Call, random: Random, most: int | None = None) -> list[Json]:
    """About added lines, with true quotes."""
    lines = [
        (section.split()[0], int(number), text)
        for section in re.split(r"^=== ", call.diff, flags=re.MULTILINE)[1:]
        for number, text in re.findall(r"^\+(\d+)\| (.*\w{4}.*)$", section, re.MULTILINE)
    ]
    chosen = random.sample(lines, min(random.choice(FINDINGS) if most is None else most, len(lines)))
    return [
        {
            "path": path,
            "startLine": line,
            "endLine": line,
            "severity": "low",
            "title": f"Fault {random.getrandbits(40)}",
            "explanation": "It goes wrong. " * 15,
            "evidence": [{"path": path, "line": line, "quote": text}],
        }
        for path, line, text in chosen
    ]
