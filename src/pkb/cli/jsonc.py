"""Sets one value in JSON with comments, and leaves every other byte as it is.

The libraries for this format read it, but write it back in their own layout.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*[\s\S]*?\*/|^\ufeff")
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_SEPARATORS = re.compile(r"[\s:,]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """The offsets of one member of an object: where its key starts, and where its value starts and ends."""

    key_start: int
    start: int
    end: int


def loads(text: str) -> Any:
    plain = _as_strict_json(text)
    return json.loads(plain) if plain.strip() else {}


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """Returns `text` with `value` set at the path `keys`. Along that path, `text` must hold objects or nothing."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _as_strict_json(text).strip():
        if text.strip("\ufeff\r\n"):
            text += newline
        text += "{}" + newline
    plain = _as_strict_json(text)
    start = plain.index("{")
    for depth, key in enumerate(keys):
        members, closer = _members(plain, start)
        if key not in members:
            for inner in reversed(keys[depth + 1 :]):
                value = {inner: value}
            return _with_member(text, plain, list(members.values()), closer, {key: value}, newline)
        _, start, end = members[key]
    if json.loads(plain[start:end]) == value:
        return text
    return text[:start] + json.dumps(value, ensure_ascii=False) + text[end:]


def _as_strict_json(text: str) -> str:
    """Returns strict JSON with the same offsets as `text`: comments and trailing commas become spaces."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    return text


def _members(plain: str, opener: int) -> tuple[dict[str, _Member], int]:
    """Returns the members of the object that begins at `opener`, and the offset of its closing brace."""
    members = {}
    key_start = _past_separators(plain, opener + 1)
    while plain[key_start] != "}":
        key, key_end = _DECODER.raw_decode(plain, key_start)
        start = _past_separators(plain, key_end)
        _, end = _DECODER.raw_decode(plain, start)
        members[key] = _Member(key_start, start, end)
        key_start = _past_separators(plain, end)
    return members, key_start


def _past_separators(plain: str, position: int) -> int:
    match = _SEPARATORS.match(plain, position)
    return match.end() if match else position


def _with_member(text: str, plain: str, members: list[_Member], closer: int, new: dict[str, Any], newline: str) -> str:
    """Adds the member in `new` to the object that ends at `closer`, indented like the rest of the file."""
    outer = _indent_at(plain, closer)
    first_indent = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    indent = first_indent[0] if first_indent else "  "
    _opening_brace, *lines, _closing_brace = json.dumps(new, indent=indent, ensure_ascii=False).split("\n")
    # The new member goes after any comment, which belongs to the member before it.
    place = len(text[:closer].rstrip())
    added = "".join(newline + outer + line for line in lines)
    if "\n" not in text[place:closer]:
        added += newline + outer
    last = max((member.end for member in members), default=place)
    has_comma = "," in _STRING_OR_COMMENT.sub("", text[last:place])
    comma = "," if members and not has_comma else ""
    return text[:last] + comma + text[last:place] + added + text[place:]


def _indent_at(plain: str, position: int) -> str:
    line = plain[plain.rfind("\n", 0, position) + 1 : position + 1]
    return line[: len(line) - len(line.lstrip())]
