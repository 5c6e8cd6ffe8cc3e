"""Locates the strings of a canvas's nodes in its JSON, so that an edit of one leaves every other byte alone."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from pkb.errors import InvalidInput
from pkb.formats.documents.json_objects import JsonObject
from pkb.formats.format import wrong_format_error
from pkb.formats.replacements import Replacement

_STRING = re.compile(r'"(?P<spelled>(?:[^"\\]++|\\.)*+)"(?P<colon>\s*+:)?')
_SURROGATE_PAIR = r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
_CHARACTER = re.compile(rf"{_SURROGATE_PAIR}|\\u\w{{4}}|\\?.", re.DOTALL)


@dataclass(frozen=True)
class JsonString:
    """A string in JSON source. `start` is the offset after its opening quote."""

    spelled: str
    """The string as the source has it between the quotes, with its escapes."""
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.spelled)

    @cached_property
    def value(self) -> str:
        return str(json.loads(f'"{self.spelled}"', strict=False))

    def offset(self, in_value: int) -> int:
        """The offset in the source of a character of `value`, or of its end."""
        return self._offsets[in_value]

    def in_source(self, change: Replacement) -> Replacement:
        """Translates a replacement in `value` into the replacement in the JSON that brings it about."""
        escapes_unicode = self.spelled.isascii() and not self.value.isascii()
        text = json.dumps(change.text, ensure_ascii=escapes_unicode)[1:-1]
        return Replacement(self.offset(change.start), self.offset(change.end), text)

    @cached_property
    def _offsets(self) -> list[int]:
        starts = [self.start + character.start() for character in _CHARACTER.finditer(self.spelled)]
        return [*starts, self.end]


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def parse_canvas(source: str) -> JsonObject:
    try:
        canvas = json.loads(source, strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The canvas is not valid JSON ({error}). Restore it from a backup.") from None
    if not isinstance(canvas, dict) or not isinstance(canvas.get("nodes", []), list):
        raise wrong_format_error()
    return JsonObject(canvas)


def text_card_strings(canvas: str) -> list[JsonString]:
    """The text of each text card. A damaged canvas has none."""
    try:
        return [node["text"] for node in node_strings(canvas) if "text" in node]
    except InvalidInput:
        return []


def node_strings(source: str) -> list[dict[str, JsonString]]:
    """For each node, its strings by their keys, such as `text`, `file`, `subpath` and `background`."""
    parse_canvas(source)  # Raises the error for a damaged canvas, with positions that are true of its source.
    strings: dict[str, JsonString] = {}

    def numbered(string: re.Match[str]) -> str:
        if string["colon"]:
            return string[0]
        number = str(len(strings))
        strings[number] = JsonString(string["spelled"], string.start("spelled"))
        return f'"{number}"'

    # `json` reports no positions, so it parses a copy in which each string value is replaced by its key in `strings`.
    nodes = parse_canvas(_STRING.sub(numbered, source)).objects("nodes")
    return [{key: strings[number] for key in node.fields if (number := node.text(key))} for node in nodes]
