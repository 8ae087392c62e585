"""One table of what dagflow knows about programming languages."""

import posixpath
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Grammar:
    """A language that ast-grep parses, and the kinds of its syntax nodes, separated by spaces."""

    name: str
    suffixes: str
    functions: str
    imports: str


_SCRIPT_FUNCTIONS = (
    "function_declaration generator_function_declaration method_definition arrow_function function_expression"
)
_GRAMMARS = [
    Grammar("python", "py pyi", "function_definition", "import_statement import_from_statement"),
    Grammar("javascript", "js jsx mjs cjs", _SCRIPT_FUNCTIONS, "import_statement"),
    Grammar("typescript", "ts mts cts", _SCRIPT_FUNCTIONS, "import_statement"),
    Grammar("tsx", "tsx", _SCRIPT_FUNCTIONS, "import_statement"),
    Grammar("go", "go", "function_declaration method_declaration", "import_declaration"),
    Grammar("rust", "rs", "function_item", "use_declaration"),
    Grammar("java", "java", "method_declaration constructor_declaration", "import_declaration"),
    Grammar("c", "c", "function_definition", "preproc_include"),
    Grammar("cpp", "h cc cpp cxx hh hpp hxx", "function_definition", "preproc_include"),
    Grammar("csharp", "cs", "method_declaration constructor_declaration property_declaration", "using_directive"),
    Grammar("ruby", "rb rake", "method singleton_method", ""),
    Grammar("php", "php", "function_definition method_declaration", "namespace_use_declaration"),
    Grammar("kotlin", "kt kts", "function_declaration", "import_header"),
    Grammar("lua", "lua", "function_declaration function_definition", ""),
    Grammar("bash", "sh bash", "function_definition", ""),
]
_BY_SUFFIX = {suffix: grammar for grammar in _GRAMMARS for suffix in grammar.suffixes.split()}
_OTHER_CODE = frozenset(
    """
    swift scala sc m mm dart ex exs erl hrl hs ml mli fs clj cljs groovy gradle pl pm r jl zig nim sol vue svelte
    astro zsh fish ps1 psm1 bat cmd vb asm s cu f90 tf hcl nix cmake mk proto graphql css scss less erb pyx tcl
    """.split()
)
_TEST = re.compile(r"(^|/)(tests?|testing|specs?|__tests__)/|(^|/)test_|[._-](test|spec)\.|Tests?\.")
_CODE_NAMES = frozenset(["Dockerfile", "Makefile", "Jenkinsfile", "Rakefile", "Gemfile"])


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def grammar_of(path: str) -> Grammar | None:
    return _BY_SUFFIX.get(suffix_of(path))


def is_code(path: str) -> bool:
    suffix = suffix_of(path)
    return suffix in _BY_SUFFIX or suffix in _OTHER_CODE or path.rpartition("/")[2] in _CODE_NAMES


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def is_prose(path: str) -> bool:
    return suffix_of(path) in ("md", "rst", "adoc")


def is_shell(path: str) -> bool:
    return suffix_of(path) in ("sh", "bash", "zsh", "bat", "cmd")
