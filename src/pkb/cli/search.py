"""`pkb search` and `pkb show`."""

import sys
from textwrap import indent
from typing import Annotated

from cyclopts import Parameter

from pkb.cli.options import AsJson, Folders, open_base
from pkb.cli.output import print_caveats, print_json, strip_controls
from pkb.cli.streams import supports_ansi
from pkb.model import Hit


def search(
    *query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    folders: Folders = (),
    limit: int = 10,
    as_json: AsJson = False,
) -> None:
    """Search: `pkb search "boiler service tag:home after:2025-01-01"`.

    Args:
        query: Plain words, "phrases", -exclusions, prefixes* and filters.
        limit: The most hits to show.
    """
    with open_base(folders) as kb:
        hits = kb.search(" ".join(query), limit)
    if as_json:
        print_json(hits)
        return
    for hit in hits.results:
        _print_hit(hit)
    if not hits.results:
        print("Nothing matches.", file=sys.stderr)
    print_caveats(hits)


def _print_hit(hit: Hit) -> None:
    bold, plain = ("\033[1m", "\033[0m") if supports_ansi() else ("", "")
    where = ""
    if hit.page:
        where = f", page {hit.page}"
    elif hit.kind == "note" and hit.line:
        where = f":{hit.line}"
    print(f"{bold}{strip_controls(hit.title)}{plain}", strip_controls(f" {hit.id}{where}  {hit.date[:10]}"))
    passages = [hit.snippet]
    for more in hit.more or ():
        passages.append(f"page {more.page}: {more.snippet}" if more.page else f"line {more.line}: {more.snippet}")
    if hit.missing:
        passages.append(f"Missing: {', '.join(hit.missing)}")
    print(indent(strip_controls("\n".join(passages)), "    "))


def show(
    id: str, /, *, folders: Folders = (), section: str | None = None, page: int | None = None, as_json: AsJson = False
) -> None:
    """Print an item's text: `pkb show Projects/Plan --section Budget`.

    Args:
        id: An id, a file name, a title or an alias.
        section: Print only this section: a heading, or Parent#Child.
        page: Print only this page of a PDF, counted from 1.
    """
    with open_base(folders) as kb:
        item = kb.fetch(id, section, page)
        while item.next_cursor:
            rest = kb.fetch(id, section, page, item.next_cursor)
            item.text += rest.text
            item.next_cursor = rest.next_cursor
            item.outline = None
    if as_json:
        print_json(item)
        return
    if item.notice:
        print(strip_controls(item.notice), file=sys.stderr)
    text = strip_controls(item.text) if sys.stdout.isatty() else item.text
    print(text, end="" if item.text.endswith("\n") else "\n")
