"""Untrusted Markdown as HTML that is safe to show.

Sanitising is the last step. What it leaves has no script, style, form or image, and links only to http(s) addresses
and to fragments, which the page reads as `#id=...&section=...` or `#missing=...`.
"""

import html
import re
from collections.abc import Callable
from urllib.parse import unquote, urlencode

import nh3
import pyromark

from pkb.formats.note.markdown import OPTIONS

Resolve = Callable[[str, str], str | None]
"""From a link's target and style to the id that it leads to."""

_PARSER = pyromark.Markdown(
    options=OPTIONS
    | pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_WIKILINKS
)
_WEB = re.compile(r"https?://", re.IGNORECASE)
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_TAG = re.compile(r"</?([a-zA-Z][^\s/<>]*)")
_LINK = re.compile(r'<a href="([^"]*)"')
_IMAGE = re.compile(r"<img\s[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b(src|alt)=(["'])(.*?)\2""", re.DOTALL)
# What must stay as it is comes first, so that an address inside it is passed over.
_BARE_ADDRESS = re.compile(
    r"<(a|code)\b[^<]*+|<[^<>]*+|(?P<address>\bhttps?://(?:&amp;|[^\s<>&\"])*(?<![.,;:!?)\]']))", re.IGNORECASE
)
_TAGS = (nh3.ALLOWED_TAGS - {"img", "map", "area", "article", "aside", "header", "footer", "nav"}) | {"input", "tfoot"}
_CLEANER = nh3.Cleaner(
    tags=_TAGS,
    attributes={
        "*": set(),
        "a": {"href"},
        "ol": {"start"},
        "input": {"checked"},
        **{cell: {"colspan", "rowspan", "style"} for cell in ("td", "th")},
    },
    attribute_filter=lambda tag, name, value: None if name == "href" and not _is_allowed(value) else value,
    set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
    filter_style_properties={"text-align"},
    allowed_classes={
        "a": {"embed"},
        "div": {"footnote-definition"},
        "sup": {"footnote-definition-label"},
        "span": {"math", "math-display"},
    },
)


def render_markdown(text: str, resolve: Resolve) -> str:
    def link(match: re.Match[str]) -> str:
        address = _address(html.unescape(match[1]), text, resolve)
        return f'<a href="{html.escape(address)}"' if address else "<a"

    def embed(match: re.Match[str]) -> str:
        attributes = {name: value.replace('"', "&quot;") for name, _, value in _ATTRIBUTE.findall(match[0])}
        return f'<a href="{attributes.get("src", "")}" class="embed">{attributes.get("alt") or "Image"}</a>'

    markup = _IMAGE.sub(embed, _PARSER.html(text).replace("<br />\n", "<br>"))
    # A tag that would be dropped is shown, because `List<String>` is more likely than a forgotten element.
    markup = _TAG.sub(lambda tag: tag[0] if tag[1].lower() in _TAGS else html.escape(tag[0]), markup)
    markup = _BARE_ADDRESS.sub(
        lambda m: f'<a href="{m[0]}">{m[0]}</a>' if m["address"] else m[0], _LINK.sub(link, markup)
    )
    return _CLEANER.clean(markup)


def render_plain(text: str) -> str:
    return f'<p class="plain">{html.escape(text)}</p>' if text.strip() else ""


def _is_allowed(address: str) -> bool:
    return address.startswith("#") or bool(_WEB.match(address))


def _address(written: str, text: str, resolve: Resolve) -> str | None:
    if _WEB.match(written):
        return written
    # In a table, the bar before a wikilink's label is escaped.
    target, _, section = (unquote(part).removesuffix("\\").strip() for part in written.partition("#"))
    place = {"section": section} if section else {}
    if not target:
        return f"#{urlencode(place)}" if place else None
    style = "wiki" if f"[[{target}" in text else "markdown"
    if style != "wiki" and _SCHEME.match(written):
        return None
    id = resolve(target, style)
    return f"#{urlencode({'id': id, **place} if id else {'missing': target})}"
