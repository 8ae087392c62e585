"""Detects a file's kind from its bytes. A file's name can rule a kind out, but never proves one."""

import codecs
import csv
import json
import re

from bot.code.languages import suffix_of

SAMPLE_BYTES = 100_000
"""How many bytes from the start of a file these checks need."""
_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-\d-\w+ sha256:[0-9a-f]{64}\r?\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)
_STARTS_OF_TEXT = (b"#!", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_TEXT = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f\ufffd]")
_SVG = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<\?xml[^>]*>|<!DOCTYPE[^>\[]*>|<!--.*?-->)*+<svg\b", re.DOTALL)
_ACTIVE_SVG = re.compile(rb"[<:](?:script|foreignobject|iframe|embed|handler)\b|\son\w+\s*=|script:|&#")


def lfs_object_id(content: bytes) -> str | None:
    """Returns the SHA-256 of the object that a Git LFS pointer names, or None for any other file."""
    found = _POINTER.fullmatch(content)
    return found[1].decode() if found else None


def decode_by_bom(content: bytes) -> str:
    """Decodes as UTF-8, or as UTF-16 if a byte-order mark says so, as in files from Windows PowerShell."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")


def is_binary(path: str, content: bytes) -> bool:
    return b"\0" in content or (content.startswith(b"%PDF-") and suffix_of(path) in ("pdf", "ai"))


def is_text_with_nuls(path: str, sample: bytes) -> bool:
    """Says whether a file with NUL bytes is still text to the programs that read it, as a script or UTF-16 is."""
    if sample.startswith(_STARTS_OF_TEXT):
        return True
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    # A shell runs a file that has a plain first line, whatever comes later.
    first_line, found, _ = text.partition("\n")
    if not suffix_of(path) and found and first_line.strip() and first_line.expandtabs().rstrip().isprintable():
        return True
    nuls, others = text.count("\0"), len(_NOT_TEXT.findall(text))
    is_utf16_or_32 = 0.3 * len(text) <= nuls <= 0.8 * len(text) and not others and "\0" * 8 not in text
    # A binary format has its first NUL in a header. Text with a stray one has whole lines before it.
    start = text.partition("\0")[0]
    has_a_stray_one = "\n" in start and not _NOT_TEXT.search(start[:16]) and nuls + others <= 0.1 * len(text)
    return nuls > 0 and (is_utf16_or_32 or has_a_stray_one)


def is_table(path: str, sample: bytes) -> bool:
    """Says whether a file is rows of data: CSV or TSV with the same columns throughout, or JSON Lines."""
    lines = sample.decode("utf-8-sig", "replace").splitlines(keepends=True)
    try:
        if suffix_of(path) in ("jsonl", "ndjson"):
            records = [json.loads(line) for line in lines[:-1] if line.strip()]
            return bool(records) and all(isinstance(record, dict | list) for record in records)
        if suffix_of(path) in ("csv", "tsv"):
            return any(_has_columns(lines, delimiter) for delimiter in ",\t;|")
    except (ValueError, RecursionError, csv.Error):
        pass
    return False


def _has_columns(lines: list[str], delimiter: str) -> bool:
    rows = [row for row in csv.reader(lines, delimiter=delimiter) if row][:-1]  # The sample may end inside a row.
    # Statements that end in a semicolon are not rows of two columns.
    return len({len(row) for row in rows}) == 1 and any(cell.strip() for row in rows for cell in row[1:])


def is_plain_svg(path: str, content: bytes) -> bool:
    """Says whether a file is an SVG image that holds nothing which a browser would run."""
    return suffix_of(path) == "svg" and bool(_SVG.match(content)) and not _ACTIVE_SVG.search(content.lower())
