"""Changing the names that a base refers to, and no other byte of it."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import yaml

from pkb.errors import InvalidInput
from pkb.formats.base.base_file import qualified, read_yaml
from pkb.formats.base.references import FOLDER, WIKILINK, Reference, Role, references_in
from pkb.formats.note.frontmatter import Positions, key_text
from pkb.formats.note.queries import query_blocks
from pkb.formats.note.yaml_source import YamlSource, scalars_in
from pkb.formats.replacements import Replacement, replaced

NewName = Callable[[Reference], str]
"""Gives the reference's own name where that stays."""
_Reader = Callable[[str], list[Reference]]
_ANY = re.compile(r"(?P<name>.+)")
_END_OF_FENCE = re.compile(r"base(?<=[`~ ]base)\s")  # A pattern that begins with a word is found many times faster.
_BY_PROPERTY = ("properties", "display", "summaries", "columnSize")
_NAMING_PROPERTIES = ("order", "sort", "groupBy", "group_by", "image", "coordinates", "markerIcon", "markerColor")
_NAMING_NOTHING = ("type", "name", "direction", "imageFit", "rowHeight", "markers", "separator", "mapTiles")


class _Scalar(NamedTuple):
    node: yaml.ScalarNode
    in_flow: bool
    references: list[Reference]
    fellow_keys: frozenset[str] = frozenset()


def base_replacements(source: str, new_name: NewName) -> list[Replacement]:
    replacements: list[Replacement] = []
    try:
        scalars = _scalars(source)
    except InvalidInput:
        new_name(Reference(Role.UNKNOWN, source))
        return replacements
    yaml_source = YamlSource(source, Positions(source))
    for node, in_flow, references, fellow_keys in scalars:
        changes = list(_changes(references, new_name))
        if replaced(key_text(node), changes) not in fellow_keys:  # Obsidian refuses YAML that has a key twice.
            replacements += yaml_source.in_source(node, changes, in_flow=in_flow)
    return replacements


def block_replacements(markdown: str, new_name: NewName) -> list[Replacement]:
    """For the `base` blocks in it."""
    if not _END_OF_FENCE.search(markdown):
        return []
    blocks = [block for block in query_blocks(markdown) if block.language == "base"]
    return [block.in_source(change) for block in blocks for change in base_replacements(block.code, new_name)]


def _changes(references: list[Reference], new_name: NewName) -> Iterator[Replacement]:
    for reference in references:
        if (name := new_name(reference)) != reference.name and reference.respell:
            yield reference.respell(name)


@lru_cache(maxsize=256)
def _scalars(source: str) -> list[_Scalar]:
    """They are kept, since each move of a script asks about every base."""
    root, _ = read_yaml(source)
    found: dict[int, _Scalar] = {}
    for scalar in _in_base(root):
        found.setdefault(id(scalar.node), scalar)  # An alias gives the same node again.
    return list(found.values())


def _in_base(root: yaml.Node | None) -> Iterator[_Scalar]:
    for key, value, in_flow in _entries(root):
        if key == "views" and isinstance(value, yaml.SequenceNode):
            for view in value.value:
                for setting in _entries(view):
                    yield from _in_setting(*setting)
        elif key == "summaries":
            yield from _values(value, in_flow, partial(references_in, variables=("values",)))
        else:
            yield from _in_setting(key, value, in_flow)


def _in_setting(key: str, value: yaml.Node, in_flow: bool) -> Iterator[_Scalar]:
    if key in ("filters", "formulas", "center"):
        yield from _values(value, in_flow, references_in)
    elif key in _BY_PROPERTY:
        yield from _keys(value, _property)
    elif key in _NAMING_PROPERTIES:
        yield from _property_names(value, in_flow)
    elif key == "groupOrder":
        yield from _values(value, in_flow, _group)
    elif key == "newItemFolder":
        yield from _values(value, in_flow, partial(_named, Role.FOLDER, FOLDER))
    elif key == "newItemTemplate":
        yield from _values(value, in_flow, lambda text: _link(text) or _named(Role.LINK, _ANY, text))
    elif key not in _NAMING_NOTHING:
        yield from _keys(value, _option)
        yield from _values(value, in_flow, _option)


def _property_names(node: yaml.Node, in_flow: bool) -> Iterator[_Scalar]:
    """One, a list of them, or such as `sort` has."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _property_names(item, bool(node.flow_style))
    elif isinstance(node, yaml.ScalarNode):
        yield from _values(node, in_flow, _property)
    for key, value, is_flow in _entries(node):
        if key in ("property", "column"):
            yield from _values(value, is_flow, _property)


def _entries(node: yaml.Node | None) -> list[tuple[str, yaml.Node, bool]]:
    if not isinstance(node, yaml.MappingNode):
        return []
    return [(key_text(key), value, bool(node.flow_style)) for key, value in node.value]


def _values(node: yaml.Node, in_flow: bool, read: _Reader) -> Iterator[_Scalar]:
    for scalar, is_flow in scalars_in(node, in_flow):
        yield _Scalar(scalar, is_flow, read(key_text(scalar)))


def _keys(node: yaml.Node, read: _Reader) -> Iterator[_Scalar]:
    if isinstance(node, yaml.MappingNode):
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        texts = frozenset(map(key_text, keys))
        yield from (_Scalar(key, bool(node.flow_style), read(key_text(key)), texts) for key in keys)


def _property(text: str) -> list[Reference]:
    """As `order` names one: `rating` or `note.rating`."""
    kind, name = qualified(text)

    def respell(new: str) -> Replacement:
        needs_scope = name == text and qualified(new) != ("note", new)
        return Replacement(len(text) - len(name), len(text), f"note.{new}" if needs_scope else new)

    return [Reference(Role.PROPERTY, name, respell)] if kind == "note" and name else []


def _group(text: str) -> list[Reference]:
    return _link(text) or [Reference(Role.UNKNOWN, text)]


def _option(text: str) -> list[Reference]:
    """Of a kind of view that pkb does not know. Obsidian saves the choice of a property with `note.` before it."""
    return _property(text) if text.startswith(("note.", "file.", "formula.")) else _group(text)


def _link(text: str) -> list[Reference]:
    return _named(Role.LINK, WIKILINK, text)


def _named(role: Role, pattern: re.Pattern[str], text: str) -> list[Reference]:
    found = pattern.fullmatch(text)
    return [Reference(role, found["name"], partial(Replacement, *found.span("name")))] if found else []
