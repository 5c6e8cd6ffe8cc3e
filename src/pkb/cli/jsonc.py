"""Setting one value in JSON with comments, while every other byte stays.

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
    key_start: int
    start: int
    end: int


def loads(text: str) -> Any:
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def with_value(text: str, keys: Sequence[str], value: Any) -> str:
    """`text` must load, and hold objects or nothing along `keys`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if not _plain(text).strip():
        text += (newline if text.strip("\ufeff\r\n") else "") + "{}" + newline
    plain = _plain(text)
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


def _plain(text: str) -> str:
    """Strict JSON in which everything has the same offset."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    return text


def _members(plain: str, opener: int) -> tuple[dict[str, _Member], int]:
    """Where an object's members are, and its closing brace."""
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
    outer = _indent_at(plain, closer)
    first_indent = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    lines = json.dumps(new, indent=first_indent[0] if first_indent else 2, ensure_ascii=False).split("\n")[1:-1]
    # The new member goes after any comment, which belongs to the member before it.
    place = len(text[:closer].rstrip())
    added = "".join(newline + outer + line for line in lines) + ("" if "\n" in text[place:closer] else newline + outer)
    last = max((member.end for member in members), default=place)
    has_comma = "," in _STRING_OR_COMMENT.sub("", text[last:place])
    return text[:last] + ("," if members and not has_comma else "") + text[last:place] + added + text[place:]


def _indent_at(plain: str, position: int) -> str:
    line = plain[plain.rfind("\n", 0, position) + 1 : position + 1]
    return line[: len(line) - len(line.lstrip())]
