"""A note, document or mail as blocks of plain text: markup, addresses of links and the frame of a mail are gone."""

import re
from collections.abc import Iterator
from typing import Any

import pyromark
from pyromark import Options

from pkb.formats.html import html_to_markdown
from pkb.formats.mail.quotes import FOLDED

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TASKLISTS | Options.ENABLE_WIKILINKS | Options.ENABLE_FOOTNOTES | Options.ENABLE_TABLES
)
_INLINE = ("Emphasis", "Strong", "Link", "Image", "TableCell")
_NOT_SAID = re.compile(
    rf"""^--[ ]\n(?:.+\n?){{0,10}}                                       # a signature
    | ^(?:~{{4,}}|[=-]|_{{10,}}\n.*mailing[ ]list(?:\n.+){{0,3}})$       # an underline; a list's footer
    | ^-----BEGIN[ ]PGP[ ]SIGNATURE(?:\n.*){{0,30}}?\n-----END.*
    | ^-{{2,}}[ ]?[A-Z][\w ]{{5,40}}-{{2,}}$                             # Original Message
    | ^(?:[> *-]{{0,9}}(?:From|To|Cc|Date|Sent|Subject|Message-I[Dd]):.*\n?){{2,}}
    | ^(?:.{{0,100}}@.{{0,100}}\n)?.{{0,200}}(?:wrote|writes|schrieb|écrit|escribió|@.{{1,80}})[ ]?:[ ]*\n
      (?=\s{{0,4}}(?:>|{re.escape(FOLDED)}))                             # who is quoted
    | ^diff[ ]--git[ ].*(?:\n[-+ @\\].*|\n(?:index|new|deleted)[ ].*|\n(?=\n))*+
    | ^(?:Signed-off|Reviewed|Acked)-by:.* | ^\**(?i:key[ ]?words|index[ ]terms)\**[:—].* | ^{re.escape(FOLDED)}""",
    re.M | re.X,
)
_INITIALS_OF_QUOTED = re.compile(r"^ {0,4}[A-Z]{1,4}(?=>)", re.M)
_QUOTE_END = re.compile(r"^(>.*\n)(?=[^>\n])", re.M)
_LEFT_OVER = re.compile(
    r"\[(?:![\w-]+|\^[\w-]+|[\d, –-]{1,20})\]|==(?=\w)|(?<=\S)==|\s\^[\w-]+$"
    r"|\(<?https?://[^\s()]*\)|<?https?://[^\s<>]*[^\s<>.,)]>?"
)

Block = tuple[list[str], list[str]]
"""The parser's names for what it is in, such as `BlockQuote` and `Heading`, and its lines."""


def blocks_of(text: str) -> Iterator[Block]:
    text = _NOT_SAID.sub("", _INITIALS_OF_QUOTED.sub("", text.replace("\f", "\n\n")))
    # In mail, a line after a quote is the answer to it. In Markdown it would go on with the quote.
    events: Any = _PARSER.events(_QUOTE_END.sub(r"\1\n", text))
    tags: list[str] = []
    pieces: list[str] = []
    for event in events:
        name, value = (event, "") if isinstance(event, str) else next(iter(event.items()))
        if name in ("Start", "End"):
            tag = value if isinstance(value, str) else next(iter(value))
            if tag == "TableCell" and name == "Start" and pieces:
                pieces.append("; ")
            if tag not in _INLINE and pieces:
                yield from _cleaned("".join(pieces), tags)
                pieces = []
            tags = [*tags[:20], tag] if name == "Start" else tags[:-1]
        elif name in ("Text", "Code", "Html") and "Image" not in tags:
            pieces.append(value)
        elif name in ("SoftBreak", "HardBreak") or (name == "InlineHtml" and value.startswith("<br")):
            pieces.append("\n")
        elif name == "TaskListMarker":
            pieces.append("☑ " if value else "☐ ")


def _cleaned(text: str, tags: list[str]) -> Iterator[Block]:
    if "HtmlBlock" in tags:
        yield from blocks_of(html_to_markdown(text).replace("<", r"\<"))
        return
    lines = [" ".join(_LEFT_OVER.sub("", line).split()) for line in text.split("\n")]
    if any(lines):
        yield tags, [line for line in lines if line]
