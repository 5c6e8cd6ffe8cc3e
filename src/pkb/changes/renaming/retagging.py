"""Computes the replacements that rename tags in one note. A tag that a list would then have twice is removed."""

import re
from collections.abc import Callable, Iterator

import yaml

from pkb.formats.note import logseq
from pkb.formats.note.frontmatter import scalar_text, value_of
from pkb.formats.note.markdown import within
from pkb.formats.note.note import Note
from pkb.formats.note.tags import TAG_KEYS, WrittenTag, listed_tags
from pkb.formats.note.yaml_source import YamlSource, scalars_in
from pkb.formats.replacements import Replacement

NewTagName = Callable[[str], str | None]
"""Returns a tag's new name, or None if that tag is not renamed."""
_LINE_END_AND_DASH = re.compile(r"(?:\r\n|\r|\n)[ \t]*+(?P<dash>-\s++)\Z")
_COMMENT_FOLLOWS = re.compile(r"[ \t]++(?=#)")
_COMMA_FOLLOWS = re.compile(r"[ \t]*+,?")


def tag_replacements(note: Note, renamed: NewTagName) -> list[Replacement]:
    of_page = logseq.page_tags(note.text)
    listed = [tag.whole for tag in of_page]
    in_text = [tag for tag in note.inline_tags if not within(listed, tag.start)]
    return [
        *_in_frontmatter(note, renamed),
        *_TagList(renamed).replacements(of_page),
        *(_respelled(tag, name) for tag in in_text if (name := renamed(tag.name))),
    ]


class _TagList:
    """Renames the tags of one property, which may be spread over several YAML scalars, and drops duplicates."""

    def __init__(self, renamed: NewTagName) -> None:
        self._renamed = renamed
        self._was_renamed: dict[str, bool] = {}
        """For each name that the list has so far, whether the rename produced it."""

    def replacements(self, tags: list[WrittenTag]) -> list[Replacement]:
        """Returns the replacements for the tags of the property's next scalar."""
        kept = [tag for tag in tags if self._keeps(tag.name)]
        changes = [_respelled(tag, name) for tag in kept if (name := self._renamed(tag.name))]
        dropped = set(tags).difference(kept)
        for place, tag in enumerate(tags):
            if tag in dropped:
                is_before_the_kept = bool(kept) and tag.start < kept[0].start
                changes.append(_removal(tags, place, is_before_the_kept))
        return changes

    def _keeps(self, name: str) -> bool:
        """Records a tag, and returns False if the rename makes it a duplicate of an earlier one."""
        new = self._renamed(name)
        folded = (new or name).casefold()
        if folded in self._was_renamed:
            return not (new or self._was_renamed[folded])
        self._was_renamed[folded] = new is not None
        return True


def _respelled(tag: WrittenTag, name: str) -> Replacement:
    return Replacement(tag.start, tag.start + len(tag.name), name)


def _removal(tags: list[WrittenTag], place: int, with_separator_after: bool) -> Replacement:
    """Removes the tag at index `place`, together with the separator after it or before it."""
    start, end = tags[place].whole
    if with_separator_after:
        end, _ = tags[place + 1].whole
    elif place:
        _, start = tags[place - 1].whole
    return Replacement(start, end, "")


def _in_frontmatter(note: Note, renamed: NewTagName) -> Iterator[Replacement]:
    if note.frontmatter.get(*TAG_KEYS) is None:
        return
    frontmatter = note.frontmatter.slice_with(lambda key: key.lower() in TAG_KEYS)
    assert frontmatter.root
    source = YamlSource(note.text, frontmatter.positions)
    values = [value for key, value in frontmatter.root.value if scalar_text(key).lower() in TAG_KEYS]
    for value in dict.fromkeys(values):
        yield from _in_property(note.text, source, value, bool(frontmatter.root.flow_style), _TagList(renamed))


def _in_property(
    text: str, source: YamlSource, value: yaml.Node, in_flow: bool, tags: _TagList
) -> Iterator[Replacement]:
    previous_end = 0
    for scalar, is_flow in dict.fromkeys(scalars_in(value, in_flow)):
        written = listed_tags(scalar_text(scalar)) if value_of(scalar) is not None else []
        changes = tags.replacements(written)
        start, end = source.span(scalar)
        loses_every_tag = len(changes) == len(written) and not any(change.text for change in changes)
        if changes and loses_every_tag:
            yield _item_removal(text, previous_end, start, end)
        else:
            yield from source.in_source(scalar, changes, in_flow=is_flow)
        previous_end = end


def _item_removal(text: str, previous_end: int, start: int, end: int) -> Replacement:
    """Removes an item from a YAML list, with its comma or its line. Comments stay."""
    if line := _LINE_END_AND_DASH.search(text, previous_end, start):
        if space := _COMMENT_FOLLOWS.match(text, end):
            return Replacement(line.start("dash"), space.end(), "")
        return Replacement(line.start(), end, "")
    if text[previous_end:start].strip() == ",":
        return Replacement(previous_end, end, "")
    comma = _COMMA_FOLLOWS.match(text, end)
    return Replacement(start, comma.end() if comma else end, "")
