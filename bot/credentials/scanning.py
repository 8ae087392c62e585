"""Finds the secrets in a file that are worth reporting, and says whether each is certain or only likely."""

import re
import string
import zlib
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import NamedTuple

from bot.code.content import decode_by_bom
from bot.code.languages import is_prose, is_test
from bot.credentials.files import is_example, is_sensitive_file, is_translation
from bot.credentials.named import values_in_file
from bot.credentials.patterns import URL_PASSWORD, protocol_values
from bot.credentials.syntax import UNJUDGED
from bot.credentials.tokens import PRIVATE_KEY, Token, tokens_in
from bot.credentials.values import (
    Binding,
    Strength,
    ends_in_a_secret,
    is_prose_value,
    is_random,
    is_reference,
    secret_names,
    words_of,
)

_WINDOW_CHARS, _OVERLAP_CHARS = 4_000_000, 25_000
_LONGEST_VALUE = 300
_SAMPLE_PATH = re.compile(
    r"(?i)(^|/)(docs?|examples?|demos?|samples?|e2e|evals?|_*(fixtures?|mocks?|snapshots)_*|test[-_]?data)/"
    r"|(^|/)ci/[^/]*values\.ya?ml$"  # Helm's tests of a chart
)
_PRODUCTION = re.compile(r"(?i)(^|[/._-])(prod|production|prd|live|staging)([/._-]|$)")
_DEVELOPMENT = re.compile(r"(?i)(^|[/._-])(dev|development|devcontainer|demo|docker)([/._-]|$)")
_TESTING = re.compile(r"(?i)[._-](test|testing|ci|e2e)\b|/ci\b")
_MADE_UP = re.compile(
    r"(?i)example|sample|dummy|fake|your|xxxxx|redact|placeholder|change.?(me|it|this)|replace|insert|insecure"
    r"|not.?(a.?)?(real|secret)|\*\*\*|\.\.\.|…|(?-i:[Tt]est|TEST|TODO)"
)
_ENCRYPTED = re.compile(
    r"(?i)ENC[(\[]|\{cipher\}|encrypted:|\$ANSIBLE_VAULT|vault:|arn:|\$(2[aby]?|argon2\w*|\d)\$|pbkdf2"
)
_DOCUMENTED = re.compile(r"EXAMPLE|16C7e42F292c6912E771|Eby8vdM02xNOcqFlqUwJ|C2y6yDjf5/R\+ob0N8A7C")
"""Matches the example keys of AWS and GitHub, and the fixed keys of Azure's emulators."""
_GRANTS_NOTHING = re.compile(
    r"(?i)public|publishable|^(vite|react_app|vue_app|gatsby)_|(change|next|page|request|continuation|client)_?token"
)
_DEFAULT = re.compile(
    r"(?i)(?:"
    + "|".join(
        """
        password passwd pass pwd pw secret token key api here my the a database db user admin root guest app localhost
        local development dev default postgresql postgres mysql mariadb redis mongo rabbitmq minio elastic foo bar baz
        empty none unset tbd set me in env x p[a@]ssw0rd
        """.split()
    )
    + r"|[\W_\d]){0,12}"
)
_LOCAL_HOST = re.compile(
    r"@(tcp\()?(localhost|127\.|0\.0\.0\.0|\[::1\]|[\w.-]*(example|\.local\b|\.test\b|docker)|[\w-]+(?![\w.-]))"
)
_FOR_DEVELOPMENT = re.compile(r"(?i)(^|[_-])(dev|local)")
_PASSWORD = re.compile(r"(?i)pass|pw")
_UNBROKEN = re.compile(r"[^\s\"'`]{16,}")
_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase


class Secret(NamedTuple):
    line: int
    value: str
    kind: str
    is_sure: bool

    def __repr__(self) -> str:
        return f"Secret({self.kind} on line {self.line})"


def secrets_in(path: str, content: bytes) -> Iterator[Secret]:
    """Yields each secret of a file, in order. A large file is read in windows that overlap."""
    text = decode_by_bom(content)
    is_binary, line = "\0" in text, 1
    if is_binary and text.count("\0") * 3 > len(text):
        text = text.replace("\0", "")  # Wide characters with no byte order mark
    for start in range(0, len(text), _WINDOW_CHARS):
        offset, done = max(start - _OVERLAP_CHARS, 0), start
        window = text[offset : start + _WINDOW_CHARS + _OVERLAP_CHARS]
        for at, value, kind, is_sure in sorted(_judged(path, window, is_binary)):
            if start <= offset + at < start + _WINDOW_CHARS:
                line, done = line + text.count("\n", done, offset + at), offset + at
                yield Secret(line, value, kind, is_sure)
        line += text.count("\n", done, start + _WINDOW_CHARS)


class _Found(NamedTuple):
    at: int
    value: str
    kind: str
    is_sure: bool


def _judged(path: str, text: str, is_binary: bool) -> Iterator[_Found]:
    is_sample = is_test(path) or is_prose(path) or bool(_SAMPLE_PATH.search(path))
    is_taken = bytearray(len(text))
    for token in tokens_in(text, is_binary=is_binary):
        is_taken[token.start : token.end] = b"\1" * (token.end - token.start)
        if (has_checksum := _has_valid_checksum(token.value)) or not _is_made_up_token(token):
            is_in_a_link = re.search(r"(Credential|AccessKeyId)=$", text[max(token.start - 12, 0) : token.start])
            is_sure = has_checksum or (token.grants_access and not is_sample and not is_in_a_link)
            yield _Found(token.start, token.value, token.kind, is_sure)
    if is_binary or not _may_hold_a_named_secret(path, text, is_sample):
        return
    for found in values_in_file(path, text):
        value = found.whole or text[found.start : found.end]
        if not any(is_taken[found.start : found.end]) and _could_be_real(found, value):
            is_sure = not is_sample and _is_sure(path, text, found, value)
            if is_sure or _is_likely(path, found, value):
                is_taken[found.start : found.end] = b"\1" * (found.end - found.start)
                is_password = found.strength == Strength.PASSWORD and _PASSWORD.search(found.name)
                yield _Found(found.start, value, "a password" if is_password else "a key or a token", is_sure)


def _may_hold_a_named_secret(path: str, text: str, is_sample: bool) -> bool:
    """Says whether a file is worth parsing, because a named value in it could be reported."""
    if is_example(path) or is_translation(path):
        return False
    if is_sensitive_file(path) or is_sample:
        return is_sensitive_file(path)
    after_names = (part for _, end in secret_names(text) for part in _UNBROKEN.findall(text, end, end + 400))
    in_protocols = (text[found.start : found.end] for found in protocol_values(text))
    return bool(_PRODUCTION.search(path)) or any(map(is_random, chain(after_names, in_protocols)))


def _has_valid_checksum(token: str) -> bool:
    """Checks the CRC32 at the end of a GitHub or npm token. A made-up token does not have a valid one."""
    if not re.fullmatch(r"(gh[pousr]|npm)_[A-Za-z\d]{36}", token) or len(set(token)) < 15:
        return False
    written = sum(_BASE62.index(digit) * 62**place for place, digit in enumerate(reversed(token[-6:])))
    return written == zlib.crc32(token[4:-6].encode())


def _is_made_up_token(token: Token) -> bool:
    if token.kind == PRIVATE_KEY:
        return len(set(token.value)) < 20
    body = token.value[:60].replace("_test_", "_", 1)
    return (
        bool(_MADE_UP.search(body))
        or bool(_DOCUMENTED.search(token.value))
        or len(set(_without_sequences(token.value)[4:])) < 9
    )


def _without_sequences(value: str) -> str:
    """Removes runs of characters such as `abcd`, `1234` or `0000`."""
    steps = "".join("+" if 0 <= ord(b) - ord(a) <= 1 else " " for a, b in pairwise(value.lower()))
    for run in reversed(list(re.finditer(r"\+{3,}", steps))):
        value = value[: run.start()] + value[run.end() + 1 :]
    return value


def _could_be_real(found: Binding, value: str) -> bool:
    """Rules out placeholders, well-known defaults, encrypted values and keys that are meant to be shipped."""
    if found.name in ("", UNJUDGED) or _GRANTS_NOTHING.search(found.name):
        return False
    if len(value) > _LONGEST_VALUE or "\n" in value or is_reference(value) or _DOCUMENTED.search(value):
        return False
    with suppress(ValueError):  # As in a Kubernetes Secret
        value = decoded if (decoded := b64decode(value, validate=True).decode("ascii").strip()).isprintable() else value
    if _MADE_UP.search(value) or _ENCRYPTED.match(value) or len(set(_without_sequences(value))) < 4:
        return False
    return len(re.findall(r"\d", value)) > 6 or not _DEFAULT.fullmatch(value)


def _is_sure(path: str, text: str, found: Binding, value: str) -> bool:
    """Says whether a named value is certainly a secret in use, judging by its file and its form."""
    is_production, is_sensitive = bool(_PRODUCTION.search(path)), is_sensitive_file(path)
    is_password = found.strength == Strength.PASSWORD and bool(_PASSWORD.search(found.name))
    if not ends_in_a_secret(found.name) or (found.strength == Strength.HINT and not found.name.endswith("_auth")):
        return False
    if is_production and is_sensitive:
        return _is_mixed(value) or (is_password and (value.islower() or not is_prose_value(value)))
    if not is_production and (_DEVELOPMENT.search(path) or _TESTING.search(path) or _FOR_DEVELOPMENT.search(value)):
        return False
    is_hard_to_guess = is_random(value) or ((is_sensitive or is_production) and _is_mixed(value, classes=3))
    if found.name == URL_PASSWORD:
        return is_hard_to_guess and not _LOCAL_HOST.match(text, found.end)
    return is_hard_to_guess and (is_sensitive or (is_production and is_password))


def _is_likely(path: str, found: Binding, value: str) -> bool:
    if _TESTING.search(path) or (found.strength == Strength.HINT and not is_sensitive_file(path)):
        return False
    is_deployed = is_sensitive_file(path) or bool(_PRODUCTION.search(path))
    if not is_deployed and any(len(word) > 3 and word in words_of(value) for word in words_of(found.name)):
        return False  # A marker in a text, which repeats its own name.
    return is_random(value) or (is_deployed and _is_mixed(value) and not _FOR_DEVELOPMENT.search(value))


def _is_mixed(value: str, classes: int = 2) -> bool:
    """Says whether a value mixes small letters, capitals, digits and symbols, as a local default seldom does."""
    used = sum(bool(re.search(pattern, value)) for pattern in ("[a-z]", "[A-Z]", r"\d", r"[^\w\s.:/-]"))
    is_long = len(value) >= (8 if used > 2 else 12)
    return is_random(value) or (is_long and used >= classes and " " not in value and not value.isalpha())
