"""The names in a piece of a patch that are worth following into the rest of the repository."""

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
_NAME = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)
CALLED = re.compile(r"\b([A-Za-z_]\w{2,})!?\(", re.ASCII)
LITERAL = re.compile(r"""(["'])([\w./:$@-]{3,60})\1""", re.ASCII)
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
    """Each kind maps a name to how much it matters."""

    uses: Counter[str]
    """What it calls or refers to. Their definitions are wanted."""
    alters: Counter[str]
    """What it defines or removes. Their users are wanted."""
    shares: Counter[str]
    """Keys, constants and other words of its changed lines. Other mentions of the rare ones are wanted."""
    depends_on: list[str]
    """Those of `uses` that its changed lines plainly rely on."""
    inside: list[Definition]
    """The functions that it changes."""


def symbols_in(path: str, rows: Sequence[DiffLine], source: Source | None) -> ChangedSymbols:
    symbols = ChangedSymbols(Counter(), Counter(), Counter(), [], [])
    if is_prose(path):
        return symbols
    code = [row for row in rows if not is_comment(row.text) and len(row.text) < 500]
    added, removed, around = ("\n".join(row.text for row in code if row.sign == sign) for sign in "+- ")
    now, before = names_in(added), names_in(removed)
    for name in now | before:
        # A word that only one side has is what the edit is about.
        symbols.shares[name] = 3 if name not in now else 2 if name not in before else 1
    for quote, text in LITERAL.findall(f"{added}\n{removed}"):
        if not text.startswith("."):  # That would be the path in an import.
            symbols.shares[f"{quote}{text}{quote}"] = 4
    if is_code(path):
        called = set(CALLED.findall(f"{added}\n{removed}")) - _EVERYWHERE
        symbols.uses.update(dict.fromkeys(set(CALLED.findall(around)) - _EVERYWHERE - called, 2))
        symbols.uses.update({name: 4 if name in called else 2 for name in now | before})
        symbols.alters.update(_altered([row for row in code if row.changed], source))
        holders = (source.functions_at(row.counts_for)[-1:] for row in rows if row.changed and source)
        symbols.inside.extend(dict.fromkeys(each for innermost in holders for each in innermost))
        symbols.depends_on.extend(
            sorted(name for name in now if name in called or name.isupper() or name[0].isupper())[:100]
        )
    return ChangedSymbols(
        _best(symbols.uses), _best(symbols.alters), _best(symbols.shares), symbols.depends_on, symbols.inside
    )


def _altered(changed: Sequence[DiffLine], source: Source | None) -> dict[str, int]:
    altered: dict[str, int] = {}
    for row in changed:
        holders = source.definitions_at(row.counts_for) if source else []
        named = [each for each in holders if each.name]
        # A method such as `__next__` or `fmt` is called without being named, so its type's users stand in.
        for weight, holder in zip((4, 2), reversed(named), strict=False):
            altered[holder.name] = max(weight, altered.get(holder.name, 0))
        if (name := declared_on(row.text)) and not any(each.is_function and each.start < row.at for each in holders):
            altered[name] = 6 if row.sign == "-" else max(4, altered.get(name, 0))
    return {name: weight for name, weight in altered.items() if names_in(name) and not name.startswith("__")}


def snake_case(name: str) -> str:
    """Unchanged, unless it is a name of several capitalised words."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower() if re.fullmatch(r"([A-Z][a-z]+){2,}", name) else name


def names_in(text: str) -> set[str]:
    """Gives the words of a text that could name something, without keywords and the commonest names."""
    return set(_NAME.findall(text)) - _EVERYWHERE


def _best(weights: Counter[str]) -> Counter[str]:
    """Among equals, a long name is the more telling."""
    return Counter(dict(sorted(weights.items(), key=lambda each: (-each[1], -len(each[0]), each[0]))[:MOST_OF_A_KIND]))
