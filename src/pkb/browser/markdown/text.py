"""Markdown in parts.

The whole text is prepared once: find its syntax, list its footnotes at the end, set stand-ins, and cut it. Then the
part that is asked for is parsed, written and sanitised.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache

from pkb.browser.markdown.blocks import Blocks
from pkb.browser.markdown.budget import Budget
from pkb.browser.markdown.cutting import part_end, part_starts
from pkb.browser.markdown.footnotes import Entry, Listed, list_footnotes, moved_line
from pkb.browser.markdown.inlines import Inlines
from pkb.browser.markdown.links import Links, Origin
from pkb.browser.markdown.meanings import Footnote
from pkb.browser.markdown.sanitising import sanitised
from pkb.browser.markdown.source import Source
from pkb.browser.markdown.syntax import converted_pieces, note_pieces
from pkb.browser.markdown.tree import Node, parse
from pkb.formats.note.note import Note, is_markdown

_MOST_BYTES = 350_000
_CACHED_FROM_CHARS = 200_000
# Both are far within Python's limit on recursion, even where embeds are inside embeds.
_DEEPEST = 110
_DEEPEST_EMBEDDED = 16
_EMBEDDED_SHARE = 0.3


class MarkdownText:
    """A note, or with `converted` what pkb has made of a document.

    That has none of Obsidian's syntax, no HTML but `<br>`, and `formulas` only if asked. A note with a `title` has its
    head shown elsewhere: its properties, and a first heading that says the same. With no `first_line`, no block has a
    `data-line`.
    """

    def __init__(
        self,
        text: str,
        origin: Origin | None = None,
        *,
        converted: bool = False,
        formulas: bool = False,
        keeps_breaks: bool = True,
        first_line: int | None = 1,
        title: str | None = None,
    ) -> None:
        self._origin = origin or Origin()
        self._converted = converted
        self._keeps_breaks = keeps_breaks
        self._first_line = first_line
        path = self._origin.id if is_markdown(self._origin.id) else "any.md"
        prepare = _prepared if len(text) < _CACHED_FROM_CHARS else _prepared_once
        self._source, self._starts, self._entries = prepare(path, text, converted, formulas, first_line or 1, title)

    @cached_property
    def first_lines(self) -> list[int]:
        """A line that is longer than a part begins several."""
        return [self._first_line or 1, *map(self._source.line_at, self._starts[1:])]

    def shown_line(self, line: int, matches: Callable[[str], object]) -> int:
        """Where a line is shown. If all that `matches` on it is in an inline footnote, where that is."""
        shown = moved_line(self._entries, line)
        inline = (entry for entry in self._entries if line in entry.written_on and matches(entry.footnote.inline_text))
        if (entry := next(inline, None)) and not matches(self._source.line(shown)):
            return entry.shown_on.start
        return shown

    def html(self, part: int) -> str:
        start, end = self._span(part)
        nodes = parse(self._source, start, end, _DEEPEST).children
        return self._html(nodes, start, end, Budget(), is_embedded=False)

    def line_in(self, part: int, line: int) -> str:
        if line < self.first_lines[part]:
            return ""
        start, end = self._span(part)
        start, end = max(start, self._source.start_of(line)), min(end, self._source.start_of(line + 1))
        return self._source.written(self._source.data[start:end].decode())

    def whole_html(self) -> str:
        """For a text that is known to be short."""
        return "".join(map(self.html, range(len(self._starts))))

    def line_html(self) -> str:
        """For a text that is part of a line: with no paragraph around it."""
        return sanitised(self._line_html(Links(self._origin, Budget(), is_embedded=False)))

    def excerpt(self, first: int, last: int, budget: Budget) -> tuple[str, int | None]:
        """Those lines and their footnotes, to be shown inside another item; and where they are cut off, if at all."""
        moved_first, moved_last = moved_line(self._entries, first), moved_line(self._entries, last)
        if moved_last - moved_first == last - first:  # Either both are in one footnote, or neither has moved.
            first, last = moved_first, moved_last
        start, limit = self._source.start_of(first), self._source.start_of(last + 1)
        end = part_end(self._source, start, limit, _EMBEDDED_SHARE)
        nodes = parse(self._source, start, end, _DEEPEST_EMBEDDED).children
        html = self._html(nodes, start, end, budget, is_embedded=True) + self._cited_html(start, end, budget)
        return html, self._source.line_at(end) if end < limit else None

    def _span(self, part: int) -> tuple[int, int]:
        start, end = [*self._starts, len(self._source.data)][part : part + 2]
        return start, end

    def _cited_html(self, start: int, end: int, budget: Budget) -> str:
        """The entries of the list that this stretch cites."""
        labels = {meaning.label for meaning in self._source.meanings_in(start, end) if isinstance(meaning, Footnote)}
        cited = [entry.shown_on for entry in self._entries if entry.footnote.label in labels]
        if not cited:
            return ""
        start, limit = self._source.start_of(cited[0].start), self._source.start_of(cited[-1].stop)
        end = part_end(self._source, start, limit, _EMBEDDED_SHARE)
        definitions = parse(self._source, start, end, _DEEPEST_EMBEDDED).children
        whole = [node for node in definitions if node.end <= end or end == limit]
        nodes = [node for node in whole if self._source.written(str(node.value)).casefold() in labels]
        return self._html(nodes, start, end, budget, is_embedded=True)

    def _html(self, nodes: list[Node], start: int, end: int, budget: Budget, *, is_embedded: bool) -> str:
        links = Links(self._origin, budget, is_embedded=is_embedded)
        blocks = Blocks(
            self._source,
            start,
            end,
            links,
            self._inlines(links),
            lambda text: MarkdownText(text, converted=self._converted)._line_html(links),
            converted=self._converted,
            has_lines=bool(self._first_line) and not is_embedded,
        )
        html = blocks.html(nodes, None if is_embedded else "ltr")
        if len(html.encode()) > _MOST_BYTES:
            html = blocks.as_written()
        return sanitised(html)

    def _line_html(self, links: Links) -> str:
        """What is more than a paragraph, such as `- 5`, stays as it is written."""
        inlines = self._inlines(links, numbers_footnotes=False)
        end = self._source.start_of(self._entries[0].shown_on[0] - 1) if self._entries else len(self._source.data)
        match parse(self._source, 0, end, _DEEPEST_EMBEDDED).children:
            case [paragraph] if paragraph.kind == "Paragraph":
                return inlines.html(paragraph.children)
        return inlines.text_html(self._source.data[:end].decode())

    def _inlines(self, links: Links, *, numbers_footnotes: bool = True) -> Inlines:
        return Inlines(self._source, links, self._converted, self._keeps_breaks, numbers_footnotes)


def _prepared(
    path: str, text: str, converted: bool, formulas: bool, first_line: int, title: str | None
) -> tuple[Source, list[int], list[Entry]]:
    """With the starts of its parts, and its list of footnotes."""
    if converted:
        listed = Listed(text, converted_pieces(text, has_formulas=formulas))
    else:
        note = Note(path, text)
        listed = list_footnotes(note, note_pieces(note, title))
    source = Source(listed.text, listed.pieces, first_line)
    return source, part_starts(source), listed.entries


_prepared_once = lru_cache(maxsize=2)(_prepared)
