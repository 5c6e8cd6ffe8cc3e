"""Turns Markdown into blocks of plain text, without markup, web addresses or the boilerplate of mail."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from pkb.formats.html import html_to_markdown
from pkb.formats.mail.quote_marks import with_plain_marks
from pkb.formats.mail.quotes import FOLDED

_PARSER = pyromark.Markdown(
    options=Options.ENABLE_TASKLISTS | Options.ENABLE_WIKILINKS | Options.ENABLE_FOOTNOTES | Options.ENABLE_TABLES
)
_INLINE_TAGS = ("Emphasis", "Strong", "Link", "Image", "TableCell")
_DEEPEST_NESTING = 20
_BOILERPLATE = re.compile(
    rf"""^--[ ]\n(?:.+\n?){{0,10}}                                       # a signature
    | ^(?:~{{4,}}|[=-]|_{{10,}}\n.*mailing[ ]list(?:\n.+){{0,3}})$       # an underline; a list's footer
    | ^-----BEGIN[ ]PGP[ ]SIGNATURE(?:\n.*){{0,30}}?\n-----END.*
    | ^-{{2,}}[ ]?[A-Z][\w ]{{5,40}}-{{2,}}$                             # Original Message
    | ^(?:[> *-]{{0,9}}(?:From|To|Cc|Date|Sent|Subject|Message-I[Dd]):.*\n?){{2,}}
    | ^(?:.{{0,100}}@.{{0,100}}\n)?.{{0,200}}
      (?:wrote|writes|schrieb|écrit|escribió|@.{{1,80}}|\d:\d\d:\d\d.{{1,100}})[ ]?:[ ]*\n
      (?=\s{{0,4}}(?:>|{re.escape(FOLDED)}))                             # who is quoted
    | ^diff[ ]--git[ ].*(?:\n[-+ @\\].*|\n(?:index|new|deleted)[ ].*|\n(?=\n))*+
    | ^(?:Signed-off|Reviewed|Acked)-by:.* | ^\**(?i:key[ ]?words|index[ ]terms)\**[:—].* | ^{re.escape(FOLDED)}""",
    re.M | re.X,
)
_QUOTE_END = re.compile(r"^(>.*\n)(?=[^>\n])", re.M)
# Callout types, footnote marks, citation numbers, highlights, block ids and web addresses.
_LEFTOVER_MARKUP = re.compile(
    r"\[(?:![\w-]+|\^[\w-]+|[\d, –-]{1,20})\]|==(?=\w)|(?<=\S)==|\s\^[\w-]+$"
    r"|\(<?https?://[^\s()]*\)|<?https?://[^\s<>]*[^\s<>.,)]>?"
)


class Block(NamedTuple):
    tags: list[str]
    """The parser's names for the elements that it is in, such as `BlockQuote` and `Heading`."""
    lines: list[str]


def blocks_of(text: str) -> Iterator[Block]:
    text = text.replace("\f", "\n\n")
    text = with_plain_marks(text)
    text = _BOILERPLATE.sub("", text)
    # In mail, a line after a quote is the answer to it. In Markdown it would go on with the quote.
    events: Any = _PARSER.events(_QUOTE_END.sub(r"\1\n", text))
    tags: list[str] = []
    pieces: list[str] = []
    for event in events:
        name, value = _name_and_value(event)
        if name in ("Start", "End"):
            tag, _ = _name_and_value(value)
            if tag == "TableCell" and name == "Start" and pieces:
                pieces.append("; ")
            if tag not in _INLINE_TAGS and pieces:
                yield from _cleaned("".join(pieces), tags)
                pieces = []
            tags = [*tags[:_DEEPEST_NESTING], tag] if name == "Start" else tags[:-1]
        elif name in ("Text", "Code", "Html") and "Image" not in tags:
            pieces.append(value)
        elif name in ("SoftBreak", "HardBreak") or (name == "InlineHtml" and value.startswith("<br")):
            pieces.append("\n")
        elif name == "TaskListMarker":
            pieces.append("☑ " if value else "☐ ")


def _name_and_value(variant: str | dict[str, Any]) -> tuple[str, Any]:
    """The parser gives an event or a tag as its name alone, or as `{name: value}`."""
    if isinstance(variant, str):
        return variant, ""
    return next(iter(variant.items()))


def _cleaned(text: str, tags: list[str]) -> Iterator[Block]:
    if "HtmlBlock" in tags:
        yield from blocks_of(html_to_markdown(text).replace("<", r"\<"))
        return
    lines = [" ".join(_LEFTOVER_MARKUP.sub("", line).split()) for line in text.split("\n")]
    if any(lines):
        yield Block(tags, [line for line in lines if line])
