"""Parses a task's dates, priority and recurrence, written as the Tasks plugin's emoji or as Dataview's fields."""

import datetime
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.formats.note.markdown import Span

EMOJI = {
    "due": "📅📆🗓",
    "scheduled": "⏳⌛",
    "start": "🛫",
    "created": "➕",
    "completion": "✅",
    "cancelled": "❌",
    "repeat": "🔁",
    "id": "🆔",
    "dependson": "⛔",
    "oncompletion": "🏁",
}
"""The emoji of each field, by the key of the same inline field. The plugin writes the first of each."""
NOT_INHERITED = ("created", "completion", "cancelled", "id", "dependson")
"""The fields that the next occurrence of a recurring task does not inherit."""

_PRIORITIES = {"🔺": "highest", "⏫": "high", "🔼": "medium", "🔽": "low", "⏬": "lowest"}
_KEYS = {emoji: key for key, spellings in EMOJI.items() for emoji in spellings}
_DATE_KEYS = ("due", "scheduled", "start", "created", "completion", "cancelled")

_VARIATION_SELECTOR = r"[\ufe0e\ufe0f]*+"
_DATE = r"(?P<link>\[\[)?(?P<value>[0-9]{4}-[0-9]{2}-[0-9]{2})(?(link)\]\]|(?:T[0-9:.+Z-]++)?(?![0-9]))"
"""`2024-03-05`, perhaps with a time, or `[[2024-03-05]]`."""
_IDS = r"(?P<value>[\w-]++(?: *+, *+[\w-]++)*+)"
_VALUES = {
    **dict.fromkeys(_DATE_KEYS, _DATE),
    "priority": f"(?P<value>{'|'.join(_PRIORITIES.values())})",
    "repeat": r"(?P<value>every(?:(?:[\s,!]++|[.:/-])\w++)*+|\w++)",
    "id": _IDS,
    "dependson": _IDS,
    "oncompletion": r"(?P<value>keep|delete)",
}
# In "press 🔼 twice" or "⛔ not before May", the emoji is part of a sentence.
_NO_WORD_FOLLOWS = r"(?!\s*+\w)"
_AFTER_EMOJI = {
    key: re.compile(rf"\s*+{value}{'' if key in _DATE_KEYS else _NO_WORD_FOLLOWS}", re.I)
    for key, value in _VALUES.items()
}
_AFTER_PRIORITY = re.compile(_NO_WORD_FOLLOWS)
# The value and closing bracket of an inline field. The plugin allows a comma after it.
_AFTER_KEY = {key: re.compile(rf"\s*+{value}\s*+[\])](?: *+,)?", re.I) for key, value in _VALUES.items()}
_OPENER = re.compile(
    r"\[\[[^\[\]]*+\]\]"  # A wikilink is passed over: its name may hold anything.
    rf"|(?P<emoji>[{''.join([*_KEYS, *_PRIORITIES])}]){_VARIATION_SELECTOR}"
    rf"|[\[(] *+(?P<key>(?ai:{'|'.join(_VALUES)})) *+::"
)
_BETWEEN_FIELDS = re.compile(
    r"""
    (?: [\s.,;]
      | \#[^\s#]++                      # a tag
      | %%.*?%% | <!--.*?-->            # a comment
      | \[\[[^\[\]]*+\]\]               # a wikilink
      | \[[^\[\]:]++::[^\[\]]*+\]       # another inline field
    )*+""",
    re.VERBOSE,
)
"""What may follow a field that still counts as standing at the end of its line."""


class TaskField(NamedTuple):
    key: str
    value: str
    span: Span
    value_span: Span
    is_emoji: bool

    @property
    def date(self) -> datetime.date | None:
        """The value as a date. None if this is no date field, or if the day does not exist."""
        try:
            return datetime.date.fromisoformat(self.value) if self.key in _DATE_KEYS else None
        except ValueError:
            return None

    @property
    def is_valid(self) -> bool:
        return self.key not in _DATE_KEYS or self.date is not None


def task_fields(text: str, start: int, end: int) -> Iterator[TaskField]:
    """Yields the fields anywhere in `start:end`, as Dataview does. The plugin reads only those at the end of a line."""
    while opener := _OPENER.search(text, start, end):
        start = opener.end()
        if field := _field_at(opener, end):
            _, start = field.span
            yield field


def without_prose(fields: Sequence[TaskField], text: str, end: int, *, is_ticked: bool) -> list[TaskField]:
    """Drops the emoji fields that seem to be part of a sentence, as in "signed 📅 2023-06-01 with Bob".

    An emoji amid words counts only if the line has no other field with its key, and if ticking the task would not erase
    it.
    """
    certain = {field for field in fields if not field.is_emoji}
    for field in reversed(fields):
        if not _BETWEEN_FIELDS.fullmatch(text, field.span[1], end):
            break
        certain.add(field)
        end = field.span[0]
    taken = {field.key for field in certain}
    if not is_ticked:
        taken.update(NOT_INHERITED)
    kept = []
    for field in fields:
        if field in certain or field.key not in taken:
            kept.append(field)
            taken.add(field.key)
    return kept


def has_malformed_field(key: str, words: str) -> bool:
    """Whether a task's description holds something that was meant as this field, but is malformed."""
    value = "" if key == "repeat" else r"\s*+[\d\[]"
    return bool(re.search(rf"[{EMOJI[key]}]{_VARIATION_SELECTOR}{value}|\b{key} *+::", words, re.I))


def _field_at(opener: re.Match[str], end: int) -> TaskField | None:
    text, emoji = opener.string, opener["emoji"]
    if emoji in _PRIORITIES:
        if not _AFTER_PRIORITY.match(text, opener.end(), end):
            return None
        return TaskField("priority", _PRIORITIES[emoji], opener.span(), opener.span(), is_emoji=True)
    if emoji:
        key = _KEYS[emoji]
        rest = _AFTER_EMOJI[key].match(text, opener.end(), end)
    elif opener["key"]:
        key = opener["key"].lower()
        rest = _AFTER_KEY[key].match(text, opener.end(), end)
    else:
        return None
    if not rest:
        return None
    return TaskField(key, rest["value"], (opener.start(), rest.end()), rest.span("value"), is_emoji=bool(emoji))
