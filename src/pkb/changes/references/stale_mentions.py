"""Warns about an old name in the places that pkb never rewrites: queries, web pages, plain paths and settings."""

import html
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from pkb.changes.references.rewriter import Rewriter
from pkb.errors import InvalidInput
from pkb.formats.names import fold_name, name_key
from pkb.formats.note.links import WrittenLink, html_links
from pkb.formats.note.markdown import Structure
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.note.sections import heading_link_key
from pkb.index.catalog.rename_candidates import RenameCandidates
from pkb.index.link_graph import LinkGraph
from pkb.sources.obsidian import daily_settings, texts_in_settings

_MOST_PAGES = 200
_MOST_REMOTE_PAGES = 20
_IN_PAGES = "Web pages are not rewritten, so links in {} no longer lead where they did."
_PAGES_NOT_SEARCHED = "There are too many web pages to search, so links in {} may lead to the old place."
_IN_PROPERTIES = "A path that is no link is not rewritten, so a property of {} still has the old one."
_IN_SETTINGS = "Obsidian's settings are not changed, so the old name is still in {}."
_DAILY_FOLDER = (
    "Ids like `daily:today` still look in {}, and new daily notes are made there. "
    "Set the new folder in Obsidian's settings, under Daily notes or Periodic Notes."
)


def warn_about_move(
    rewriter: Rewriter, before: LinkGraph, after: LinkGraph, moves: Mapping[str, str], old: str
) -> None:
    """Warns about every mention of `old`, the file or folder that moves. Call it before the `moves` are staged."""
    if moves:
        path, new_path = next(iter(moves.items()))
        below_old = path[len(old) :]
        _warn_about_queries(rewriter, old, new_path.removesuffix(below_old))
        _warn_about_web_pages(rewriter, before, after, moves, old)
        _warn_about_settings(rewriter, old)
        _warn_about_properties(rewriter, moves)


def warn_about_heading(rewriter: Rewriter, path: str, title: str) -> None:
    note, heading = re.escape(Note(path, "").stem), re.escape(title)
    in_query = rf"""(?:{note}(?:\.md)?#(?:[^\]\r\n]*#)?|\bheading includes |\.subpath *=+ *["']){heading}(?![\w-])"""
    rewriter.warn_about_queries(re.compile(in_query, re.IGNORECASE))
    for file, texts in texts_in_settings(rewriter.draft.store).items():
        fragments = [text for text in texts if text.startswith("#")]
        subpaths = [heading_link_key(part) for fragment in fragments for part in fragment.split("#")]
        if path in texts and heading_link_key(title) in subpaths:
            rewriter.warn(_IN_SETTINGS, file)


def _warn_about_queries(rewriter: Rewriter, old: str, new: str) -> None:
    """Warns about queries that use the old path, or a name that is gone, where a query expects a path or a link."""
    path = old.removesuffix(".md")
    name = posixpath.basename(path)
    keeps_name = name_key(old) == name_key(new)
    names = re.escape(path) if keeps_name else f"{re.escape(path)}|{re.escape(name)}"
    opener = r"""["'/]|\bincludes? """ if keeps_name and name == path else r"""["'/]|\bincludes? |\[\["""
    as_value = rf"""(?:{opener})(?:{names})(?=["'/\]|#)]|\.md\b|[ \t]*(?![^\r\n]))"""
    after_operator = rf"\b(?:path|file):(?:{names})(?![\w-])"
    rewriter.warn_about_queries(re.compile(f"{as_value}|{after_operator}", re.IGNORECASE))


def _warn_about_properties(rewriter: Rewriter, moves: Mapping[str, str]) -> None:
    """Warns about properties that hold the old path as plain text, as plugins do in `cover: img/Dune.png`."""
    attachments = [path for path in moves if not is_markdown(path)]
    if not attachments:
        return
    values = [f"{start}{path}" for path in attachments for start in ("", "/", "./")]
    for note in rewriter.query_catalog(lambda catalog, source: catalog.notes_with_values(source, values)):
        rewriter.warn(_IN_PROPERTIES, note)


def _warn_about_settings(rewriter: Rewriter, old: str) -> None:
    """Warns about Obsidian settings that hold the old path. They name a note with or without `.md`."""
    moved = fold_name(old)
    for file, texts in texts_in_settings(rewriter.draft.store).items():
        paths = [fold_name(text.strip().strip("/")) for text in texts]
        if any(moved in (path, f"{path}.md") or path.startswith(f"{moved}/") for path in paths):
            rewriter.warn(_IN_SETTINGS, file)
    with suppress(InvalidInput):
        folder = daily_settings(rewriter.draft.store).folder.strip("/")
        if fold_name(f"{folder}/").startswith(f"{moved}/"):
            rewriter.warn(_DAILY_FOLDER, folder)


def _warn_about_web_pages(
    rewriter: Rewriter, before: LinkGraph, after: LinkGraph, moves: Mapping[str, str], old: str
) -> None:
    """Warns about HTML files whose links the move breaks.

    The catalog has only their text, so they must be read. If there are very many, only the nearest are.
    """

    def is_broken(link: WrittenLink, page: str) -> bool:
        was = before.resolve(link.target, link.style, page)
        if not was or was.rule == "name":  # A browser follows only paths, so this link never worked.
            return False
        now = after.resolve(link.target, link.style, moves.get(page, page))
        return now != was._replace(path=moves.get(was.path, was.path))

    draft = rewriter.draft
    staged = draft.moves()
    pages = rewriter.query_catalog(RenameCandidates.web_pages)
    stored = [page for page in pages if page in staged or page not in draft]
    stored.sort(key=lambda page: -len(posixpath.commonprefix([page, old])))
    most = _MOST_REMOTE_PAGES if draft.store.remote else _MOST_PAGES
    for page in stored[:most]:
        path, text = staged.get(page, page), rewriter.stored_text(page)
        if path in moves or _mentions(text, old):
            links = html_links(text, Structure(html=[(0, len(text))]))
            if any(link.target and is_broken(link, path) for link in links):
                rewriter.warn(_IN_PAGES, path)
    for page in stored[most:]:
        rewriter.warn(_PAGES_NOT_SEARCHED, staged.get(page, page))


def _mentions(page: str, path: str) -> bool:
    return name_key(path) in fold_name(unquote(html.unescape(page)))
