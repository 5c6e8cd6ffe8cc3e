"""Builds the sidebar's search results: short passages that begin near the first match, with the matches marked."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import islice

from pkb.browser.marks.marking import Marker, marked_text, marker_of
from pkb.browser.marks.words import graphemes_of
from pkb.browser.results import Pieces
from pkb.browser.sidebar.mailboxes import sender_name
from pkb.browser.sidebar.results import ShownHit, ShownHits, ShownPassage
from pkb.browser.snapshots import with_snapshot
from pkb.index.catalog import StoredItem
from pkb.index.search.conditions import Condition
from pkb.index.search.phrases import prefix_query
from pkb.index.search.search import Search, SearchResult
from pkb.index.search.snippets.cutting import Snippet, SnippetLimit
from pkb.index.search.snippets.picking import SnippetPicker
from pkb.index.snapshot import Snapshot
from pkb.index.text.analysis import fold
from pkb.knowledge_base import KnowledgeBase
from pkb.model import Kind
from pkb.reading.hits import LONGEST_TITLE, SHARE_WORTH_MORE
from pkb.reading.searching import parse_and_resolve

_PASSAGE = SnippetLimit(chars=200, bytes=600)
_MORE_OF_LONG_ITEM, _MORE_OF_ONLY_ITEM = 2, 7
_MOST_LEAD_CHARS = 40
_WORD = re.compile(r"[^\W_]+")
_CHECKBOX = re.compile(r"(?<!\S)[-*+] \[([ xX])\](?= )")
_LAST_WORD = re.compile(r"(?<!\S)[^\W_]{2,}\Z")
_AFTER_WORD = re.compile(r"(?<=[\w.,;:]) ")
"""A space at which a passage may be cut. One after a sign is not, since the sign belongs to the next number."""


def shown_hits(kb: KnowledgeBase, typed: str, filters: list[Condition], start: int, limit: int) -> ShownHits:
    return with_snapshot(kb, lambda snapshot: _hits_in(snapshot, typed, filters, start, limit), with_text=True)


def menu_conditions(kind: Kind | None, tag: str | None, days: int | None) -> list[Condition]:
    """Converts the filter menus to conditions.

    They are not added to the query's text, whose syntax cannot express a tag with both spaces and quotes.
    """
    filters = [Condition(name, value) for name, value in (("kind", kind), ("tag", tag)) if value]
    if days is not None:
        first, tomorrow = date.today() - timedelta(days), date.today() + timedelta(1)
        filters += [Condition("after", first.isoformat()), Condition("before", tomorrow.isoformat())]
    return filters


def _hits_in(snapshot: Snapshot, typed: str, filters: list[Condition], start: int, limit: int) -> ShownHits:
    as_typed = _SearchAsTyped(snapshot, typed, filters)
    search = as_typed.search
    items = list(islice(search.items(), start, start + limit + 1))
    is_only_item = not start and len(items) == 1
    marker = marker_of(snapshot, search)
    sizes = snapshot.listings.thread_sizes([item.thread for item in items if item.thread])
    hits = []
    for found in search.results_for(items[:limit]):
        picker = search.snippets_of(found.item)
        hits.append(_shown_hit(found.item, picker, marker, as_typed.missing_of(found), sizes, is_only_item))
    return ShownHits(
        results=hits,
        has_more=len(items) > limit,
        matches=as_typed.matches,
        remark=search.ranking.notice,
        **snapshot.completeness.caveats(snapshot.completeness.ocr_notice),
    )


class _SearchAsTyped:
    """A search whose last word may be unfinished, and so also counts as a prefix.

    `matches` is the query that was run in the end, with which the page marks the same words in an item.
    """

    def __init__(self, snapshot: Snapshot, typed: str, filters: list[Condition]) -> None:
        self._snapshot = snapshot
        self._filters = filters
        last = _LAST_WORD.search(typed)
        self._word = last[0] if last else ""
        self._use(typed.strip())
        keywords = self.search.ranking.keywords
        if not (keywords and self._word in keywords.typed):  # It is a filter's value, or a stop word.
            return
        prefix = prefix_query(snapshot.text, self._word)
        if snapshot.text.matching(prefix, 1):
            # Use only the prefix if the half word would be corrected as a typo, or if `sort:` requires every word.
            is_only_prefix = fold(self._word) in keywords.corrections or self.search.query.sort
            self._use(f"{typed}*" if is_only_prefix else f"{typed} {self._word}*")

    def missing_of(self, found: SearchResult) -> list[str]:
        """Returns the typed words that a result lacks. The last word may be present whole or as a prefix."""
        forms = {self._word, f"{self._word}*"}.intersection(self.matches.split())
        lacks_it = bool(forms) and forms.issubset(found.missing)
        typed = [word for word in found.missing if word not in forms]
        if lacks_it:
            typed.append(self._word)
        return list(dict.fromkeys(map(self._as_searched, typed)))

    def _as_searched(self, typed: str) -> str:
        keywords = self.search.ranking.keywords
        corrections = keywords.corrections if keywords else {}
        return _WORD.sub(lambda word: corrections.get(fold(word[0]), word[0]), typed)

    def _use(self, text: str) -> None:
        query = parse_and_resolve(self._snapshot, text, may_be_prose=True)
        self.search: Search = self._snapshot.search(query._replace(conditions=[*query.conditions, *self._filters]))
        is_loosened = self.search.query.phrases != query.phrases
        self.matches = text.replace('"', " ") if is_loosened else text


def _shown_hit(
    item: StoredItem,
    picker: SnippetPicker,
    marker: Marker,
    missing: list[str],
    thread_sizes: dict[int, int],
    is_only_item: bool,
) -> ShownHit:
    if is_only_item:
        most = _MORE_OF_ONLY_ITEM
    elif picker.is_long:
        most = _MORE_OF_LONG_ITEM
    else:
        most = 0
    snippets = [picker.first(_PASSAGE, with_lead=False), *_further(picker, most)]
    if item.format == "markdown":
        snippets = list(map(_with_checkboxes, snippets))
    return ShownHit(
        id=item.id,
        title=marked_text(item.title[:LONGEST_TITLE], marker),
        kind=item.kind,
        date=item.date,
        undated=item.details.is_undated or None,
        sender=marked_text(sender_name(item), marker) if item.details.sender else None,
        count=thread_sizes[item.thread] if item.thread and item.kind == "message" else None,
        passages=[_shown_passage(snippet, marker) for snippet in snippets],
        missing=missing,
    )


def _further(picker: SnippetPicker, most: int) -> list[Snippet]:
    return list(islice(iter(lambda: picker.further(_PASSAGE, SHARE_WORTH_MORE), None), most))


def _with_checkboxes(snippet: Snippet) -> Snippet:
    text = _CHECKBOX.sub(lambda box: "☐" if box[1] == " " else "☑", snippet.text)
    return snippet._replace(text=text)


def _shown_passage(snippet: Snippet, marker: Marker) -> ShownPassage:
    lead, *rest = marked_text(snippet.text, marker)
    text = [_shortened(lead), *rest] if rest else [lead]
    section = snippet.section and snippet.section[:LONGEST_TITLE]
    runs = _runs("".join(text), snippet.struck, marker) if snippet.struck else None
    return ShownPassage(text=text, runs=runs, section=section, line=snippet.line, page=snippet.page)


def _runs(text: str, struck: Sequence[str], marker: Marker) -> list[Pieces]:
    runs = re.split(f"({'|'.join(map(re.escape, struck))})", text)
    runs[1::2] = [phrase.strip("~") for phrase in runs[1::2]]
    return [marked_text(run, marker) for run in runs]


def _shortened(lead: str) -> str:
    """Shortens the text before the first match, so that the match shows in a narrow list. A quote keeps its `>`."""
    if len(lead) <= _MOST_LEAD_CHARS:
        return lead
    line = lead.rpartition("\n")[2]
    if len(line) <= _MOST_LEAD_CHARS:
        return line
    gap = _AFTER_WORD.search(line, len(line) - _MOST_LEAD_CHARS)
    kept = line[gap.end() :] if gap else "".join(graphemes_of(line)[-_MOST_LEAD_CHARS // 2 :])
    return f"> …{kept}" if line.startswith("> ") else f"…{kept}"
