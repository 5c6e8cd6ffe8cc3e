"""The fields of the text index, and the document that an item becomes.

- `body`: the stems of the text, path and property values, with their positions.
- `title`: the stems of the title and aliases.
- `exact`: what stemming and splitting lose, such as `running` and `inv-204`.
- `facet`: whole values behind a prefix, such as `tag:house`.
- `number`, `moment`, `modified`: the item's number, its date, and when its file changed, both in Unix seconds.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from tantivy import Document, Schema, SchemaBuilder

from pkb.formats.note.hidden import blank_spans
from pkb.formats.note.note import texts_of
from pkb.index.catalog import StoredItem
from pkb.index.text.analysis import Analyser, fold, words_of

NAME = "name:"
LANGUAGE = "language:"
SENDER = "sender:"
"""Prefixes of terms in the `facet` field. Its other terms are those of the filters."""
_LONGEST_NAME = 300
_BOLD_INSIDE_WORD = re.compile(r"\*\*(?<=[^\W_]\*\*)[^\W_]")
_AFTER_ESCAPE = re.compile(r"\\[nt](\w{2,})")
_PARTLY_BOLD = re.compile(r"\b\w{1,40}+(?:\*\*\w{1,40}+)++")

FacetsOf = Callable[[Sequence[StoredItem]], Iterable[str]]
"""Takes the copies of one item, and returns the terms by which filters find it."""


@cache
def schema() -> Schema:
    builder = SchemaBuilder()
    builder.add_text_field("body", tokenizer_name="whitespace")
    builder.add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("exact", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("facet", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_integer_field("moment", fast=True)
    builder.add_integer_field("modified", fast=True)
    return builder.build()


def document_for(item: StoredItem, text: str, facets: Iterable[str], analyser: Analyser) -> Document:
    details = item.details
    names = details.names or [item.title]
    text = blank_spans(text, details.machine_data)[details.body_start :]
    extras = [*_names_in_body(item), *texts_of(details.properties), *_hidden_words(item, text)]
    if item.kind == "message":
        extras += [details.sender, *details.recipients, *details.attachments]

    language = analyser.language_of(text)
    body = analyser.analyse("\n".join([*extras, text]), language)
    document = Document()
    document.add_text("body", body.stems)
    document.add_text("exact", body.exact)
    document.add_text("title", analyser.analyse(" ".join(names), language).stems)
    document.add_integer("number", item.number)
    if not details.is_undated:
        document.add_integer("moment", int(item.moment))
    document.add_integer("modified", int(item.modified))
    name_terms = [NAME + name_term(name) for name in names]
    for facet in {LANGUAGE + language, *name_terms, *_sender_terms(item), *facets}:
        document.add_text("facet", facet)
    return document


def _names_in_body(item: StoredItem) -> list[str]:
    """Returns the path or title to index in `body`. A note's title and aliases are in its text or properties."""
    if item.kind == "note":
        return [item.path.rpartition(".")[0]]
    return [item.title] if item.message_id or item.span else [item.path]


def _sender_terms(item: StoredItem) -> list[str]:
    """Returns a facet for each word of the sender's name, or else of what the address has before its `@`."""
    if item.kind != "message":
        return []
    name, _, address = item.details.sender[:_LONGEST_NAME].rpartition("<")
    return [SENDER + word for word in words_of(name) or words_of(address.partition("@")[0])]


def _hidden_words(item: StoredItem, text: str) -> list[str]:
    """Returns the words that bold markup splits, or that an escape such as `\\n` in code or JSON runs into."""
    if item.kind == "document" and item.format == "text":
        return _AFTER_ESCAPE.findall(text)
    partly_bold = _PARTLY_BOLD.findall(text) if _BOLD_INSIDE_WORD.search(text) else []
    return [word.replace("**", "") for word in partly_bold]


def name_term(name: str) -> str:
    """Returns a title, file name or alias in the form in which a whole query is compared with it."""
    return " ".join(fold(name[:_LONGEST_NAME]).split())
