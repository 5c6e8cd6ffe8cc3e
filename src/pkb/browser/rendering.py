"""A short text as HTML that is safe to show outside the page."""

import html

from pkb.browser.markdown.links import Origin, Resolve
from pkb.browser.markdown.sanitising import without_page_attributes
from pkb.browser.markdown.text import MarkdownText

__all__ = ["Resolve", "render_markdown", "render_plain"]


def render_markdown(text: str, resolve: Resolve) -> str:
    return without_page_attributes(MarkdownText(text, Origin(resolve=resolve), keeps_breaks=False).whole_html())


def render_plain(text: str) -> str:
    return f'<p class="plain">{html.escape(text)}</p>' if text.strip() else ""
