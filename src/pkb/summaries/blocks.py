"""A note, document or mail as blocks of plain text: markup, addresses of links and the frame of a mail are gone."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import pyromark

from pkb.formats.html import html_to_markdown
from pkb.formats.mail.quotes import FOLDED

Kind = Literal["heading", "prose", "item", "quote", "indented", "code"]

_PARSER = pyromark.Markdown(
    options=pyromark.Options.ENABLE_TASKLISTS | pyromark.Options.ENABLE_WIKILINKS | pyromark.Options.ENABLE_FOOTNOTES
)
_INLINE = ("Emphasis", "Strong", "Link", "Image")
_NOT_SAID = re.compile(
    rf"""^--[ ]\n(?:.+\n?){{0,10}}                                       # a signature
    | ^(?:~{{4,}}|[=-]|_{{10,}}\n.*mailing[ ]list(?:\n.+){{0,3}})$              # an underline; a list's footer
    | ^-----BEGIN[ ]PGP[ ]SIGNATURE(?:\n.*){{0,30}}?\n-----END.*
    | ^-{{2,}}[ ]?[A-Z][\w ]{{5,40}}-{{2,}}$                               # Original Message
    | ^(?:[> *-]{{0,9}}(?:From|To|Cc|Date|Sent|Subject|Message-I[Dd]):.*\n?){{2,}}
    | ^(?:Signed-off|Reviewed|Acked)-by:.*
    | ^(?:.{{0,100}}@.{{0,100}}\n)?.{{0,200}}(?:wrote|writes|schrieb|écrit|escribió|@.{{1,80}})[ ]?:[ ]*\n(?=\s{{0,4}}>)
    | ^[ ]\S+[ ]+\|[ ]+\d+[ ][-+]+$ | ^[ ]\d+[ ]files?[ ]changed,.*      # a patch
    | ^diff[ ]--git[ ].*(?:\n[-+ @\\].*|\n(?:index|new|deleted)[ ].*|\n(?=\n))*+
    | ^%%$(?:\n.*){{0,50}}?\n%%$ | ^{re.escape(FOLDED)}""",
    re.M | re.X,
)
_QUOTE_LEFT = re.compile(r"^(>.*\n)(?=[^>\n])", re.M)
_LEFT_OVER = re.compile(
    r"\[(?:![\w-]+|\^[\w-]+|[\d, –-]{1,20})\]|%%[^%]*%%|==(?=\w)|(?<=\S)==|\s\^[\w-]+$"
    r"|\(<?https?://[^\s()]*\)|<?https?://[^\s<>]*[^\s<>.,)]>?"
)


class Block(NamedTuple):
    kind: Kind
    lines: list[str]


def blocks_of(text: str) -> Iterator[Block]:
    # In mail, a line after a quote is the answer to it. In Markdown it would go on with the quote.
    text = _QUOTE_LEFT.sub(r"\1\n", _NOT_SAID.sub("", text.replace("\f", "\n\n")))
    around: list[str] = []
    pieces: list[str] = []
    events: Any = _PARSER.events(text)
    for event in events:
        name, value = (event, "") if isinstance(event, str) else next(iter(event.items()))
        if name in ("Start", "End"):
            tag = _tag(value)
            if tag not in _INLINE and pieces:
                yield _block("".join(pieces), around)
                pieces = []
            around = [*around[:20], tag] if name == "Start" else around[:-1]
        elif name in ("Text", "Code", "Html") and "Image" not in around:
            pieces.append(value)
        elif name in ("SoftBreak", "HardBreak"):
            pieces.append("\n")
        elif name == "TaskListMarker":
            pieces.append("☑ " if value else "☐ ")
        elif name == "InlineHtml" and value.startswith("<br"):
            pieces.append(" ")


def _tag(value: Any) -> str:
    if value == {"CodeBlock": "Indented"}:
        return "Indented"
    return value if isinstance(value, str) else str(next(iter(value)))


def _block(text: str, around: list[str]) -> Block:
    kinds: dict[str, Kind] = {
        "CodeBlock": "code",
        "BlockQuote": "quote",
        "Heading": "heading",
        "Indented": "indented",
        "Item": "item",
    }
    if "\n" in text:
        del kinds["Heading"]  # A lone `=` or `-` in a PDF underlines all that is above it.
    if "HtmlBlock" in around:
        text = "\n".join(line for block in _html_blocks(text) for line in block.lines)
    lines = (" ".join(_LEFT_OVER.sub("", line).split()) for line in text.split("\n"))
    return Block(next((kind for tag, kind in kinds.items() if tag in around), "prose"), [*filter(None, lines)])


def _html_blocks(html: str) -> Iterator[Block]:
    return blocks_of(html_to_markdown(html).replace("<", r"\<"))
