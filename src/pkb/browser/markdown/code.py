"""Highlights the syntax of code blocks, line by line."""

from functools import cache
from html import escape
from itertools import groupby
from operator import itemgetter

from pkb.browser.markdown.markup import element
from pkb.browser.markdown.worker import WorkerTime

_NOT_RUN = {
    "base": "Base",
    "dataview": "Dataview query",
    "dataviewjs": "Dataview script",
    **dict.fromkeys(("datacore", "datacorejs", "datacorejsx", "datacorets", "datacoretsx"), "Datacore script"),
    "mermaid": "Mermaid diagram",
    "query": "Search query",
    "tasks": "Tasks query",
}
_LEXER_NAMES = {"base": "yaml", "dataviewjs": "javascript", "jsonc": "json", "yml": "yaml", "svg": "xml"}
_MOST_COLOURED_RUNS = 9000
# The CSS class for each type of Pygments token. The first prefix that matches counts.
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


def code_caption(language: str) -> str:
    """Returns a code block's caption. Where Obsidian would run the code, it says that pkb does not."""
    return f"{_NOT_RUN[language]} · not run here" if language in _NOT_RUN else language


def code_lines(code: str, language: str, worker: WorkerTime) -> list[str]:
    """Returns the HTML of each line. The lines are plain if the language is unknown or highlighting fails."""
    language = _LEXER_NAMES.get(language, language)
    html = worker.run(_highlight, code, language) if language and language in _languages() else None
    return (html or escape(code, quote=False)).split("\n")


def _highlight(code: str, language: str) -> str | None:
    """Highlights code, in the worker. No element spans two lines, so the result can be split at line ends."""
    from pygments.lexers import get_lexer_by_name

    lexer = get_lexer_by_name(language, stripnl=False, startinline=True)
    tokens = [(_class_of(kind), text) for kind, text in lexer.get_tokens(f"{code}\n")]
    is_unaltered = "".join(text for _, text in tokens) == f"{code}\n"
    runs = [(name, "".join(text for _, text in run)) for name, run in groupby(tokens, itemgetter(0))]
    if not is_unaltered or sum(1 for name, _ in runs if name) > _MOST_COLOURED_RUNS:
        return None
    return "".join(_run_html(name, text) for name, text in runs).removesuffix("\n")


def _run_html(name: str | None, text: str) -> str:
    lines = escape(text, quote=False).split("\n")
    return "\n".join(element(f"span.{name}", line) if name and line else line for line in lines)


@cache
def _class_of(kind: object) -> str | None:
    return next((name for prefix, name in _CLASSES.items() if str(kind).startswith(prefix)), None)


@cache
def _languages() -> set[str]:
    from pygments.lexers import get_all_lexers

    return {alias for _, aliases, *_ in get_all_lexers(plugins=False) for alias in aliases} - {"text"}
