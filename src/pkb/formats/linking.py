"""Locates the links in notes and canvases, which are the files whose links a move can rewrite."""

import json
from collections.abc import Collection, Iterator, Sequence

import yaml

from pkb.errors import InvalidInput
from pkb.formats.documents.canvas_source import JsonString, is_canvas, node_strings
from pkb.formats.note.frontmatter import child_values, is_bare_wikilink, read_frontmatter
from pkb.formats.note.links import Fragment, WrittenLink
from pkb.formats.note.note import Note, is_markdown
from pkb.formats.replacements import Replacement, apply_replacements


def holds_links(path: str) -> bool:
    return is_markdown(path) or is_canvas(path)


def written_links(path: str, text: str) -> list[WrittenLink]:
    """Returns the file's links, including those from a note to itself. A damaged canvas has none."""
    if not is_canvas(path):
        return Note(path, text).all_links
    try:
        nodes = node_strings(text)
    except InvalidInput:
        return []
    return [link for node in nodes for link in _canvas_links(node)]


def survives_rewrite(path: str, before: str, after: str, expected: Sequence[WrittenLink]) -> bool:
    """Whether the rewritten text `after` has exactly the `expected` links, and frontmatter shaped like `before`'s.

    A new name can hold characters that break the Markdown or the YAML around it.
    """
    found = written_links(path, after)
    has_expected_links = list(map(_destination, found)) == list(map(_destination, expected))
    return has_expected_links and _frontmatter_shape(after) == _frontmatter_shape(before)


def with_links_quoted(text: str, links: Collection[WrittenLink]) -> str:
    """Puts quotes around those of `links` that stand bare in the frontmatter, as in `up: [[Plan]]`.

    To YAML a bare wikilink is a list, which a comma in the new name would split.
    """
    frontmatter = read_frontmatter(text)
    nodes = _bare_wikilinks(frontmatter.root) if frontmatter.root else ()
    spans = {(frontmatter.offset(node.start_mark), frontmatter.offset(node.end_mark)) for node in nodes}
    quoted = [
        Replacement(start, end, json.dumps(text[start:end], ensure_ascii=False))
        for start, end in spans
        if any(start < link.start < end for link in links)
    ]
    return apply_replacements(text, quoted)


def _destination(link: WrittenLink) -> tuple[str, str]:
    return link.target, link.fragment.name if link.fragment else ""


def _frontmatter_shape(text: str) -> object:
    frontmatter = read_frontmatter(text)
    return bool(frontmatter.problem), _without_scalars(frontmatter.properties)


def _without_scalars(value: object) -> object:
    """Returns the keys and the nesting of a value, with None in place of each scalar."""
    if isinstance(value, dict):
        return [(key, _without_scalars(inner)) for key, inner in value.items()]
    return list(map(_without_scalars, value)) if isinstance(value, list) else None


def _bare_wikilinks(node: yaml.Node) -> Iterator[yaml.Node]:
    if is_bare_wikilink(node):
        yield node
    elif isinstance(node, yaml.CollectionNode):
        for child in child_values(node):
            yield from _bare_wikilinks(child)


def _canvas_links(node: dict[str, JsonString]) -> Iterator[WrittenLink]:
    if card := node.get("text"):
        for link in Note("card.md", card.value).links:
            yield link.with_offsets(card.offset)._replace(quote=link.quote + '"')
    for key in ("file", "background"):
        if (path := node.get(key)) and path.value.strip():
            fragment = _fragment(node["subpath"]) if "subpath" in node else None
            yield WrittenLink(path.value, path.start, path.end, "wiki", '"', fragment=fragment, is_path=True)


def _fragment(subpath: JsonString) -> Fragment | None:
    if not subpath.value.startswith("#") or subpath.value == "#":
        return None
    return Fragment(subpath.value[1:], subpath.offset(1), subpath.end)
