"""Writes the notices about links that a change breaks, and about new links and footnotes that lead nowhere."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial

from pkb.changes.draft import Draft
from pkb.changes.notices import listed
from pkb.changes.references.dangling_links import DanglingLinks
from pkb.errors import PkbError
from pkb.formats.note.anchors import Anchors
from pkb.formats.note.footnotes import undefined_footnotes
from pkb.formats.note.note import Note
from pkb.formats.text import decode
from pkb.index.catalog.records import Citation
from pkb.index.index import Index
from pkb.index.link_graph import LinkGraph, anchors_in, as_stored
from pkb.index.snapshot import Snapshot
from pkb.notices import join_notices

Check = Callable[[Snapshot], str | None]
"""Examines a snapshot of the index, and returns a notice or None."""
_LINK_SYNTAX = re.compile(r"[\[\]<>^{`$]|%%|~~~|://|mid:|# |^[ \t]*+(?:=++|-++)[ \t]*+$", re.MULTILINE)
"""Matches the signs that links, headings and anchors are written with, and the signs that can hide one."""
_CHECKBOX = re.compile(r"(?<=[-*+.)] )\[.\] ")
_UNDERLINE = re.compile(r"\s*(?:=+|-+)\s*")
_UNINDEXED = "Some notes are not indexed yet, so links in those could not be checked. Ask `links` later."


def broken_links_notice(draft: Draft, index: Index, path: str, before: bytes | None) -> str | None:
    """Checks the change to `path`, which must be staged in `draft` already. `before` is its earlier content."""
    if path not in draft:
        return None
    if not draft.exists(path):
        return _check_backlinks(draft, index, partial(_deletion_notice, draft, path))
    encoding = draft.store.settings.encoding
    old_text = decode(before or b"", encoding).text
    new_text = decode(draft.read(path) or b"", encoding).text
    if not _may_affect_links(old_text, new_text):
        return None
    old, new = Note(path, old_text), Note(path, new_text)
    anchors_notice = _lost_anchors_notice(draft, index, old, new)
    links_notice = _check_on_snapshot(index, partial(_new_links_notice, draft, old))
    return join_notices(anchors_notice, links_notice, _footnotes_notice(old, new))


def breaks_links_into(draft: Draft, index: Index, path: str, before: str) -> bool:
    """Whether the staged note has lost a heading that its text `before` had, and that some link still names."""
    old = anchors_in(before)
    new = anchors_in(decode(draft.read(path) or b"", draft.store.settings.encoding).text)

    def is_broken() -> bool:
        return bool(_lost_links(draft, index.link_graph(draft.store, draft), path, old, new))

    return not new.keeps(old) and index.with_recovery(is_broken)


def url_links_notice(draft: Draft, index: Index, paths: Collection[str]) -> str | None:
    """Names the notes that link to these moved files by URL, since a move does not rewrite such links."""

    def check(snapshot: Snapshot) -> str | None:
        citations = snapshot.citations(draft)
        broken = [each for each in citations.of_files(draft.store, paths) if not citations.resolve(each.url)]
        notes = _citing_notes(snapshot, broken)
        notice = f"Links by URL are not changed, so those in {listed(notes)} point at the old place."
        has_other_sources = len(snapshot.sources.names) > 1  # A move has indexed all of its own source.
        return join_notices(notice if notes else None, _unindexed_notice(snapshot) if has_other_sources else None)

    return _check_backlinks(draft, index, check)


def unchecked_links_notice(draft: Draft, index: Index) -> str | None:
    """Says which notes a check of links cannot have covered, since the index does not know their links."""
    return _check_on_snapshot(index, partial(_unchecked_notice, draft))


def _check_backlinks(draft: Draft, index: Index, check: Check) -> str | None:
    """Runs a check that needs the links of other notes, once the index has read pkb's latest writes."""
    with suppress(PkbError):  # The notes then count as unread.
        index.read_written_notes(draft.store)
    return _check_on_snapshot(index, check)


def _check_on_snapshot(index: Index, check: Check) -> str | None:
    """Runs a check, and turns its failure into a notice. The change needs no index, and must not fail without one."""

    def on_snapshot() -> str | None:
        with index.snapshot(fresh=False) as snapshot:
            return check(snapshot)

    try:
        return index.with_recovery(on_snapshot)
    except PkbError as error:
        return f"Links could not be checked. {error}"


def _deletion_notice(draft: Draft, path: str, snapshot: Snapshot) -> str | None:
    broken, diverted = snapshot.link_graph(draft.store, draft).notes_affected_by_removal(path)
    citations = snapshot.citations(draft)
    cited = citations.of_files(draft.store, [path])
    item = snapshot.items.first_in(draft.store.name, path)
    if item and item.message_id and len(snapshot.items.copies(item.id)) == 1:
        cited += citations.of_item(item.id)
    broken = sorted({*_ids(draft, snapshot, broken), *_citing_notes(snapshot, cited)})
    diverted = _ids(draft, snapshot, diverted)
    return join_notices(
        f"Links in {listed(broken)} now lead nowhere." if broken else None,
        f"Links in {listed(diverted)} now lead to another file of that name." if diverted else None,
        "Edit them, or `undo` this." if broken or diverted else None,
        _unchecked_notice(draft, snapshot),
    )


def _new_links_notice(draft: Draft, old: Note, snapshot: Snapshot) -> str | None:
    dangling = DanglingLinks(draft, snapshot, old.path).new_since(old)
    return f"New links lead nowhere: {listed(dangling)}. Correct them, or write what is missing." if dangling else None


def _footnotes_notice(old: Note, new: Note) -> str | None:
    undefined = undefined_footnotes(new)
    known = undefined_footnotes(old) if undefined else {}
    marks = [mark for label, mark in undefined.items() if label not in known]
    return f"Footnotes have no definition in this note: {listed(marks)}. Add their definitions." if marks else None


def _lost_anchors_notice(draft: Draft, index: Index, old: Note, new: Note) -> str | None:
    if not old.text:
        return None
    before, after = (Anchors(note.text, note.structure.headings) for note in (old, new))
    if after.keeps(before):
        return None
    return _check_backlinks(draft, index, partial(_backlinks_notice, draft, new.path, before, after))


def _backlinks_notice(draft: Draft, path: str, before: Anchors, after: Anchors, snapshot: Snapshot) -> str | None:
    lost = _lost_links(draft, snapshot.link_graph(draft.store, draft), path, before, after)
    if not lost:
        return _unchecked_notice(draft, snapshot)
    notes = _ids(draft, snapshot, sorted({note for note, _ in lost}))
    parts = sorted({f"#{fragment}" for _, fragment in lost})
    is_heading = not all(part.startswith("#^") for part in parts)
    advice = "To change a heading together with its links, `undo` this and use `rename`."
    return join_notices(
        f"Links in {listed(notes)} now lead nowhere, because this note no longer has {listed(parts)}.",
        advice if is_heading else "Put the id back, or `undo` this.",
        _unchecked_notice(draft, snapshot),
    )


def _lost_links(draft: Draft, graph: LinkGraph, path: str, before: Anchors, after: Anchors) -> list[tuple[str, str]]:
    """Returns the linking note and the fragment of each link whose anchor is in `before`, but not in `after`."""
    own = [as_stored(link) for link in draft.staged_links.parsed(path).links if not link.target]
    lost = []
    for note, links in [*graph.fragment_backlinks(path).items(), (path, own)]:
        for link in links:
            if after.is_broken(link.fragment, link.style) and not before.is_broken(link.fragment, link.style):
                lost.append((note, link.fragment))
    return lost


def _unindexed_notice(snapshot: Snapshot) -> str | None:
    return None if snapshot.knows_all_notes else _UNINDEXED


def _unchecked_notice(draft: Draft, snapshot: Snapshot) -> str | None:
    if not snapshot.knows_all_notes:
        return _UNINDEXED
    failed = [path for path in snapshot.failed_notes(draft.store.name, with_placeholders=False) if path not in draft]
    ids = _ids(draft, snapshot, failed)
    return f"{listed(ids)} could not be read, so links there could not be checked." if ids else None


def _ids(draft: Draft, snapshot: Snapshot, paths: Iterable[str]) -> list[str]:
    return [snapshot.sources.id_of(draft.store.name, path) for path in paths]


def _citing_notes(snapshot: Snapshot, citations: Iterable[Citation]) -> list[str]:
    return sorted({snapshot.sources.id_of(citation.source, citation.note) for citation in citations})


def _may_affect_links(old: str, new: str) -> bool:
    """Whether an edit can have changed a link or an anchor. It looks at the changed lines only, to avoid parsing."""
    before, after = old.splitlines(), new.splitlines()
    start = _common_prefix_length(before, after)
    is_in_frontmatter = start > 0 and before[0] == "---" and "---" not in before[1:start]
    before, after = before[start:], after[start:]
    unchanged = _common_prefix_length(before[::-1], after[::-1])
    if unchanged and not is_in_frontmatter and _UNDERLINE.fullmatch(before[-unchanged]):
        return True  # The last changed line has an underline, so it is a heading.
    changed = [*before[: len(before) - unchanged], *after[: len(after) - unchanged]]
    return bool(_LINK_SYNTAX.search(_CHECKBOX.sub("", "\n".join(changed))))


def _common_prefix_length(one: list[str], other: list[str]) -> int:
    """Counts the equal lines at the start of both lists."""
    for index, (line, other_line) in enumerate(zip(one, other, strict=False)):
        if line != other_line:
            return index
    return min(len(one), len(other))
