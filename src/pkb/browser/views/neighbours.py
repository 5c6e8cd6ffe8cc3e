"""Lists the lines that link to an item, and the items that it links to."""

import re
from pathlib import PurePosixPath

from pkb.browser.snapshots import with_snapshot
from pkb.browser.views.lines import visible_words
from pkb.browser.views.results import Backlink, Mention, Neighbours
from pkb.index.snapshot import Snapshot
from pkb.knowledge_base import KnowledgeBase
from pkb.reading.links import backlink_at, backlink_offsets
from pkb.reading.naming import resolve

_MOST_MENTIONS = 5
"""The limit for each linking note, so that a hundred notes fit one result."""
_MOST_LEAD_CHARS = 44
_LIST_MARK = re.compile(r"^[-*+] (?:\[.\] )?")


def neighbours(kb: KnowledgeBase, id: str, cursor: str | None) -> Neighbours:
    links = kb.links(id, cursor)
    listed = [link.id for link in links.backlinks]
    return Neighbours(
        outgoing=[link.id for link in links.outgoing],
        backlinks=with_snapshot(kb, lambda snapshot: _backlinks(snapshot, id, listed)),
        next_cursor=links.next_cursor,
        indexing=links.indexing,
        notice=links.notice,
    )


def _backlinks(snapshot: Snapshot, id: str, listed: list[str]) -> list[Backlink]:
    target = resolve(snapshot, None, id)
    backlinks = []
    for (source, note), offsets in backlink_offsets(snapshot, None, target).items():
        if (linking := snapshot.sources.id_of(source, note)) in listed:
            links = [backlink_at(snapshot, None, source, note, offset) for offset in offsets[:_MOST_MENTIONS]]
            contexts = {link.line: link.context or "" for link in links}
            mentions = [Mention(line=line, text=_readable(text, target.path)) for line, text in contexts.items()]
            backlinks.append(Backlink(id=linking, mentions=mentions, more=len(offsets) - len(links)))
    return backlinks


def _readable(markdown: str, path: str) -> str:
    """Converts a line to plain text, and cuts its start so that the name of `path` shows within two short lines."""
    text = _LIST_MARK.sub("", visible_words(markdown))
    at = text.lower().find(PurePosixPath(path).stem.lower())
    start = text.find(" ", at - _MOST_LEAD_CHARS // 2, at) + 1 if at > _MOST_LEAD_CHARS else 0
    return f"…{text[start:]}" if start else text
