"""Renders Markdown as HTML, one part at a time.

The whole text is prepared once: find its tokens, list its footnotes at the end, replace the tokens with placeholders,
and choose where to cut it. Then the part that is asked for is parsed, rendered and sanitised.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache

from pkb.browser.markdown.blocks import BlockRenderer
from pkb.browser.markdown.budget import RenderBudget
from pkb.browser.markdown.cutting import part_end, part_starts
from pkb.browser.markdown.footnotes import FootnoteEntry, TextWithFootnotes, list_footnotes, moved_line
from pkb.browser.markdown.inlines import InlineRenderer
from pkb.browser.markdown.links import LinkRenderer, Origin
from pkb.browser.markdown.sanitising import sanitised
from pkb.browser.markdown.source import MarkdownSource
from pkb.browser.markdown.syntax import converted_tokens, note_tokens
from pkb.browser.markdown.tokens import Footnote
from pkb.browser.markdown.tree import Node, parse
from pkb.formats.note.note import Note, is_markdown

_MOST_BYTES = 350_000
_CACHED_FROM_CHARS = 200_000
# Both are far within Python's limit on recursion, even where embeds are inside embeds.
_MAX_DEPTH = 110
_MAX_EMBEDDED_DEPTH = 16
_EMBEDDED_SHARE = 0.3


class MarkdownText:
    """A note, or with `converted` the Markdown that pkb made of a document.

    Converted text has none of Obsidian's syntax, no HTML but `<br>`, and formulas only with `formulas`.

    With a `title`, a note's properties and a first heading that repeats the title are left out, since the page shows
    them above the text. If `first_line` is None, no block has a `data-line`.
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
        prepare = _prepare if len(text) < _CACHED_FROM_CHARS else _prepare_cached
        self._source, self._starts, self._entries = prepare(path, text, converted, formulas, first_line or 1, title)

    @cached_property
    def first_lines(self) -> list[int]:
        """The line on which each part begins. Several parts may begin on one very long line."""
        return [self._first_line or 1, *map(self._source.line_at, self._starts[1:])]

    def shown_line(self, line: int, matches: Callable[[str], object]) -> int:
        """Returns the line on which a written line is shown.

        If the line's only search matches are in an inline footnote, it returns the line of that footnote.
        """
        shown = moved_line(self._entries, line)
        inline = (entry for entry in self._entries if line in entry.written_on and matches(entry.footnote.inline_text))
        entry = next(inline, None)
        if entry and not matches(self._source.line(shown)):
            return entry.shown_on.start
        return shown

    def html(self, part: int) -> str:
        start, end = self._span(part)
        nodes = parse(self._source, start, end, _MAX_DEPTH).children
        return self._html(nodes, start, end, RenderBudget(), is_embedded=False)

    def line_in(self, part: int, line: int) -> str:
        if line < self.first_lines[part]:
            return ""
        start, end = self._span(part)
        start, end = max(start, self._source.start_of(line)), min(end, self._source.start_of(line + 1))
        return self._source.written(self._source.data[start:end].decode())

    def whole_html(self) -> str:
        """Renders all parts at once. Use it only for a text that is known to be short."""
        return "".join(map(self.html, range(len(self._starts))))

    def line_html(self) -> str:
        """Renders the text as inline HTML, with no paragraph around it."""
        return sanitised(self._line_html(LinkRenderer(self._origin, RenderBudget(), is_embedded=False)))

    def excerpt(self, first: int, last: int, budget: RenderBudget) -> tuple[str, int | None]:
        """Renders the lines from `first` to `last` and their footnotes, to be embedded in another item.

        Returns the HTML, and the line at which it was cut off if it was too long.
        """
        moved_first, moved_last = moved_line(self._entries, first), moved_line(self._entries, last)
        if moved_last - moved_first == last - first:  # Either both are in one footnote, or neither has moved.
            first, last = moved_first, moved_last
        start, limit = self._source.start_of(first), self._source.start_of(last + 1)
        end = part_end(self._source, start, limit, _EMBEDDED_SHARE)
        nodes = parse(self._source, start, end, _MAX_EMBEDDED_DEPTH).children
        html = self._html(nodes, start, end, budget, is_embedded=True) + self._cited_html(start, end, budget)
        return html, self._source.line_at(end) if end < limit else None

    def _span(self, part: int) -> tuple[int, int]:
        borders = [*self._starts, len(self._source.data)]
        return borders[part], borders[part + 1]

    def _cited_html(self, start: int, end: int, budget: RenderBudget) -> str:
        """Renders the footnotes that the span refers to."""
        labels = {meaning.label for meaning in self._source.meanings_in(start, end) if isinstance(meaning, Footnote)}
        cited = [entry.shown_on for entry in self._entries if entry.footnote.label in labels]
        if not cited:
            return ""
        start, limit = self._source.start_of(cited[0].start), self._source.start_of(cited[-1].stop)
        end = part_end(self._source, start, limit, _EMBEDDED_SHARE)
        definitions = parse(self._source, start, end, _MAX_EMBEDDED_DEPTH).children
        whole = [node for node in definitions if node.end <= end or end == limit]
        nodes = [node for node in whole if self._source.written(str(node.value)).casefold() in labels]
        return self._html(nodes, start, end, budget, is_embedded=True)

    def _html(self, nodes: list[Node], start: int, end: int, budget: RenderBudget, *, is_embedded: bool) -> str:
        links = LinkRenderer(self._origin, budget, is_embedded=is_embedded)
        blocks = BlockRenderer(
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

    def _line_html(self, links: LinkRenderer) -> str:
        """Renders a single paragraph's content. Anything else, such as `- 5`, is shown as it is written."""
        inlines = self._inlines(links, numbers_footnotes=False)
        end = self._source.start_of(self._entries[0].shown_on[0] - 1) if self._entries else len(self._source.data)
        match parse(self._source, 0, end, _MAX_EMBEDDED_DEPTH).children:
            case [paragraph] if paragraph.kind == "Paragraph":
                return inlines.html(paragraph.children)
        return inlines.text_html(self._source.data[:end].decode())

    def _inlines(self, links: LinkRenderer, *, numbers_footnotes: bool = True) -> InlineRenderer:
        return InlineRenderer(self._source, links, self._converted, self._keeps_breaks, numbers_footnotes)


def _prepare(
    path: str, text: str, converted: bool, formulas: bool, first_line: int, title: str | None
) -> tuple[MarkdownSource, list[int], list[FootnoteEntry]]:
    """Returns the parser's input, the offset at which each part starts, and the list of footnotes."""
    if converted:
        listed = TextWithFootnotes(text, converted_tokens(text, has_formulas=formulas))
    else:
        note = Note(path, text)
        listed = list_footnotes(note, note_tokens(note, title))
    source = MarkdownSource(listed.text, listed.tokens, first_line)
    return source, part_starts(source), listed.entries


_prepare_cached = lru_cache(maxsize=2)(_prepare)
