"""Finds secrets that are known by their own form, whatever they are called: providers' tokens and private keys.

Kingfisher's rules know several hundred providers, but they take seconds to compile. So they are loaded only for a text
that holds a random word, and the commonest tokens have rules here, which also match a token of an unusual length.
"""

import re
import threading
from base64 import b64decode
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from bot.repo.credentials.values import is_random, share_of_words

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

PRIVATE_KEY = "a private key"


class Token(NamedTuple):
    start: int
    end: int
    value: str
    kind: str
    grants_access: bool = True
    """False for one that is often public, short-lived or known only from the words around it."""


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

_WORD_LETTERS = bytes(120 if re.match(rb"[\w-]", bytes([byte])) else 32 for byte in range(256))
_LONG_RUN = re.compile(b"x" * 19 + b"x+")
_WORD_PART = re.compile(r"[\w+/.:~=-]*", re.ASCII)
_NO_TOKEN = re.compile(r"[a-z_-]+|[A-Z_]+|[\da-f-]+")
_DIGEST = re.compile(r"(?i)(.*=)?(sha\d+|md5|h1|blake2b)[-:_=]")
_LONGEST_TOKEN = 600
_NOT_TAKEN = re.compile(r"private-key$|credential-uri|curl-auth|connection-string|\.jwt|default-credentials")
_OFTEN_PUBLIC = re.compile(
    r"pub|client(?!-secret)|twilio|sdk|mobile|browser|project|-id\b|test|sandbox|gcp-api|mapbox|dsn|search|ingest"
)
_HAS_A_PREFIX = re.compile(r"[A-Za-z]{3,12}[_-].{32}")
_LOADING = threading.Lock()


def tokens_in(text: str, *, is_binary: bool = False) -> list[Token]:
    """Gives the tokens and private keys of a text, in order. None starts where another does."""
    found = {token.start: token for token in reversed([*_common_tokens(text), *_private_keys(text)])}
    common = sorted(found.values())
    return common if is_binary else sorted([*common, *_other_tokens(text, common)])


def spans_to_mask(text: str, token: Token) -> list[tuple[int, int]]:
    """Gives what must be hidden of a token. A private key keeps its header and the code around its lines."""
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
        # A parser of keys names the header too, but no key follows it there.
        if any(share_of_words(line) < 0.5 for line in re.findall(r"[A-Za-z\d+/]{20,}", key[1][:400])):
            material = "".join(line[0] for line in _KEY_MATERIAL.finditer(key[1]) if len(line[0]) >= 20)
            yield Token(*key.span(), material, PRIVATE_KEY, grants_access=len(material) >= 60)
    for key in _ENCODED_PEM.finditer(text):
        if b"PRIVATE KEY" in b64decode(key[0][:64]):
            yield Token(*key.span(), key[0], PRIVATE_KEY)
    for key in _PUTTY.finditer(text):
        yield Token(*key.span(1), "".join(key[1].split()), PRIVATE_KEY)


def _other_tokens(text: str, common: Sequence[Token]) -> Iterator[Token]:
    content = text.encode("ascii", "replace")  # One byte for each character, so that offsets hold.
    taken = set()
    for start, end in _random_words(text, content, common):
        # Some rules ask for the provider's name shortly before the token.
        offset = max(start - 80, content.rfind(b"\n", max(start - 80, 0), start) + 1)
        stop = end + len(content[end : end + _LONGEST_TOKEN].partition(b"\n")[0]) + 1
        with _LOADING:
            scanner = _scanner()
        for found in sorted(scanner.scan(content[offset:stop]), key=lambda each: each.rule_id):
            at = text.find(found.secret, offset, stop)
            if at < 0 or at >= end or at + len(found.secret) <= start or at in taken:
                continue
            if found.visible and not _NOT_TAKEN.search(found.rule_id) and not _is_in_encoded_data(text, at):
                taken.add(at)
                rule = re.split(r"[./]", found.rule_id.removeprefix("veles."))[1]
                is_distinct = found.confidence == "high" or bool(_HAS_A_PREFIX.match(found.secret))
                is_sure = is_distinct and not _OFTEN_PUBLIC.search(found.rule_id)
                needs_no_context = any(each.visible for each in scanner.scan(f"{found.secret}\n"))
                yield Token(at, at + len(found.secret), found.secret, f"a token ({rule})", is_sure and needs_no_context)


def _random_words(text: str, content: bytes, known: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Gives the words that could be a token: random, and neither a known token, a digest nor a long run of data."""
    starts, end = [token.start for token in known], 0
    for run in _LONG_RUN.finditer(content.translate(_WORD_LETTERS)):
        if run.start() < end or _NO_TOKEN.fullmatch(text, *run.span()) or not is_random(text[slice(*run.span())]):
            continue
        if (place := bisect(starts, run.start())) and run.start() < known[place - 1].end:
            continue
        before = _WORD_PART.match(text[max(run.start() - 200, 0) : run.start()][::-1])
        after = _WORD_PART.match(text, run.end())
        assert before and after
        start, end = run.start() - before.end(), after.end()
        if end - start <= _LONGEST_TOKEN and not _DIGEST.match(text[start:end]):
            yield start, end


def _is_in_encoded_data(text: str, at: int) -> bool:
    return bool(_INSIDE_A_WORD.match(text, at) or re.fullmatch(r"[A-Za-z\d+/]{12}[+/]", text[max(at - 13, 0) : at]))


@cache
def _scanner() -> "Scanner":
    """Compiles the rules, once in a process. Only the scanner is used, which never contacts a provider."""
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
