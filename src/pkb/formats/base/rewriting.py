"""Rewrites the names of files, folders, tags and properties in a base, and leaves all other bytes alone."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import yaml

from pkb.errors import InvalidInput
from pkb.formats.base.base_file import read_yaml, scope_and_name
from pkb.formats.base.references import Reference, Role, references_in, references_in_text, unknown
from pkb.formats.note.frontmatter import Positions, scalar_text
from pkb.formats.note.queries import query_blocks
from pkb.formats.note.yaml_source import YamlSource, scalars_in
from pkb.formats.replacements import Replacement, apply_replacements

NewName = Callable[[Reference], str]
"""Returns the name that a reference should have, which is its present name if it is to stay."""
_ReferenceFinder = Callable[[str], list[Reference]]
# The end of an opening fence. It looks behind, because a pattern that begins with a word is found many times faster.
_BASE_FENCE = re.compile(r"base(?<=[`~ ]base)\s")

# The settings of a base or a view, by where they hold names.
_KEYED_BY_PROPERTY = ("properties", "display", "summaries", "columnSize")
_HOLDING_PROPERTY_NAMES = ("order", "sort", "groupBy", "group_by", "image", "coordinates", "markerIcon", "markerColor")
_ROLES = {"groupOrder": Role.UNKNOWN, "newItemFolder": Role.FOLDER, "newItemTemplate": Role.LINK}
_HOLDING_NO_NAMES = ("type", "name", "direction", "imageFit", "rowHeight", "markers", "separator", "mapTiles")


class _Scalar(NamedTuple):
    """A YAML scalar of the base, with the references in its value."""

    node: yaml.ScalarNode
    in_flow: bool
    references: list[Reference]
    mapping: yaml.MappingNode | None = None
    """The mapping that the scalar is a key of, if it is a key."""


def base_replacements(source: str, new_name: NewName) -> list[Replacement]:
    """Returns the replacements in a base's YAML that give each reference its new name."""
    try:
        scalars = _scalars(source)
    except InvalidInput:
        new_name(unknown(source))  # This lets the caller warn that the base may name anything.
        return []
    yaml_source = YamlSource(source, Positions(source))
    values: dict[yaml.Node, str] = {node: scalar_text(node) for node, *_ in scalars}
    replacements: list[Replacement] = []
    for node, in_flow, references, mapping in scalars:
        changes = [old.respell(name) for old in references if (name := new_name(old)) != old.name]
        value = apply_replacements(values[node], changes)
        keys = (values.get(key) for key, _ in mapping.value) if mapping else ()
        if changes and value not in keys:  # Obsidian refuses YAML that has a key twice.
            replacements += yaml_source.in_source(node, changes, in_flow=in_flow)
            values[node] = value
    if replacements:
        _check_values(apply_replacements(source, replacements), list(values.values()))
    return replacements


def block_replacements(markdown: str, new_name: NewName) -> list[Replacement]:
    """Like `base_replacements`, for all `base` code blocks in a note."""
    if not _BASE_FENCE.search(markdown):
        return []
    blocks = [block for block in query_blocks(markdown) if block.language == "base"]
    return [block.in_source(change) for block in blocks for change in base_replacements(block.code, new_name)]


def _check_values(source: str, expected: list[str]) -> None:
    """Raises InvalidInput unless the rewritten YAML reads back with the `expected` values."""
    with suppress(InvalidInput):
        if [scalar_text(scalar.node) for scalar in _scalars(source)] == expected:
            return
    raise InvalidInput("its YAML cannot hold the new name. Choose another.")


@lru_cache(maxsize=256)
def _scalars(source: str) -> list[_Scalar]:
    """Returns the scalars that may hold names. They are cached, since each move in a script asks about every base."""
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
    elif key in _KEYED_BY_PROPERTY:
        yield from _keys(value, _property_references)
    elif key in _HOLDING_PROPERTY_NAMES:
        yield from _property_names(value, in_flow)
    elif key in _ROLES:
        yield from _values(value, in_flow, partial(references_in_text, role=_ROLES[key]))
    elif key not in _HOLDING_NO_NAMES:
        yield from _keys(value, _option_references)
        yield from _values(value, in_flow, _option_references)


def _property_names(node: yaml.Node, in_flow: bool) -> Iterator[_Scalar]:
    """Yields the property names in a setting: a single one, a list, or mappings with `property`, as in `sort`."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _property_names(item, bool(node.flow_style))
    elif isinstance(node, yaml.ScalarNode):
        yield from _values(node, in_flow, _property_references)
    for key, value, is_flow in _entries(node):
        if key in ("property", "column"):
            yield from _values(value, is_flow, _property_references)


def _entries(node: yaml.Node | None) -> list[tuple[str, yaml.Node, bool]]:
    """Returns each key of a mapping with its value, and whether the mapping is written in `{}`."""
    if not isinstance(node, yaml.MappingNode):
        return []
    return [(scalar_text(key), value, bool(node.flow_style)) for key, value in node.value]


def _values(node: yaml.Node, in_flow: bool, find: _ReferenceFinder) -> Iterator[_Scalar]:
    for scalar, is_flow in scalars_in(node, in_flow):
        yield _Scalar(scalar, is_flow, find(scalar_text(scalar)))


def _keys(node: yaml.Node, find: _ReferenceFinder) -> Iterator[_Scalar]:
    if isinstance(node, yaml.MappingNode):
        keys = [key for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
        yield from (_Scalar(key, bool(node.flow_style), find(scalar_text(key)), node) for key in keys)


def _property_references(text: str) -> list[Reference]:
    """Finds the reference in a property's name as `order` has it: `rating` or `note.rating`."""
    scope, name = scope_and_name(text)

    def respell(new: str) -> Replacement:
        needs_scope = name == text and scope_and_name(new) != ("note", new)
        return Replacement(len(text) - len(name), len(text), f"note.{new}" if needs_scope else new)

    return [Reference(Role.PROPERTY, name, respell)] if scope == "note" and name else []


def _option_references(text: str) -> list[Reference]:
    """Finds the references in an option of an unknown kind of view. Obsidian saves a chosen property with its scope."""
    if text.startswith(("note.", "file.", "formula.")):
        return _property_references(text)
    return references_in_text(text, Role.UNKNOWN)
