"""Renders inline nodes as HTML: text, emphasis, code, links, and the placeholders of Obsidian's syntax."""

import re
from collections.abc import Iterable
from html import escape

from pkb.browser.markdown import tokens
from pkb.browser.markdown.formulas import FormulaRenderer
from pkb.browser.markdown.links import LinkRenderer, LinkTarget, fragment
from pkb.browser.markdown.markup import caption, checkbox, element
from pkb.browser.markdown.raw_html import RawHtmlRenderer
from pkb.browser.markdown.source import MarkdownSource, Placeholder
from pkb.browser.markdown.tree import Node

_TAGS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del", "Highlight": "mark.written"}
_LINE_BREAK = re.compile(r"<br */?>", re.IGNORECASE)
_INLINE_QUERY = re.compile(r"\$?= *+[\w(\[]")


class InlineRenderer:
    """Renders the inline nodes of one part."""

    def __init__(
        self, source: MarkdownSource, links: LinkRenderer, converted: bool, keeps_breaks: bool, numbers_footnotes: bool
    ) -> None:
        self.keeps_breaks = keeps_breaks
        self._source = source
        self._links = links
        self._converted = converted
        self._numbers_footnotes = numbers_footnotes
        self._raw = RawHtmlRenderer(links, source.written, self.text_html)
        self._formulas = FormulaRenderer(source, links.budget.worker)
        self._in_link = False

    def html(self, nodes: Iterable[Node]) -> str:
        return "".join(map(self._node_html, nodes))

    def raw_html(self, markup: str) -> str:
        if self._converted:
            return "<br>".join(map(self.text_html, _LINE_BREAK.split(markup)))
        return self._raw.html(markup)

    def _node_html(self, node: Node) -> str:
        match node.kind:
            case "Text":
                return escape(node.value, quote=False)
            case "Placeholder":
                return self._placeholder_html(node.value)
            case "SoftBreak":
                return "<br>\n" if self.keeps_breaks else "\n"
            case "HardBreak":
                return "<br>\n"
            case "Code":
                return self._code_html(self._source.written(node.value))
            case "InlineHtml" | "Html":
                return self.raw_html(node.value)
            case "Link":
                return self._link_html(node)
            case "Image":
                return self._links.embed_html(self._target(node), self._label(node), in_link=self._is_in_link)
            case "FootnoteReference":
                return self.text_html(f"[^{node.value}]")
            case "Strikethrough" if not self._source.data.startswith(b"~~", node.start):
                return f"~{self.html(node.children)}~"
        return element(_TAGS.get(node.kind, "span"), self.html(node.children))

    def _placeholder_html(self, placeholder: Placeholder) -> str:
        written = escape(placeholder.written, quote=False)
        match placeholder.meaning:
            case tokens.Formula() as formula:
                return self._formulas.html(formula, placeholder)
            case tokens.WikiLink(is_embed=True) as link:
                return self._links.embed_html(self._links.target_of(link), link.label, in_link=self._is_in_link)
            case tokens.WikiLink() as link:
                return self._linked(escape(link.label or link.name), self._links.target_of(link))
            case tokens.WebAddress(url):
                return self._linked(escape(url), LinkTarget(url=url))
            case tokens.Hashtag(name) if not self._is_in_link:
                return element("span.tag", escape(f"#{name}"), data_tag=name)
            case tokens.Checkbox(" " | "x" | "X" as mark):
                return checkbox(mark != " ")
            case tokens.Checkbox(mark):
                return element("span.checkbox", escape(mark), title=f"A task marked [{mark}]")
            case tokens.Footnote() as footnote if self._numbers_footnotes:
                return self._reference_html(footnote)
            case tokens.TemplateCode():
                return element("code.unrun", written, title="Templater code, not run here")
            case tokens.ExcalidrawData():
                return caption("Excalidraw drawing · only its text is shown here")
        return written

    def text_html(self, text: str) -> str:
        parts = self._source.split(text)
        return "".join(escape(part) if isinstance(part, str) else self._placeholder_html(part) for part in parts)

    def _code_html(self, code: str) -> str:
        if not self._converted and _INLINE_QUERY.match(code):
            return element("code.unrun", escape(code), title="Dataview query, not run here")
        return element("code", escape(code, quote=False))

    def _reference_html(self, footnote: tokens.Footnote) -> str:
        href = fragment(id=self._links.own_id, line=footnote.line)
        return element("sup", element("a.footnote", str(footnote.number), href=href, data_to_footnote=footnote.number))

    def _link_html(self, link: Node) -> str:
        was_in_link, self._in_link = self._in_link, True
        label = self.html(link.children)
        self._in_link = was_in_link
        target = self._target(link)
        title = self._source.written(link.value["title"])
        return self._linked(label or escape(target.url or target.name or target.section), target, title)

    def _linked(self, html: str, target: LinkTarget, title: str = "") -> str:
        if self._is_in_link:
            return html
        if self._converted and target.name and not target.id:
            target = LinkTarget(url=target.name)  # A relative link into the site that the document came from.
        attributes = target.attributes
        if title:
            attributes["title"] = title
        return element("a", html, **attributes)

    def _target(self, node: Node) -> LinkTarget:
        address = node.value["dest_url"]
        match list(self._source.split(address)):
            case [Placeholder(meaning=tokens.WikiLink() as link)]:  # Logseq's `[label]([[Page]])`
                return self._links.target_of(link)
        scheme = "mailto:" if node.value["link_type"] == "Email" else ""
        return self._links.target_of(scheme + self._source.written(address))

    def _label(self, node: Node) -> str:
        """Returns a node's text without its markup."""
        if node.kind == "Placeholder":
            return str(node.value.written)
        if isinstance(node.value, str):
            return self._source.written(node.value)
        is_line_break = not node.children and not node.value
        return " " if is_line_break else "".join(map(self._label, node.children))

    @property
    def _is_in_link(self) -> bool:
        return self._in_link or self._raw.in_link
