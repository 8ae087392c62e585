"""Finds the names in a diff chunk that are worth looking up in the rest of the repository."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bot.code.declarations import declared_on
from bot.code.languages import is_code, is_comment, is_prose
from bot.code.outline import Definition
from bot.code.source import Source
from bot.git.patch import DiffLine

MOST_OF_A_KIND = 40
NEWLY_CALLED = 5
"""The weight in `uses` of a function that only the added lines call."""
_NAME = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)
CALLED = re.compile(r"\b([A-Za-z_]\w{2,})!?\(", re.ASCII)
LITERAL = re.compile(r"""(["'])([\w./:$@-]{3,60})\1""", re.ASCII)
_FIELD_SET = re.compile(
    r"""(?:\.|->)(\w+) *[-+|]?=(?!=)|\[["'](\w+)["']\] *=(?!=)|^[ \t]+["']?(\w+)["']?\??: +\S""", re.MULTILINE
)
_RETURNS = re.compile(r"\s*(return|yield|raise|throw)\b")
_EVERYWHERE = frozenset(
    """
    and any args assert async await bool break case catch char class const continue def default del dict elif else
    end enum err error except export false False final finally float fmt for from func function get impl import int
    interface len let list local map mut new nil None not null NULL number object package pass print private pub
    public raise range return self Self set size_t sizeof static str string String struct super switch the then this
    throw true True try type typeof undefined use value var void while with yield elseif
    """.split()
)


@dataclass(frozen=True)
class ChangedSymbols:
    """The names in one chunk. Each counter maps a name to a weight that says how much it matters."""

    uses: Counter[str]
    """Names that the chunk calls or refers to. The reviewer needs their definitions."""
    alters: Counter[str]
    """Names that the chunk defines or removes. The reviewer needs their users."""
    shares: Counter[str]
    """Keys, constants and other words on changed lines. The reviewer needs other mentions of the rare ones."""
    sets: Counter[str]
    """Fields and keys that the changed lines give a value. The reviewer needs their readers."""
    depends_on: list[str]
    """The names in `uses` that the changed lines clearly rely on."""
    inside: list[Definition]
    """The functions that the chunk changes."""


def symbols_in(path: str, lines: Sequence[DiffLine], source: Source | None) -> ChangedSymbols:
    symbols = ChangedSymbols(Counter(), Counter(), Counter(), Counter(), [], [])
    if is_prose(path):
        return symbols
    code = [line for line in lines if not is_comment(line.text) and len(line.text) < 500]
    added, removed, around = ("\n".join(line.text for line in code if line.sign == sign) for sign in "+- ")
    now, before = names_in(added), names_in(removed)
    for name in now | before:
        # A word that only one side has is what the edit is about.
        symbols.shares[name] = 3 if name not in now else 2 if name not in before else 1
    for quote, text in LITERAL.findall(f"{added}\n{removed}"):
        if not text.startswith("."):  # That would be the path in an import.
            symbols.shares[f"{quote}{text}{quote}"] = 4
    if is_code(path):
        called = set(CALLED.findall(f"{added}\n{removed}")) - _EVERYWHERE
        newly_called = set(CALLED.findall(added)) - set(CALLED.findall(removed))
        symbols.uses.update(dict.fromkeys(set(CALLED.findall(around)) - _EVERYWHERE - called - now - before, 1))
        symbols.uses.update(
            {name: NEWLY_CALLED if name in newly_called else 3 if name in called else 2 for name in now | before}
        )
        symbols.sets.update(_fields_set(added, removed))
        symbols.alters.update(_altered([line for line in code if line.changed], source))
        enclosing = (source.functions_at(line.counts_for)[-1:] for line in lines if line.changed and source)
        symbols.inside.extend(dict.fromkeys(function for innermost in enclosing for function in innermost))
        symbols.depends_on.extend(
            sorted(name for name in now if name in called or name.isupper() or name[0].isupper())[:100]
        )
    best = (_best(symbols.uses), _best(symbols.alters), _best(symbols.shares), _best(symbols.sets))
    return ChangedSymbols(*best, symbols.depends_on, symbols.inside)


def _fields_set(added: str, removed: str) -> dict[str, int]:
    """Returns the fields that an edit sets. One that was set before weighs more, since it has readers already."""
    now, before = (names_in(" ".join(map("".join, _FIELD_SET.findall(text)))) for text in (added, removed))
    return {name: 5 if name in before else 3 for name in now | before}


def _altered(changed: Sequence[DiffLine], source: Source | None) -> dict[str, int]:
    altered: dict[str, int] = {}
    for line in changed:
        enclosing = source.definitions_at(line.counts_for) if source else []
        named = [outer for outer in enclosing if outer.name]
        # A method such as `__next__` or `fmt` is called without its name, so look for users of its type too.
        for weight, definition in zip((6 if _RETURNS.match(line.text) else 4, 2), reversed(named), strict=False):
            altered[definition.name] = max(weight, altered.get(definition.name, 0))
        if (name := declared_on(line.text)) and not any(
            outer.is_function and outer.start < line.at for outer in enclosing
        ):
            altered[name] = 6 if line.sign == "-" else max(4, altered.get(name, 0))
    return {name: weight for name, weight in altered.items() if names_in(name) and not name.startswith("__")}


def snake_case(name: str) -> str:
    """Converts a name of several capitalized words to snake case, and returns any other name unchanged."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower() if re.fullmatch(r"([A-Z][a-z]+){2,}", name) else name


def is_distinctive(name: str) -> bool:
    """Says whether a name or a string has several words. A single word, such as `timeout`, means many things."""
    return bool(re.search(r"[A-Za-z0-9][_./:-]+[A-Za-z]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}", name))


def names_in(text: str) -> set[str]:
    """Returns the words of a text that could name something, without keywords and the commonest names."""
    return set(_NAME.findall(text)) - _EVERYWHERE


def _best(weights: Counter[str]) -> Counter[str]:
    """Keeps the names with the highest weights. For equal weights it prefers longer names, which are more specific."""
    return Counter(dict(sorted(weights.items(), key=lambda item: (-item[1], -len(item[0]), item[0]))[:MOST_OF_A_KIND]))
