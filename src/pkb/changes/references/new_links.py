"""Writes a new link to a file, in the vault's own style, that leads there from any note."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote

from pkb.changes.draft import Draft
from pkb.formats.names import name_key, with_parents
from pkb.formats.note.note import Note
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph
from pkb.sources.obsidian import attachment_settings

_SHOWN_BY_OBSIDIAN = (
    *(".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".svg", ".webp"),
    *(".3gp", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav"),
    *(".mkv", ".mov", ".mp4", ".ogv", ".webm"),
    *(".pdf", ".base", ".canvas"),
)
_NOT_IN_WIKILINKS = re.compile(r"[#^|\[\]`$]|%%")
_NOT_IN_LABELS = re.compile(r"[\[\]|\\`$%<>]")
_NOT_IN_DESTINATIONS = re.compile(r"[^\w/.,+@-]")


def link_to(draft: Draft, index: Index, path: str) -> str:
    """Returns a link to `path`, or an embed if Obsidian can show that kind of file.

    The note that will hold the link is not known, so a vault that prefers relative links gets the whole path.
    """
    settings = attachment_settings(draft.store)
    graph = index.link_graph(draft.store, draft)
    name = posixpath.basename(path)
    is_name_enough = settings.shortest_links and graph.knows_all_files and graph.is_unique(path)
    links = [_spelled(target, settings.markdown_links) for target in (name if is_name_enough else path, path)]
    from_the_top = _spelled(f"/{path}", as_markdown=True)
    link = next((link for link in links if _always_leads_to(graph, link, path)), from_the_top)
    return f"!{link}" if path.lower().endswith(_SHOWN_BY_OBSIDIAN) else link


def _spelled(target: str, as_markdown: bool) -> str:
    if not as_markdown and not _NOT_IN_WIKILINKS.search(target):
        return f"[[{target}]]"
    label = " ".join(_NOT_IN_LABELS.sub(" ", posixpath.basename(target)).split())
    destination = _NOT_IN_DESTINATIONS.sub(lambda character: quote(character[0]), target)
    return f"[{label}]({destination})"


def _always_leads_to(graph: LinkGraph, link: str, path: str) -> bool:
    written = Note("any.md", link).links
    ends = [graph.resolve(each.target, each.style, note) for each in written for note in _notes_near(graph, path)]
    return bool(ends) and all(end and end.path == path for end in ends)


def _notes_near(graph: LinkGraph, path: str) -> Iterator[str]:
    """Yields a made-up note at the top, and one in each folder from which a file of the same name may be nearer."""
    yield "any.md"
    for namesake in graph.paths_named(name_key(path)):
        for folder in with_parents(posixpath.dirname(namesake)):
            yield f"{folder}/any.md"
