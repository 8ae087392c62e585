"""A strict stand-in for the Messages API, on loopback. It says nothing about how well a real model reviews."""

import base64
import hashlib
import itertools
import json
import re
import struct
import threading
import time
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from bot.engine.events import Usage
from bot.llm.prices import priced
from bot.spec.schemas import is_closed
from tests.support.loopback import Loopback, body_of

KEY = "dummy-key-for-tests"
_PARAMETERS = {
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "output_config",
    "cache_control",
    "stream",
}
_SCHEMA_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf", "allOf"),
    *("$ref", "$defs", "description", "title", "default", "format", "minItems"),
}


@dataclass
class Reply:
    """A final answer (any JSON value, or raw text), or tool calls as (name, input) pairs."""

    answer: object = None
    tools: list = field(default_factory=list)
    stop: str | None = "auto"
    """None ends the stream early, and "error" sends an overload event inside it."""
    output_tokens: int | None = None


@dataclass
class Refusal:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})
    details: dict | None = None


@dataclass
class Call:
    body: dict
    usage: dict = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)
    waited: float = 0
    """How long a benchmark has held its reply back."""

    @property
    def model(self):
        return self.body["model"]

    def usd(self, *, with_output=True):
        names = {
            "input_tokens": "input_tokens",
            "cache_read_tokens": "cache_read_input_tokens",
            "cache_write_tokens": "cache_creation_input_tokens",
        } | ({"output_tokens": "output_tokens"} if with_output else {})
        return priced(self.model, Usage(**{ours: self.usage[theirs] for ours, theirs in names.items()})).usd

    @property
    def schema(self):
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    @property
    def role(self):
        fields = (self.schema or {}).get("properties", {})
        _, stated, schema = self.body["system"][0]["text"].rpartition("It fits this JSON Schema:\n")
        if stated and is_closed(json.loads(schema)):  # Without structured output, the system prompt has the schema.
            fields = json.loads(schema).get("properties", {})
        if "whatChanged" in fields:
            return "summarizer"
        if "joins" in fields:
            return "joiner"
        return "reviewer" if "findings" in fields else "verifier" if "status" in fields else "other"

    @property
    def turn(self):
        return sum(message["role"] == "user" for message in self.body["messages"])

    @property
    def prompt(self):
        return _text(self.body["messages"][0]["content"])

    @property
    def own(self):
        return self.body["messages"][0]["content"][-1]["text"]

    @property
    def diff(self):
        return self.own.partition("\n\n# Related code")[0]

    @property
    def related(self):
        return self.own.partition("\n\n# Related code")[2]

    @property
    def last(self):
        return _text(self.body["messages"][-1]["content"])

    @property
    def files(self):
        """The files whose diff this call shows."""
        return re.findall(r"^=== (.+) \((?:added|deleted|modified|renamed from).*\)$", self.own, re.MULTILINE)

    @property
    def blocks(self):
        turns = [block for message in self.body["messages"] for block in message["content"]]
        return [*self.body.get("tools", []), *self.body.get("system", []), *turns]


def _text(blocks):
    return "\n".join(block.get("text") or block.get("content", "") for block in blocks)


def confirm(call):
    return {"status": "verified", "reason": "Traced it.", "severity": None, "evidence": []}


def joining(relation="same", about=""):
    """Makes a joiner that gives this relation to every pair whose titles both start with `about`."""

    def answer(call):
        meant = set(re.findall(rf"^Claim (\d+), .*\n> {about}", call.own, re.MULTILINE))
        pairs = filter(meant.issuperset, re.findall(r"^- (\d+) with (\d+)$", call.own, re.MULTILINE))
        return {"joins": [{"claim": int(new), "other": int(known), "relation": relation} for new, known in pairs]}

    return answer


class Model(Loopback):
    """Set `reviewer`, `verifier` or `other` to a reply, or to a function of the call that gives one."""

    def __init__(self):
        super().__init__(_Handler)
        self.reviewer, self.verifier, self.other = {"findings": []}, confirm, {}
        self.summarizer = {"whatChanged": "It changes things."}
        self.joiner = {"joins": []}
        self.calls, self.summaries = [], []
        """The calls for a summary, which run beside all others, are listed apart."""
        self.cached, self.unavailable = set(), set()
        self.lock = threading.Lock()
        self.in_flight = self.most_in_flight = 0
        self.before_reply = lambda call: None
        """Runs before anything is sent. A `Refusal` from here is an HTTP error."""
        self.relay = lambda event: event
        """Changes each event of a stream, as a gateway might. None drops it."""

    def delay_first_reply(self):
        """Delays the first reply by up to a second. A call that comes in that time finds nothing in the cache."""
        another_came = threading.Event()
        self.before_reply = lambda call: another_came.wait(1) if call is self.calls[0] else another_came.set()

    def calls_by(self, role):
        return [call for call in self.calls if call.role == role]

    @property
    def everything_sent(self):
        return json.dumps([call.body for call in self.calls + self.summaries], ensure_ascii=False)

    def bill(self, call):
        """The usage of a call's input, and the cache entries that it writes once its reply begins."""
        running = hashlib.sha256(json.dumps([call.model, call.body.get("output_config")]).encode())
        tokens = read = marked = 0
        written = []
        blocks = call.blocks
        for index, block in enumerate(blocks):
            content = json.dumps({key: value for key, value in block.items() if key != "cache_control"}, sort_keys=True)
            running.update(content.encode())
            tokens += len(content) // 4
            if running.hexdigest() in self.cached:
                read = tokens
            is_marked = "cache_control" in block or (index == len(blocks) - 1 and "cache_control" in call.body)
            if is_marked and tokens >= 512:
                marked = tokens
                written.append(running.hexdigest())
        marked = max(marked, read)
        usage = {
            "input_tokens": tokens - marked,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": marked - read,
        }
        return usage, written


def _endpoint_faults(path, call):
    if vertex := re.fullmatch(
        r"/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(.+):streamRawPredict", path
    ):
        call.body["model"] = vertex[1]
        if not call.body.pop("anthropic_version", None):
            yield "Vertex needs anthropic_version"
        if call.schema:
            yield "Vertex's default organization policy allows no structured output"
    elif bedrock := re.fullmatch(r"/model/([^/]+)/invoke-with-response-stream", path):
        call.body |= {"model": unquote(bedrock[1]), "stream": True}
        if not call.body.pop("anthropic_version", None) or not re.match(r"arn:|\w+\.anthropic\.", call.model):
            yield "Bedrock needs anthropic_version, and an inference profile"
    elif path == "/anthropic/v1/messages":
        if call.schema or not call.model.startswith("anthropic."):
            yield "Bedrock takes prefixed model names, and no output_config.format"
    elif path != "/v1/messages":
        yield "unknown path"


def _request_faults(call):
    body, messages = call.body, call.body["messages"]
    yield from (f"{key} is not a parameter" for key in body.keys() - _PARAMETERS)
    if not body.get("stream") or not 0 < body["max_tokens"] <= 128_000:
        yield "expected a stream, and a max_tokens within range"
    if body.get("tool_choice", {"type": "auto"})["type"] not in ("auto", "none"):
        yield "a tool cannot be forced"
    if messages[0]["role"] != "user" or messages[-1]["role"] != "user":
        yield "the first and last messages must be the user's"
    if sum("cache_control" in part for part in [body, *call.blocks]) > 4:
        yield "more than 4 cache breakpoints"
    if any(block.get("type") == "text" and not block["text"].strip() for block in call.blocks):
        yield "an empty text block"
    yield from _transcript_faults(messages)
    if call.schema:
        yield from _schema_faults(call.schema)


def _transcript_faults(messages):
    for said, answered in itertools.pairwise(messages):
        if said["role"] == "assistant":
            if said["content"][0] != _THOUGHT:
                yield "a thinking block was dropped or changed"
            asked = [block["id"] for block in said["content"] if block["type"] == "tool_use"]
            if asked != [block.get("tool_use_id") for block in answered["content"][: len(asked)]]:
                yield "each tool_use needs its tool_result, first in the next message"


def _schema_faults(schema):
    yield from (f"the schema keyword {key} is refused" for key in schema.keys() - _SCHEMA_KEYWORDS)
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "an object needs additionalProperties: false"
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    for child in inner + ([schema["items"]] if "items" in schema else []):
        yield from _schema_faults(child)


_THOUGHT = {"type": "thinking", "thinking": "", "signature": "signed"}


def _aws_frame(data):
    """Packs one event as Bedrock's runtime does."""
    named = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(v)) + v for name, v in named.items())
    payload = json.dumps({"bytes": base64.b64encode(data.encode()).decode()}).encode()
    prelude = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        name = self.path.removeprefix("/v1/models/")
        if self.headers["authorization"] != f"Bearer {KEY}":
            return self._refuse(Refusal(401, "invalid key"))
        if name in self.server.unavailable:
            return self._refuse(Refusal(404))
        return self._json(200, {"id": name, "type": "model", "lifecycle": "active"})

    def do_POST(self):
        model = self.server
        content = body_of(self)
        if self.path == "/token":  # Google's exchange of a service account's assertion.
            return self._json(200, {"access_token": KEY, "expires_in": 3600})
        call = Call(json.loads(content))
        signed = (
            self.path.startswith(("/anthropic/", "/model/")) and "Credential=dummy/" in self.headers["authorization"]
        )
        if not signed and self.headers["authorization"] != f"Bearer {KEY}":
            return self._refuse(Refusal(401, "invalid key"))
        if not call.body:  # As `doctor` sends, to try the address and the key at no cost.
            return self._refuse(Refusal(400, "model: Field required"))
        if faults := [*_endpoint_faults(self.path, call), *_request_faults(call)]:
            model.faults += faults
            return self._refuse(Refusal(400, faults[0]))
        aside = call.role == "summarizer"
        with model.lock:
            (model.summaries if aside else model.calls).append(call)
            model.in_flight += not aside
            model.most_in_flight = max(model.most_in_flight, model.in_flight)
        try:
            usage, written = model.bill(call)
            if not aside and isinstance(refusal := model.before_reply(call), Refusal):
                return self._refuse(refusal)
            model.cached.update(written)
            call.usage = {**usage, "output_tokens": 1}
            self._begin(call)
            reply = getattr(model, call.role)
            reply = reply(call) if callable(reply) else reply
        finally:
            with model.lock:
                model.in_flight -= not aside
        return self._finish(call, reply if isinstance(reply, Reply) else Reply(reply))

    def _refuse(self, refusal):
        error = {"type": "error", "message": refusal.message, "details": refusal.details}
        self._json(refusal.status, {"type": "error", "error": error}, refusal.headers)

    def _json(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"content-type": "application/json", "content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(body)

    def _send(self, kind, **fields):
        if event := self.server.relay({"type": kind, **fields}):
            data = json.dumps(event)
            is_aws = self.path.startswith("/model/")
            self.wfile.write(_aws_frame(data) if is_aws else f"event: {kind}\ndata: {data}\n\n".encode())

    def _begin(self, call):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": call.model, "content": []}
        self._send("message_start", message={**message, "stop_reason": None, "usage": call.usage})

    def _finish(self, call, reply):
        blocks = [({**_THOUGHT, "signature": ""}, {"type": "signature_delta", "signature": _THOUGHT["signature"]})]
        for number, (name, arguments) in enumerate(reply.tools):
            use = {"type": "tool_use", "id": f"toolu_{call.turn}_{number}", "name": name, "input": {}}
            blocks.append((use, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}))
        if reply.answer is not None:
            text = reply.answer if isinstance(reply.answer, str) else json.dumps(reply.answer)
            blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": text}))
        for index, (block, delta) in enumerate(blocks):
            self._send("content_block_start", index=index, content_block=block)
            self._send("content_block_delta", index=index, delta=delta)
            self._send("content_block_stop", index=index)
        if reply.stop == "error":
            self._send("error", error={"type": "overloaded_error", "message": "Overloaded"})
        elif reply.stop:
            stop = reply.stop if reply.stop != "auto" else "tool_use" if reply.tools else "end_turn"
            call.usage["output_tokens"] = min(
                reply.output_tokens or len(json.dumps(blocks)) // 4, call.body["max_tokens"]
            )
            self._send(
                "message_delta", delta={"stop_reason": stop}, usage={"output_tokens": call.usage["output_tokens"]}
            )
            self._send("message_stop")
