"""Code, line by line and with colours."""

import time
from collections.abc import Iterator
from functools import cache
from html import escape
from typing import Any

_NOT_RUN = {
    "base": "Base",
    "dataview": "Dataview query",
    "dataviewjs": "Dataview script",
    **dict.fromkeys(("datacore", "datacorejs", "datacorejsx", "datacorets", "datacoretsx"), "Datacore script"),
    "mermaid": "Mermaid diagram",
    "query": "Search query",
    "tasks": "Tasks query",
}
_WRITTEN_IN = {"base": "yaml", "dataviewjs": "javascript", "jsonc": "json", "yml": "yaml", "svg": "xml"}
# A lexer is a set of regular expressions, and a match cannot be interrupted. So only those of common languages run,
# on a little text at a time.
_LEXERS = {
    *("Bash", "Bash Session", "Batchfile", "C", "C#", "C++", "Clojure", "Common Lisp", "CSS", "Dart", "Diff", "Docker"),
    *("Elixir", "Go", "GraphQL", "Haskell", "HTML", "INI", "Java", "JavaScript", "JSON", "JSX", "Julia", "Kotlin"),
    *("Lua", "Makefile", "Matlab", "Nginx configuration file", "Nix", "Perl", "PHP", "PowerShell", "Python", "Ruby"),
    *("Rust", "S", "Scala", "SCSS", "SQL", "Swift", "Terraform", "TeX", "TOML", "TSX", "TypeScript", "XML", "YAML"),
}
_LONGEST_LINE = 400
_RUN_CHARS = 4000
_SECONDS = 1.0
_MOST_COLOURS = 6000
# The first that fits counts.
_CLASSES = {
    "Token.Comment": "c",
    "Token.Generic.Prompt": "c",
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Literal.String": "s",
    "Token.Generic.Inserted": "s",
    "Token.Literal.Number": "n",
    "Token.Generic.Deleted": "d",
    **{f"Token.Name.{kind}": "f" for kind in ("Function", "Class", "Builtin", "Decorator", "Tag", "Attribute")},
}


def label_of(language: str) -> str:
    """It says so where Obsidian would show the code's result."""
    return f"{_NOT_RUN[language]} · not run here" if language in _NOT_RUN else language


class Colouring:
    """Of one part. Once its time or its room is spent, the rest of the code is plain."""

    def __init__(self) -> None:
        self._seconds = _SECONDS
        self._colours = _MOST_COLOURS

    def lines(self, code: str, language: str) -> list[str]:
        """The HTML of each line."""
        lexer = _lexer(_WRITTEN_IN.get(language, language))
        return [line for run in _runs(code.split("\n")) for line in self._coloured(run, lexer) or map(escape, run)]

    def _coloured(self, run: list[str], lexer: Any) -> list[str] | None:
        if not lexer or self._seconds <= 0 or self._colours <= 0 or max(map(len, run)) > _LONGEST_LINE:
            return None
        code = "\n".join(run) + "\n"
        tokens = self._tokens(code, lexer)
        if "".join(text for _, text in tokens) != code:
            return None
        self._colours -= sum(1 for name, _ in tokens if name)
        return "".join(_token_html(name, text) for name, text in tokens).split("\n")[:-1]

    def _tokens(self, code: str, lexer: Any) -> list[tuple[str | None, str]]:
        tokens = []
        deadline = time.thread_time() + self._seconds
        for kind, text in lexer.get_tokens(code):
            tokens.append((_class_of(kind), text))
            if time.thread_time() > deadline:
                break
        self._seconds = deadline - time.thread_time()
        return tokens


def _runs(lines: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for index, line in enumerate(lines):
        if size > _RUN_CHARS:
            yield lines[start:index]
            start, size = index, 0
        size += len(line) + 1
    yield lines[start:]


def _token_html(name: str | None, text: str) -> str:
    lines = escape(text, quote=False).split("\n")
    return "\n".join(f'<span class="{name}">{line}</span>' if name and line else line for line in lines)


@cache
def _class_of(kind: object) -> str | None:
    return next((name for prefix, name in _CLASSES.items() if str(kind).startswith(prefix)), None)


def _lexer(language: str) -> Any:
    if not language or language not in _aliases():
        return None
    from pygments.lexers import get_lexer_by_name

    lexer = get_lexer_by_name(language, stripnl=False, startinline=True)
    lexer.add_filter("tokenmerge")
    return lexer


@cache
def _aliases() -> set[str]:
    from pygments.lexers import get_all_lexers

    return {alias for name, aliases, *_ in get_all_lexers(plugins=False) if name in _LEXERS for alias in aliases}
