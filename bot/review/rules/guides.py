"""Decides which parts of a guide for coding agents bear on a review. What it cannot place, it keeps."""

import re
from collections.abc import Callable
from dataclasses import replace

from bot.code.languages import family_of
from bot.review.rules.scope import Scope
from bot.review.rules.sections import Block, Section

_TASKS = frozenset(
    """
    build building run running command commands setup install installing installation prerequisites quickstart
    started lint linting deploy deploying release releasing publishing scripts verifying
    compiling cloud
    """.split()
)
_COMMITS = frozenset("commit commits committing git pr prs pull push branch branching".split())
_METHODS = frozenset("debugging troubleshooting delegation subagents".split())
_AGENT = frozenset(["personality", "persona"])
_FILLERS = frozenset(
    """
    a and the to how for of your common useful essential key quick basic local locally dev development environment
    project app application system test tests testing format formatting getting workflow workflows process message
    messages request requests guidelines conventions instructions reference changes from source before single
    agent cursor specific convention pre checks techniques tips protocol strategy
    """.split()
)
_ABOUT_CODE = re.compile(
    r"style|convention|rule|guideline|standard|pattern|architect|design|secur|practice|review|gotcha|pitfall|writing",
    re.IGNORECASE,
)
_SHELLS = frozenset("sh bash shell zsh console powershell pwsh cmd".split())
_COMMAND = re.compile(
    r"(?m)(^[ \t$]*|`)(\./[\w/.-]+|(npm|npx|pnpm|yarn|bun|deno|make|just|task|cargo|uvx?|pip|poetry|python3?|pytest|tox"
    r"|ruff|mypy|mvn|gradle|dotnet|bundle|rake|composer|docker|git|gh|cd|brew|cmake|bazel|go) [\w.-])"
)
_WORKING = re.compile(
    r"\b(run|install|commit(s|ting)?|git|push|rebase|branch(es)?|PRs?|pull requests?|ask|respond|reply)\b",
    re.IGNORECASE,
)
_ABOUT_CONTENT = re.compile(
    r"\b(secrets?|credentials?|keys|generated|migrations?|changelog|changesets?|include|contain|add|update)\b|\.env",
    re.IGNORECASE,
)
_DEMAND = re.compile(
    r"\b(never|must|always|should|shall|avoid|prefer|do not|don.t|cannot|only|every|each|forbidden|not allowed)\b"
    r"|^[\W\d]*(use|keep|add|put|write|update|no|all|ensure|make sure)\b",
    re.IGNORECASE,
)
_SUFFIXES = dict(
    pair.split("=")
    for pair in """
    python=py typescript=ts javascript=js react=jsx vue=vue svelte=svelte go=go golang=go rust=rs java=java kotlin=kt
    ruby=rb php=php swift=swift c++=cpp c#=cs dart=dart elixir=ex scala=scala
    """.split()
)
_LABELS = frozenset(
    """
    and for in code coding style styles guide conventions guidelines rules standards specific best practices patterns
    backend frontend files tests testing development notes folder directory package
    """.split()
)
_BEYOND = re.compile(
    r"\b(everywhere|anywhere|elsewhere|outside|callers?|(all|any|other) (code|packages?|languages?))\b"
)


def blocks_for_review(section: Section) -> list[Block]:
    """Returns a section's blocks, without those on how to build, run, commit or behave as an agent."""
    blocks = [block for block in section.blocks if not block.is_comment]
    words = _subject(section)
    if _is_named(words, _AGENT, _FILLERS):
        return []
    if _is_named(words, _COMMITS, _TASKS | _FILLERS) and any(_WORKING.search(block.text) for block in blocks):
        return list(filter(_is_demand, blocks))
    is_method = any(_is_named(_subject(each), _METHODS, _FILLERS) for each in [*section.parents, section])
    if is_method and not _ABOUT_CODE.search(section.title):
        return list(filter(_is_demand, blocks))
    if _is_about_tasks(section) and any(map(_is_command, blocks)):
        return list(filter(_is_demand, blocks))
    if words and words <= _FILLERS:  # Such as "Testing", which often has both commands and rules.
        return [block for block in blocks if _is_demand(block) or not _is_command(block)]
    return blocks


def narrowed(scope: Scope, section: Section, is_folder: Callable[[str], bool]) -> Scope:
    """Returns the scope of a section whose heading, or one above it, is the name of a language or a folder."""
    if section.parent is None or any(_BEYOND.search(block.text) for block in section.blocks):
        return scope
    outer = narrowed(scope, section.parent, is_folder)
    named = [name.strip("`") for name in re.findall(r"`[\w./-]+`|[\w.-]+/[\w./-]*", section.title)]
    named = [name for name in named if "/" in name and is_folder(scope.folder + name.strip("/"))]
    if len(named) == 1:
        rest = section.title.replace(named[0], "")
        if set(_words(rest)) <= _LABELS or re.search(rf"\(`?{re.escape(named[0])}`?[,)]", section.title):
            return replace(outer, folder=f"{scope.folder}{named[0].strip('/')}/")
    words = set(_words(section.title))
    if (languages := words & _SUFFIXES.keys()) and words <= languages | _LABELS and section.level > 1:
        return replace(outer, families=frozenset(family_of(f"a.{_SUFFIXES[name]}") for name in languages))
    return outer


def _is_about_tasks(section: Section) -> bool:
    if _is_named(_subject(section), _TASKS, _FILLERS - {"guidelines", "conventions", "convention"}):
        return True
    parent = section.parent
    return bool(parent and parent.level > 1 and not _ABOUT_CODE.search(section.title) and _is_about_tasks(parent))


def _is_named(words: set[str], topic: frozenset[str], fillers: frozenset[str]) -> bool:
    """Says whether a heading has a word of this topic, and no word that could be about something else."""
    return bool(words & topic) and words <= topic | fillers


def _is_command(block: Block) -> bool:
    return (not block.language or block.language in _SHELLS) and bool(_COMMAND.search(block.text))


def _is_demand(block: Block) -> bool:
    """Says whether a block may ask something of the code, as "Never edit gen/; run `make gen`" does."""
    if block.language is not None:
        return not _is_command(block)
    if not block.text.isascii() and re.search(r"[^\W\x00-\x7f]", block.text):
        return True  # The words that are looked for are English.
    clauses = re.split(r"[.;:,]\s|\s[-—]\s", block.text)
    demands = (each for each in clauses if _DEMAND.search(each) and not _COMMAND.search(each))
    return any(_ABOUT_CONTENT.search(each) or not _WORKING.search(each) for each in demands)


def _subject(section: Section) -> set[str]:
    """Returns the words of a heading, without a remark in brackets."""
    return set(_words(section.title.partition("(")[0]))


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+[+#]*", title.lower())
