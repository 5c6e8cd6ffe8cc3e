"""Sets or deletes one frontmatter property, and changes only the lines on which that property is written."""

import re
from typing import Any, NamedTuple

import yaml

from pkb.changes.editing.block_lists import with_new_items
from pkb.changes.editing.property_values import as_yaml, is_block, quoted
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.frontmatter import Frontmatter, compose, read_frontmatter, scalar_text, value_of

_PLAIN_KEY = re.compile(r"\w(?:[\w ./()-]*[\w)])?")
_UNCLOSED = re.compile(r"---[ \t]*[\r\n]+[\w-]+:\s")
_PLACEHOLDER = re.compile(r"\{\{[^{}\r\n]*\}\}")
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")


class _PropertySpan(NamedTuple):
    """Where a property is written. `indent` is a column, and the other fields are offsets in the note."""

    line_start: int
    indent: int
    after_colon: int
    end: int


def set_property(text: str, key: str, value: str, line_end: str) -> str:
    frontmatter = _valid_frontmatter(text)
    key = _existing_key(frontmatter, key)
    lines, meant = _value_lines(value)
    expected = {**frontmatter.properties, key: meant}
    if repr(expected) == repr(frontmatter.properties):
        return text
    if spans := _spans_of(frontmatter, key):
        old = frontmatter.properties[key]
        if isinstance(old, list) and isinstance(meant, list) and meant:
            as_block_list = _replace_items(text, spans[-1], old, lines, line_end)
            if as_block_list and _reads_as(as_block_list, expected):
                return as_block_list
        return _checked(_replace_value(text, spans[-1], lines, line_end), expected, key)
    margin = " " * (frontmatter.root.start_mark.column if frontmatter.root else 0)
    lines[0] = f"{key if _PLAIN_KEY.fullmatch(key) else quoted(key)}:{lines[0]}"
    written = "".join(margin + line + line_end for line in lines)
    if not frontmatter.body_start:
        return _checked(f"---{line_end}{written}---{line_end}{text}", expected, key)
    return _checked(text[: frontmatter.end] + written + text[frontmatter.end :], expected, key)


def delete_property(text: str, key: str) -> str:
    frontmatter = _valid_frontmatter(text)
    key = _existing_key(frontmatter, key)
    if key not in frontmatter.properties:
        raise NotFound(f"The note has no property {key!r}. It has: {', '.join(frontmatter.properties) or 'none'}.")
    for span in reversed(_spans_of(frontmatter, key)):
        text = text[: span.line_start] + text[span.end + len(_matched(_REST_OF_LINE, text, span.end)) :]
    return _checked(text, {name: value for name, value in frontmatter.properties.items() if name != key}, key)


def _replace_items(text: str, span: _PropertySpan, old: list[Any], lines: list[str], line_end: str) -> str | None:
    """Writes the list in `lines` over the block list `old`, in that style. Returns None if `old` has another."""
    start = span.after_colon + len(_matched(_REST_OF_LINE, text, span.after_colon))
    end = span.end + len(_matched(_REST_OF_LINE, text, span.end))
    block = with_new_items(text[start:end], old, "\n".join(lines) + "\n", line_end)
    return None if block is None else text[:start] + block + text[end:]


def _replace_value(text: str, span: _PropertySpan, lines: list[str], line_end: str) -> str:
    """Writes `lines` in place of a property's value, and keeps its comment."""
    comment_at_end = _matched(_COMMENT, text, span.end)
    comment = _matched(_COMMENT, text, span.after_colon) or comment_at_end
    first_line = lines[0].lstrip()
    starts_below_key = not first_line or first_line.startswith(("|", ">"))
    lines = lines.copy()
    if starts_below_key:
        lines[0] += comment
    else:
        lines[-1] += comment
    written = (line_end + " " * span.indent).join(lines)
    return text[: span.after_colon] + written + text[span.end + len(comment_at_end) :]


def _valid_frontmatter(text: str) -> Frontmatter:
    frontmatter = read_frontmatter(text)
    problem = frontmatter.problem
    if not problem and not frontmatter.body_start and _UNCLOSED.match(text):
        problem = "The frontmatter has no closing `---`"
    if problem:
        raise InvalidInput(f"{problem}. Mend it first, in an editor or with `write`.")
    return frontmatter


def _existing_key(frontmatter: Frontmatter, key: str) -> str:
    """Returns `key` as the note spells it, if the note has it. Obsidian takes `Tags` and `tags` for one property."""
    if not (key := key.strip()):
        raise InvalidInput("`key` is empty. Name the property.")
    if key in frontmatter.properties:
        return key
    return next((name for name in frontmatter.properties if name.lower() == key.lower()), key)


def _value_lines(value: str) -> tuple[list[str], Any]:
    """Returns the lines to write after the key's colon, and the value that they must be read back as."""
    value = as_yaml(value)
    first, *rest = value.split("\n")
    if is_block(value):
        first, rest = "", [first, *rest]
    is_indented_text = first.startswith(("|", ">")) and all(line.startswith(" ") for line in rest if line)
    margin = "" if is_indented_text else "  "
    lines = [f" {first}" if first else ""]
    lines += [margin + line if line else "" for line in rest]
    try:
        root = compose("key:" + "\n".join(lines) + "\n")
        return lines, root and value_of(root)["key"]
    except yaml.YAMLError as error:
        raise InvalidInput(f"`text` is not a YAML value: {getattr(error, 'problem', error)}.") from None


def _spans_of(frontmatter: Frontmatter, key: str) -> list[_PropertySpan]:
    """Returns a span for each time that the key is written.

    It works on YAML's tokens, since the end of a node includes the comments after it, and an alias has no node.
    """
    keys = [node for node, _ in frontmatter.root.value] if frontmatter.root else []
    if key not in map(scalar_text, keys):
        return []
    # YAML would read a template's `{{date}}` as a mapping, so it is masked with text of the same length.
    source = _PLACEHOLDER.sub(lambda match: "x" * len(match[0]), frontmatter.source)
    tokens = [
        (frontmatter.offset(token.start_mark), frontmatter.offset(token.end_mark))
        for token in yaml.scan(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    ]
    starts = [*(frontmatter.offset(node.start_mark) for node in keys), frontmatter.end]
    spans = []
    for node, start, following in zip(keys, starts, starts[1:], strict=False):
        after_key = frontmatter.offset(node.end_mark)
        ends = [end for begin, end in tokens if after_key <= begin < following and begin < end]
        if scalar_text(node) == key and ends:
            end = frontmatter.start + len(source[: ends[-1] - frontmatter.start].rstrip(" \t\r\n"))
            spans.append(_PropertySpan(start - node.start_mark.column, node.start_mark.column, ends[0], end))
    return spans


def _checked(text: str, expected: dict[str, Any], key: str) -> str:
    """Returns `text` if its frontmatter reads back as `expected`, and refuses the edit otherwise."""
    if not _reads_as(text, expected):
        raise InvalidInput(
            f"{key!r} cannot be changed on its own: the frontmatter would not be read as it is meant. "
            "It may use anchors or braces. Change it in an editor, or with `write`."
        )
    return text


def _reads_as(text: str, expected: dict[str, Any]) -> bool:
    found = read_frontmatter(text)
    return not found.problem and repr(found.properties) == repr(expected)


def _matched(pattern: re.Pattern[str], text: str, offset: int) -> str:
    match = pattern.match(text, offset)
    return match[0] if match else ""
