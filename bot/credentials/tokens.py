"""Finds secrets that can be recognized by their format alone: providers' tokens and private keys.

Kingfisher's rules know about two hundred formats, but take seconds to compile. So they are loaded only for a word that
looks like a token. The most common tokens have rules here, which also match unusual lengths.
"""

import re
import threading
from base64 import b64decode
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from bot.credentials.values import is_random, share_of_words

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

PRIVATE_KEY = "a private key"


class Token(NamedTuple):
    start: int
    end: int
    value: str
    kind: str
    grants_access: bool = True
    """False for a token that is often public or short-lived, or whose format is not distinctive."""


# Each begins with a literal, which lets the regex engine skip through ordinary code.
_FORMS = [
    (re.compile(rf"{form}(?![A-Za-z\d])", re.ASCII), kind, grants_access)
    for form, kind, grants_access in (
        (r"AKIA[\dA-Z]{16}", "an AWS access key", True),
        (r"ASIA(?=[A-Z]{0,15}\d)[\dA-Z]{16}", "a temporary AWS access key", False),
        (r"AIza(?P<body>[\w-]{35})(?![_+-])", "a Google API key", False),
        (r"gh[pousr]_(?P<body>[A-Za-z\d]{30,255})", "a GitHub token", True),
        (r"ghs_\d+_(?P<body>[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})", "a GitHub token", True),
        (r"github_pat_(?P<body>\w{30,255})", "a GitHub token", True),
        (r"glpat-(?P<body>[\w-]{20,}(\.\w\w\.\w{9})?)", "a GitLab token", True),
        (r"sk-(?:ant-[a-z]+\d\d-|proj-|svcacct-|admin-)(?P<body>[\w-]{20,})", "a model provider's API key", True),
        (r"sk-(?:or-v1-)?(?P<body>[A-Za-z\d]{32,})(?![_-])", "a secret API key", True),
        (r"sk-(?:ant-|(?=[\w-]{32}))(?P<body>[\w-]{10,})", "an API key", False),
        (r"sk_live_(?P<body>[A-Za-z\d]{16,})", "a live secret key", True),
        (r"rk_live_(?P<body>[A-Za-z\d]{16,})", "a live secret key", True),
        (r"sk_test_(?P<body>[A-Za-z\d]{16,})", "a secret key for test mode", False),
        (r"rk_test_(?P<body>[A-Za-z\d]{16,})", "a secret key for test mode", False),
        (r"xox[abeprs]-(?P<body>\d[\w-]{10,})", "a Slack token", True),
        (r"hooks\.slack\.com/services/(?P<value>(?P<body>[\w/]{20,}))", "a Slack webhook", True),
        (r"npm_(?P<body>[A-Za-z\d]{36})", "an npm token", True),
        (r"pypi-Ag(?P<body>[\w-]{40,})", "a PyPI token", True),
        (r"hf_(?P<body>[A-Za-z\d]{34})", "a Hugging Face token", True),
        (r"SG\.(?P<body>[\w-]{20,}\.[\w-]{20,})", "a SendGrid key", True),
        (r"eyJ(?<![\w-][\w-]eyJ)[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}", "a JSON Web Token", False),
    )
]
_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z\d])(?<!\\[nrt])(?<!%[\dA-F]{2})(?<!\\u00\w\w)(?<![\[;]\dm)(?<![\[;]\d\dm)")
_PEM = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----((?:(?!-----).){0,20000})", re.DOTALL)
_ENCODED_PEM = re.compile(r"LS0tLS1CRUdJTi[A-Za-z\d+/]{100,}=*")
_PUTTY = re.compile(r"Private-Lines: \d+((\s+[A-Za-z\d+/=]{4,}(?=\s))+)")
_KEY_MATERIAL = re.compile(
    r"(?:(?<!\\)|(?=[^nr]))[A-Za-z\d+/=]{20,}|(?:(?<=\s)|(?<=\\n))[A-Za-z\d+/=]{2,}(?=(\s|\\n)*\Z)"
)

_WORD_LETTERS = bytes(120 if re.match(rb"[\w.~-]", bytes([byte])) else 32 for byte in range(256))
_LONG_RUN = re.compile(b"x" * 23 + b"x+")
_NO_TOKEN = re.compile(r"[a-z_.-]+|[A-Z_]+|[\da-f-]+")
_ESCAPE = re.compile(r"\\[nrt]|%[\dA-F]{2}|[\[;]\d\d?m")
_AFTER_DATA = re.compile(r"(?<=[\w+/]{8}[+/])")
_TOKEN_SHAPE = re.compile(
    r"(?!(sha\d+|md5|blake2b)[-_]|v\d+\.\d+\.)"
    r"(?:(?:[a-z][a-z\d]{0,14}|[A-Z][A-Z\d]{1,11})[_~-]|([a-z][a-z\d]{1,3}|[A-Z]{2}|[a-z]+\d\w+)\."
    r"|dapi|ATAT|ABSK|AKCp|EZAK|EAA|GR13|eyJrIjoi|pat(?=\w{14}\.)|\w{14}\.atlasv1)"
    r"(?P<rest>[\w.~+/=-]{20,1200}+)(?![\w.~+/=-])",
    re.ASCII,
)
_DENSE = re.compile(r"(?![A-Z]?[a-z]{10}|\d{10})[A-Za-z\d]{10}")
_NOT_TAKEN = re.compile(r"generic|\.jwt")
_OFTEN_PUBLIC = re.compile(
    r"pub|client(?!-secret)|twilio|sdk|mobile|browser|project|-id\b|test|sandbox|gcp-api|mapbox|dsn|search|ingest"
)
_LONG_AND_PREFIXED = re.compile(r"[A-Za-z]{3,12}[_-].{32}")
_LOADING = threading.Lock()


def tokens_in(text: str, *, is_binary: bool = False) -> list[Token]:
    """Returns the tokens and private keys of a text, in order. None starts where another does."""
    found = {token.start: token for token in reversed([*_common_tokens(text), *_private_keys(text)])}
    common = sorted(found.values())
    return common if is_binary else sorted([*common, *_other_tokens(text, common)])


def spans_to_mask(text: str, token: Token) -> list[tuple[int, int]]:
    """Returns the parts of a token to hide. A private key keeps its header and the code around its lines."""
    if token.kind == PRIVATE_KEY and (key := _PEM.match(text, token.start)):
        return [line.span() for line in _KEY_MATERIAL.finditer(text, *key.span(1))]
    return [(token.start, token.end)]


def _common_tokens(text: str) -> Iterator[Token]:
    for form, kind, grants_access in _FORMS:
        for found in form.finditer(text):
            parts = found.groupdict()
            if not _INSIDE_A_WORD.match(text, found.start()) and not _is_identifier(parts.get("body", "")):
                start, end = found.span("value" if "value" in parts else 0)
                yield Token(start, end, text[start:end], kind, grants_access)


def _is_identifier(body: str) -> bool:
    return share_of_words(body) > (0.65 if len(re.findall(r"[_-][a-z]{2,}(?![^_-])", body)) > 1 else 0.85)


def _private_keys(text: str) -> Iterator[Token]:
    for key in _PEM.finditer(text):
        # Code that parses keys contains the header too, but with no key after it.
        if any(share_of_words(line) < 0.5 for line in re.findall(r"[A-Za-z\d+/]{20,}", key[1][:400])):
            material = "".join(line[0] for line in _KEY_MATERIAL.finditer(key[1]) if len(line[0]) >= 20)
            yield Token(*key.span(), material, PRIVATE_KEY, grants_access=len(material) >= 60)
    for key in _ENCODED_PEM.finditer(text):
        if b"PRIVATE KEY" in b64decode(key[0][:64]):
            yield Token(*key.span(), key[0], PRIVATE_KEY)
    for key in _PUTTY.finditer(text):
        yield Token(*key.span(1), "".join(key[1].split()), PRIVATE_KEY)


def _other_tokens(text: str, common: Sequence[Token]) -> Iterator[Token]:
    for start, word in _words_like_tokens(text, common):
        with _LOADING:
            scanner = _scanner()
        matches = (hit for hit in scanner.scan(f"{word}\n") if hit.visible and not _NOT_TAKEN.search(hit.rule_id))
        best = max(matches, key=lambda hit: (len(hit.secret), hit.confidence == "high", hit.rule_id), default=None)
        if best:
            rule, at = re.split(r"[./]", best.rule_id.removeprefix("veles."))[1], word.find(best.secret)
            is_distinct = best.confidence == "high" or bool(_LONG_AND_PREFIXED.match(best.secret))
            if at >= 0 and not _INSIDE_A_WORD.match(word, at):
                span = start + at, start + at + len(best.secret)
                yield Token(*span, best.secret, f"a token ({rule})", is_distinct and not _OFTEN_PUBLIC.search(rule))


def _words_like_tokens(text: str, known: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """Yields each word that has a short prefix and a random rest, outside known tokens and encoded data."""
    starts, done = [token.start for token in known], 0
    # Use one byte for each character, so that offsets stay valid.
    for run in _LONG_RUN.finditer(text.encode("ascii", "replace").translate(_WORD_LETTERS)):
        start = run.start()
        if start < done or _NO_TOKEN.fullmatch(text, *run.span()):
            continue
        if escape := _ESCAPE.match(text, max(start - 1, 0)):
            start = escape.end()
        is_known = (place := bisect(starts, run.end() - 1)) and start < known[place - 1].end
        if is_known or _AFTER_DATA.match(text, start) or not (word := _TOKEN_SHAPE.match(text, start)):
            continue
        rest = word["rest"]
        if _DENSE.search(rest) and (len(rest) >= 30 or re.search(r"\d", rest)) and is_random(rest):
            done = word.end()
            yield start, word[0]


@cache
def _scanner() -> "Scanner":
    """Compiles the rules, once in a process. Only the scanner is used, which never contacts a provider."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
