"""Finds the name that each string literal is assigned to, by walking up the syntax tree from the literal."""

import re
import time
from bisect import bisect
from collections.abc import Iterator, Sequence

from ast_grep_py import SgNode, SgRoot

from bot.code.languages import grammar_of, suffix_of
from bot.credentials.values import LOGS_IN, Binding, Strength, could_be_secret, describes, strength_of, words_of

UNJUDGED = "unjudged secret"
"""The name given to a literal when the time limit stopped the search for its real name."""

_WEB = "string template_string"
_LITERALS = {
    "python": "string",
    "javascript": _WEB,
    "typescript": _WEB,
    "tsx": _WEB,
    "go": "interpreted_string_literal raw_string_literal",
    "rust": "string_literal raw_string_literal",
    "java": "string_literal",
    "c": "string_literal preproc_arg",
    "cpp": "string_literal raw_string_literal preproc_arg",
    "csharp": "string_literal verbatim_string_literal raw_string_literal",
    "ruby": "string",
    "php": "string encapsed_string heredoc nowdoc",
    "kotlin": "string_literal",
    "lua": "string",
    "swift": "line_string_literal multi_line_string_literal",
    "scala": "string",
    "dart": "string_literal",
    "elixir": "string",
    "hcl": "string_lit",
    "json": "string",
}
_MORE_SUFFIXES = {
    **{language: language for language in ("swift", "scala", "dart")},
    **dict.fromkeys(["ex", "exs"], "elixir"),
    "ino": "cpp",
    **dict.fromkeys(["tf", "tfvars", "hcl"], "hcl"),
    **dict.fromkeys(["json", "jsonc", "har", "tfstate"], "json"),
}
_SECONDS_A_FILE = 2
_REACH_AFTER, _REACH_BEFORE = 400, 120
"""How far from a secret's name its value is looked for, in characters."""
_REACH_LINES = 6
_BETWEEN_QUOTES = re.compile(r"""["'`](?![,;:)\]}]?\s|[)\]][,;.)])([^"'`\n]{4,})(?=["'`]|\Z)""")
_LONG_QUOTE = re.compile(r"""= *(\w?"{3}|\w?'{3}|`\n|<<<|%[qQ]?[({\[])""")
_SEAM = re.compile(r"""["']\s*[+.]*\s*["']""")

_QUOTED = re.compile(r"""(?s)(?:[A-Za-z@]{0,2}8?#*)("{3}|'{3}|["'`]|\[\[)(.*)(?:\1|\]\])#*(?:u8)?\s*(?:/[/*].*)?""")
_OTHERWISE_QUOTED = re.compile(r"""(?s)(%[qQ]?[({\[]|\(\s*"|<<<\S+\n)(.*)(?:"\s*\)|(?<!")[)}\]]|\n\s*\w+)\s*""")
_ASSIGNS = frozenset("= := : => ||= ??= += .= ?= to ->".split())
_COMPARES = frozenset("== === != !== ~= <> in".split())
_FALLS_BACK = frozenset("|| ?? or ?:".split())
_JOINS = frozenset("+ . .. ++".split())
_ARGUMENTS = frozenset("arguments argument_list value_arguments function_arguments".split())
_CALL = re.compile(r"call|invocation|creation_expression|new_expression")
_CHOICE = re.compile(r"conditional|ternary")
_LIST = re.compile(r"(expression_|initializer_)?list|array(_creation_expression|_initializer)?|tuple|set|literal_value")
_MEMBER = re.compile(r"attribute|member_(access_)?expression|(field|navigation|selector)_expression")
_WRAPPER = re.compile(
    r"parenthesized_\w+|(value_)?argument|literal_(element|value)|\w*(as|cast|satisfies|conversion)_expression"
    r"|(concatenated|chained)_string|(jsx_|reference_|unary_|await_)?expression|array_element_initializer|call_suffix"
    r"|composite_literal|block_body|keywords|collection_value|type_assertion|closure_expression"
)
_READS = re.compile(r"(?i)env|get(?!bytes)|fetch|read|load|lookup|find|config|setting|property|require|prompt|input")
_WRITES = re.compile(r"(?i)^(set|put|add|with|define|or(else|$)|unwrap_?or|coalesce|ifnull|string$)|default|header")
_CONVERTS = re.compile(r"(?i)byte|str(ing)?$|char|code|^from$|^of$|^some$|secret|^into$|owned|^trim|^strip|^freeze")
_EQUALS = re.compile(r"(?i)equal|cmp$|^str[nl]?cpy$|compare|^eql?$")
_STANDS_FOR_ITS_OWNER = frozenset(["value", "default", "defaultvalue", "fallback"])
_NAMING_KEY = re.compile(r"""(?i)\b(?:name|key|env)["']?\s*(?::|=>?)\s*["']([\w.-]+)["']""")


def language_of(path: str) -> str | None:
    language = grammar.name if (grammar := grammar_of(path)) else _MORE_SUFFIXES.get(suffix_of(path))
    return language if language in _LITERALS else None


def may_bind_a_secret(text: str, names: Sequence[tuple[int, int]]) -> bool:
    """Says whether a file is worth parsing, because a quoted value is near a secret's name."""
    for start, end in names:
        strength = Strength.KEY if LOGS_IN.search(text, start, end + 1) else Strength.NONE
        strength = max(strength, strength_of(text[start:end]))
        before = text[max(start - _REACH_BEFORE, 0) : start].rpartition("\n")[2]
        after = "\n".join(text[start : end + _REACH_AFTER].split("\n", _REACH_LINES)[:_REACH_LINES])
        near = before + after
        parts = [*_BETWEEN_QUOTES.findall(near), *_BETWEEN_QUOTES.findall(_SEAM.sub("", near))]
        has_a_long_string = _LONG_QUOTE.search(after, 0, end - start + 40)
        if has_a_long_string or any(could_be_secret(part, strength) for part in set(parts)):
            return True
    return False


def literals_in(text: str, language: str, names: Sequence[tuple[int, int]] | None) -> Iterator[Binding]:
    """Yields the string literals near one of `names`, or all if it is None, each with its most secret-like name."""
    ends = None if names is None else sorted(end for _, end in names)
    root = SgRoot(text if text.isascii() else re.sub(r"[^\0-\x7f]", "_", text), language).root()
    deadline = time.thread_time() + _SECONDS_A_FILE
    for node in root.find_all(any=[{"kind": kind} for kind in _LITERALS[language].split()]):
        at = node.range().start.index
        if ends is not None and bisect(ends, at - _REACH_AFTER) == bisect(ends, at + _REACH_BEFORE):
            continue
        if not (quoted := _QUOTED.fullmatch(node.text()) or _OTHERWISE_QUOTED.fullmatch(node.text())):
            continue
        span = at + quoted.start(2), at + quoted.end(2)
        if time.thread_time() > deadline:
            # Finding a node's parent is slow in very deeply nested code. Mask whatever was not checked.
            yield Binding(*span, UNJUDGED, Strength.KEY)
        elif (parent := node.parent()) and parent.kind() != "ERROR" and parent.field("key") != node:
            joined = _joined(node)
            whole = "".join(re.findall(r"""["']([^"']*)["']""", joined.text())) if joined != node else ""
            found = (Binding(*span, name, limit, whole) for name, limit in _names_of(joined, Strength.PASSWORD, 12))
            yield max(found, key=lambda best: (best.strength, bool(best.name)), default=Binding(*span, ""))


def _joined(node: SgNode) -> SgNode:
    """Returns the whole concatenation that a literal is a part of."""
    for _ in range(50):
        parent = node.parent()
        if not parent or not (parent.kind() in ("concatenated_string", "chained_string") or _is_sum(parent)):
            break
        node = parent
    return node


def _is_sum(node: SgNode) -> bool:
    return bool(re.match("binary|additive|infix", node.kind())) and _operator(node) in _JOINS


def _operator(node: SgNode) -> str:
    middle = node.child(1)
    return middle.text() if middle and middle.is_leaf() else ""


def _names_of(node: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    """Yields each name that an expression's value is assigned to, with a limit that is lower if that is indirect."""
    parent = node.parent()
    if not parent or not steps:
        return
    kind, sign = parent.kind(), _sign_before(node)
    if declared := _declared_by(parent):
        yield _last_name(declared), limit
    elif kind == "return_statement" or (kind == "arrow_function" and sign == "=>"):
        yield from _function_names(parent, min(limit, Strength.KEY), steps - 1)
    elif _CHOICE.search(kind):
        yield from _chosen_names(node, parent, limit, steps - 1)
    elif sign in _ASSIGNS or kind in ("pair", "keyed_element", "named_argument"):
        yield from _assigned_names(node, parent, limit, steps - 1)
    elif kind in _ARGUMENTS:
        yield from _argument_names(node, parent, limit, steps - 1)
    elif _operator(parent) in _COMPARES:
        yield from ((_last_name(other), limit) for other in _parts(parent) if other != node)
    elif _operator(parent) in _FALLS_BACK:
        yield from ((_last_name(other), limit) for other in _parts(parent)[:1] if other != node)
        yield from _names_of(parent, limit, steps - 1)
    elif _MEMBER.fullmatch(kind) or _CALL.search(kind):
        yield from _receiver_names(node, parent, limit, steps - 1)
    else:
        yield from _enclosing_names(node, parent, limit, steps - 1)


def _chosen_names(node: SgNode, choice: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    """Follows a branch of a conditional expression."""
    if _sign_before(node) == ":" and (colon := node.prev()) and _sign_before(colon) == "?":  # PHP's `password ?: "…"`
        yield _last_name(choice.child(0)), limit
    yield from _names_of(choice, limit, steps)


def _function_names(inside: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    """Yields the name of a function that does nothing but return the value."""
    function: SgNode | None = inside
    if inside.kind() == "return_statement":
        body = inside.parent()
        function = body.parent() if body and len(_parts(body)) == 1 else None
    if function and re.search("function|method", function.kind()):
        yield _last_name(function.field("name")), limit
        yield from _names_of(function, limit, steps)


def _declared_by(parent: SgNode) -> SgNode | None:
    """Returns the name in a declaration that has no sign: `#define A "…"`, `string a("…")` and `string A => "…"`."""
    if parent.kind() == "preproc_def":
        return parent.field("name")
    if parent.kind() in ("argument_list", "initializer_list", "arrow_expression_clause"):
        owner = parent.parent()
        if owner and owner.kind() in ("init_declarator", "property_declaration"):
            return owner.field("declarator") or owner.field("name")
    return None


def _enclosing_names(node: SgNode, parent: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    """Follows a value out of brackets, casts and lists."""
    if _LIST.fullmatch(parent.kind()):
        items = _parts(parent) if len(parent.text()) < 2_000 else []
        targets = _target(parent) if _sign_before(parent) in _ASSIGNS else None
        if targets and len(names := targets.text().split(",")) == len(items) > 1:  # user, password = "a", "b"
            yield _last_word(names[items.index(node)]), limit
        else:
            yield from _names_of(parent, limit if len(items) == 1 else min(limit, Strength.KEY), steps)
    elif _WRAPPER.fullmatch(parent.kind()) or _is_sum(parent):
        yield from _names_of(parent, limit, steps)
    elif parent.kind() == "block" and (call := parent.parent()) and call.kind() == "call":  # fetch(name) { default }
        yield _last_name(call.field("arguments")), limit


def _assigned_names(node: SgNode, parent: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    target = _target(node)
    if not target or target == node:
        return
    name = _last_name(target)
    yield name, limit
    if "assignment" in parent.kind() and _sign_before(parent) == "=":  # password = other = "…"
        yield from _names_of(parent, limit, steps)
    if parent.kind() == "pair" and not describes(name) and (table := parent.parent()):  # API_KEYS = {"mail": "…"}
        yield from _names_of(table, min(limit, Strength.HINT), min(steps, 1))
    if "".join(words_of(name)) in _STANDS_FOR_ITS_OWNER and (group := parent.parent()):
        # As in {name: "PASSWORD", value: "…"}, config("PASSWORD", default="…") and password: {default: "…"}.
        heading = owner.text()[:200] if group.kind() == "body" and (owner := group.parent()) else group.text()[:400]
        if named := _NAMING_KEY.search(heading) or re.match(r"""(?:\(|\w+ )\s*["']([\w.-]+)["']\s*[,{]""", heading):
            yield named[1], limit
        yield from _names_of((group.parent() or group) if group.kind() in _ARGUMENTS else group, limit, steps)


def _argument_names(node: SgNode, arguments: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    call = arguments.parent()
    if call and call.kind() == "call_suffix":
        call = call.parent()
    if not call or len(arguments.text()) > 2_000:
        return
    callee = call.text()[: arguments.range().start.index - call.range().start.index].rstrip("(")
    function, given = _last_word(callee), _parts(arguments)
    place = given.index(node)
    if _EQUALS.search(function):
        yield _last_word(callee.removesuffix(function)), limit
        yield from ((_last_name(other), limit) for other in given if other != node)
    elif place:
        is_lookup = bool(_READS.search(function) or _WRITES.search(function)) and place == 1
        if LOGS_IN.search(f"{function}(") and place == len(given) - 1:
            yield "password", Strength.KEY
        if re.fullmatch(r"""["':][\w.:-]+["']?|[\w.]*\b[A-Z_]+""", key := given[place - 1].text()):
            yield key.strip("\"':"), limit if is_lookup else min(limit, Strength.HINT)
        yield from _names_of(call, limit if is_lookup else min(limit, Strength.HINT), steps)
    else:
        words = words_of(function)
        is_setter = not {"set", "with"}.isdisjoint(words) or (words == ["password"] and callee != function)
        if is_setter or not _READS.search(function):
            yield function, limit if is_setter and len(given) == 1 else min(limit, Strength.HINT)
            converts = _CONVERTS.search(callee.removesuffix("::new") if function == "new" else function)
            passes_it_on = converts or (_WRITES.search(function) and len(given) == 1)
            yield from _names_of(call, limit if passes_it_on else min(limit, Strength.HINT), steps)


def _receiver_names(node: SgNode, parent: SgNode, limit: Strength, steps: int) -> Iterator[tuple[str, Strength]]:
    """Follows a value whose own method is called, as in `"…".getBytes()` and `"…".equals(password)`."""
    call = parent if _CALL.search(parent.kind()) else parent.parent()
    if not call or not _CALL.search(call.kind()) or not call.text().startswith(node.text()):
        return
    if method := re.match(r"\s*\.(\w+)(.*)", call.text()[len(node.text()) :]):
        if _EQUALS.search(method[1]):
            yield _last_word(method[2]), limit
        else:
            yield from _names_of(call, limit if _CONVERTS.search(method[1]) else min(limit, Strength.HINT), steps)


def _parts(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named() and "comment" not in child.kind()]


def _sign_before(node: SgNode) -> str:
    before = node.prev()
    while before and "comment" in before.kind():
        before = before.prev()
    return before.text() if before and before.is_leaf() else ""


def _target(value: SgNode) -> SgNode | None:
    """Returns the side of an assignment, a declaration or a pair that names the value."""
    parent = value.parent()
    assert parent
    for field in ("left", "key", "name", "pattern", "declarator", "property", "target"):
        if (named := parent.field(field)) and named != value:
            return named
    parts = _parts(parent)
    before = [part for part in parts[: parts.index(value)] if part.text() != "to"] if value in parts else []
    return next((part for part in reversed(before) if not re.search("type|accessor|modifier", part.kind())), None)


def _last_name(node: SgNode | None) -> str:
    """Returns the last name in an expression: `password` for `self.password`, `a["password"]` and `password[8]`."""
    if not node:
        return ""
    text = node.text()[-200:]
    if quoted := re.search(r"""["']([^"'\n]+)["'][\])]?$""", text):
        return quoted[1]
    return _last_word(re.sub(r"\[[\w +*]*\]$|(?<=\w)\s*:\s.*", "", text))


def _last_word(text: str) -> str:
    return str(words[-1]) if (words := re.findall(r"[A-Za-z_][\w-]*\w|\w", text[-200:])) else ""
