"""A task's dates, priority and recurrence, as the Tasks plugin's emoji or as Dataview's inline fields."""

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
"""By the key of the same inline field. The plugin writes the first of each."""
NOT_COPIED = ("created", "completion", "cancelled", "id", "dependson")
"""To the next occurrence of a task."""

_PRIORITIES = {"🔺": "highest", "⏫": "high", "🔼": "medium", "🔽": "low", "⏬": "lowest"}
_KEYS = {emoji: key for key, spellings in EMOJI.items() for emoji in spellings}
_DATE_KEYS = ("due", "scheduled", "start", "created", "completion", "cancelled")

_SELECTOR = r"[\ufe0e\ufe0f]*+"
_DATE = r"(?P<link>\[\[)?(?P<value>[0-9]{4}-[0-9]{2}-[0-9]{2})(?(link)\]\]|(?:T[0-9:.+Z-]++)?(?![0-9]))"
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
# The plugin allows a comma after an inline field.
_AFTER_KEY = {key: re.compile(rf"\s*+{value}\s*+[\])](?: *+,)?", re.I) for key, value in _VALUES.items()}
_OPENER = re.compile(
    r"\[\[[^\[\]]*+\]\]"  # A wikilink is passed over: its name may hold anything.
    rf"|(?P<emoji>[{''.join([*_KEYS, *_PRIORITIES])}]){_SELECTOR}"
    rf"|[\[(] *+(?P<key>(?ai:{'|'.join(_VALUES)})) *+::"
)
_BETWEEN_FIELDS = re.compile(r"(?:[\s.,;]|#[^\s#]++|%%.*?%%|<!--.*?-->|\[\[[^\[\]]*+\]\]|\[[^\[\]:]++::[^\[\]]*+\])*+")


class TaskField(NamedTuple):
    key: str
    value: str
    span: Span
    value_span: Span
    is_emoji: bool

    @property
    def date(self) -> datetime.date | None:
        """None also for a day that does not exist."""
        try:
            return datetime.date.fromisoformat(self.value) if self.key in _DATE_KEYS else None
        except ValueError:
            return None

    @property
    def is_valid(self) -> bool:
        return self.key not in _DATE_KEYS or self.date is not None


def task_fields(text: str, start: int, end: int) -> Iterator[TaskField]:
    """The plugin reads them only at the end of a line. Dataview reads them anywhere in it, and so does this."""
    while opener := _OPENER.search(text, start, end):
        field = _field_at(opener, end)
        start = field.span[1] if field else opener.end()
        if field:
            yield field


def without_prose(fields: Sequence[TaskField], text: str, end: int, *, is_ticked: bool) -> list[TaskField]:
    """An emoji amid words may be part of the sentence, as in "signed 📅 2023-06-01 with Bob".

    It counts only where the line has no other field of its key, and where ticking the task would not erase it.
    """
    certain = {field for field in fields if not field.is_emoji}
    for field in reversed(fields):
        if not _BETWEEN_FIELDS.fullmatch(text, field.span[1], end):
            break
        certain.add(field)
        end = field.span[0]
    taken = {field.key for field in certain} | (set() if is_ticked else set(NOT_COPIED))
    kept = []
    for field in fields:
        if field in certain or field.key not in taken:
            kept.append(field)
            taken.add(field.key)
    return kept


def is_attempted(key: str, words: str) -> bool:
    """Whether a task's words still hold something that was meant as that field, and could not be read."""
    value = "" if key == "repeat" else r"\s*+[\d\[]"
    return bool(re.search(rf"[{EMOJI[key]}]{_SELECTOR}{value}|\b{key} *+::", words, re.I))


def _field_at(opener: re.Match[str], end: int) -> TaskField | None:
    text, emoji = opener.string, opener["emoji"]
    if emoji in _PRIORITIES:
        is_field = _AFTER_PRIORITY.match(text, opener.end(), end)
        return TaskField("priority", _PRIORITIES[emoji], opener.span(), opener.span(), True) if is_field else None
    if emoji:
        key = _KEYS[emoji]
        rest = _AFTER_EMOJI[key].match(text, opener.end(), end)
    elif opener["key"]:
        key = opener["key"].lower()
        rest = _AFTER_KEY[key].match(text, opener.end(), end)
    else:
        return None
    return (
        TaskField(key, rest["value"], (opener.start(), rest.end()), rest.span("value"), bool(emoji)) if rest else None
    )
