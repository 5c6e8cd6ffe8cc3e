"""Finds the notes and canvases that link to given names, and reports the canvases that cannot be rewritten."""

import json
import re
from collections.abc import Collection, Container, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from pkb.changes.references.rewriter import Rewriter, whole_word_pattern
from pkb.errors import Forbidden, InvalidInput, PkbError
from pkb.formats.documents.canvas_source import is_canvas, parse_canvas
from pkb.formats.linking import holds_links, written_links
from pkb.formats.names import fold_name, name_key
from pkb.index.catalog import StoredLink
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.link_graph import LinkGraph, as_stored

_UNICODE_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_DAMAGED = "A canvas that is damaged is not changed, so {} may use the old name."
_PROTECTED = "A canvas that is protected is not changed, so the old name is still in {}."
_UNCHANGEABLE = (
    "A canvas that cannot be read, or cannot hold the new name, is not changed, so the old name may be in {}."
)


def find_backlinks(
    rewriter: Rewriter, graph: LinkGraph, keys: Collection[str], staged: Container[str] = ()
) -> dict[str, list[StoredLink]]:
    """Maps each file to its links to names with these keys. `staged` are the files that `graph` has from a draft."""
    found = graph.links(keys)
    # No write waits until the catalog has read all documents, so it may not know of a canvas's links.
    for canvas in rewriter.query_catalog(RenameCandidates.unread_canvases):
        if canvas not in staged:
            found[canvas] = _links_in_store(rewriter, canvas, keys)
    return {path: links for path, links in found.items() if links and holds_links(path)}


@contextmanager
def skip_canvas_on_error(rewriter: Rewriter, path: str) -> Iterator[None]:
    """Turns a failure to rewrite a canvas into a warning. For any other file, the failure stops the whole change."""
    try:
        yield
    except PkbError as error:
        if not is_canvas(path):
            raise
        rewriter.warn(_PROTECTED if isinstance(error, Forbidden) else _UNCHANGEABLE, path)


def _links_in_store(rewriter: Rewriter, canvas: str, keys: Collection[str]) -> list[StoredLink]:
    text = rewriter.stored_text(canvas)
    try:
        parse_canvas(text)
    except InvalidInput:
        if keys and whole_word_pattern(*keys).search(_unescaped(text)):
            rewriter.warn(_DAMAGED, canvas)
    links = written_links(canvas, text)
    return [as_stored(link) for link in links if name_key(link.target) in keys]


def _unescaped(broken_json: str) -> str:
    """Decodes the escapes in JSON that does not parse, and folds it, so that it can be searched for a name."""
    text = _UNICODE_ESCAPES.sub(lambda escapes: str(json.loads(f'"{escapes[0]}"')), broken_json)
    return fold_name(unquote(text))
