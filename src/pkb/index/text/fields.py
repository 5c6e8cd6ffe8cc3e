"""An item as a document of the text index."""

from collections.abc import Iterator
from functools import cache

from tantivy import Document, Schema, SchemaBuilder

from pkb.formats.note.note import texts_of
from pkb.index.catalog.catalog import Stored
from pkb.index.text.analysis import Analyser, fold

_LONGEST_NAME = 300


class Facet:
    """Prefixes of the terms in the `facet` field, which filters match."""

    KIND = "k:"
    SOURCE = "o:"
    PATH = "f:"
    TAG = "t:"
    TASK = "x:"
    SENDER = "s:"
    RECIPIENT = "r:"
    PROPERTY = "p:"
    VALUE = "v:"
    NAME = "n:"
    LANGUAGE = "l:"


@cache
def schema() -> Schema:
    builder = SchemaBuilder()
    builder.add_text_field("body", tokenizer_name="whitespace")
    builder.add_text_field("title", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("exact", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("facet", tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("number", indexed=True, fast=True)
    builder.add_integer_field("moment", fast=True)
    return builder.build()


def document_for(number: int, copies: list[Stored], text: str, analyser: Analyser) -> Document:
    """`copies` are the occurrences of one id."""
    item = copies[0]
    details = item.details
    names = list(dict.fromkeys(details.get("names", [item.title])))
    properties = {key: texts_of(value) for key, value in details.get("properties", {}).items()}
    recipients = [*details.get("to", ()), *details.get("cc", ())]
    text = text[details.get("body_start", 0) :]
    # A note's other names are among its properties, or in its text.
    about = [item.path.rpartition(".")[0]] if not item.message_id else [item.title]
    about += [value for values in properties.values() for value in values]
    if item.kind == "message":
        about += [details["sender"], *recipients, *details["attachments"]]

    language = analyser.language_of(text)
    body = analyser.analyse("\n".join([*about, text]), language)
    document = Document()
    document.add_text("body", body.stems)
    document.add_text("exact", body.exact)
    document.add_text("title", analyser.analyse(" ".join(names), language).stems)
    document.add_integer("number", number)
    document.add_integer("moment", int(item.moment))

    facets = {Facet.KIND + item.kind, Facet.LANGUAGE + language}
    facets.update(Facet.NAME + name_term(name) for name in names)
    facets.update(Facet.SOURCE + fold(copy.source) for copy in copies)
    facets.update(Facet.PATH + path for copy in copies for path in _with_parents(fold(copy.path)))
    facets.update(Facet.TAG + tag for nested in item.tags for tag in _with_parents(fold(nested)))
    facets.update(Facet.TASK + ("done" if done else "todo") for done in details.get("tasks", ()))
    facets.update(Facet.RECIPIENT + value_term(recipient) for recipient in recipients)
    if item.message_id:
        facets.add(Facet.SENDER + value_term(details["sender"]))
    for key, values in properties.items():
        facets.add(Facet.PROPERTY + (key := value_term(key)))
        facets.update(f"{Facet.VALUE}{key}\t{value_term(value)}" for value in values)
    for facet in facets:
        document.add_text("facet", facet)
    return document


def name_term(name: str) -> str:
    return " ".join(fold(name[:_LONGEST_NAME]).split())


def value_term(value: str) -> str:
    return " ".join(fold(value[:10_000]).split())


def _with_parents(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
