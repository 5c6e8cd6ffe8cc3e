"""The action `complete_task`: ticks a task as the Tasks plugin would, but keeps the spelling of its line."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from pkb.changes.editing.recurrence import NoNextOccurrence, UnknownRule, next_dates
from pkb.changes.editing.task_matching import choose_task
from pkb.errors import InvalidInput
from pkb.formats.note.note import Note
from pkb.formats.note.task_fields import EMOJI, NOT_INHERITED, TaskField, has_malformed_field
from pkb.formats.note.tasks import TaskLine, description
from pkb.formats.replacements import Replacement, apply_replacements
from pkb.formats.text import Decoded, decode_for_editing, line_number
from pkb.sources.obsidian import TaskSettings

_MOVING_DATES = ("due", "scheduled", "start")


class Completed(NamedTuple):
    data: bytes
    notice: str | None


def complete_task(
    data: bytes, find: str, section: str | None, settings: TaskSettings, encoding: str | None
) -> Completed:
    decoded = decode_for_editing(data, encoding)
    text = decoded.text
    task = choose_task(Note("note.md", text), find, section, settings.statuses)
    status, number = settings.statuses.get(task.mark), line_number(text, task.start)
    if status == "done":
        return Completed(data, f"The task on line {number} is done already, so nothing was changed.")
    if status == "cancelled":
        raise InvalidInput(
            f"The task on line {number} is marked [{task.mark}], which counts as cancelled. "
            "To complete it all the same, first `replace` that mark with a space."
        )

    writer = _TaskWriter(text, task, settings, date.today(), _uses_emoji(task, settings, decoded))
    lines, notices = [writer.ticked()], []
    if task.field("repeat") or has_malformed_field("repeat", description(text, task)):
        try:
            upcoming = writer.next_occurrence()
            lines = [*lines, upcoming] if settings.recurrence_on_next_line else [upcoming, *lines]
        except NoNextOccurrence as reason:
            notices.append(f"The task is ticked, but no next occurrence was made: {reason}. Add that line yourself.")
    if (afterwards := task.field("oncompletion")) and afterwards.value.lower() == "delete":
        notices.append("The finished task is kept, though the Tasks plugin would delete it.")
    result = text[: task.start] + decoded.line_end.join(lines) + text[task.end :]
    return Completed(decoded.encode(result), " ".join(notices) or None)


def _uses_emoji(task: TaskLine, settings: TaskSettings, decoded: Decoded) -> bool:
    """Whether to write new fields with emoji, and not as `[key:: value]`.

    The task's own fields decide if they agree. Otherwise the vault's setting does, if the encoding can hold emoji.
    """
    own = {field.is_emoji for field in task.fields}
    if len(own) == 1:
        return own.pop()
    can_hold_emoji = bool(EMOJI["completion"].encode(decoded.encoding, "ignore"))
    return can_hold_emoji and not settings.inline_fields


@dataclass
class _TaskWriter:
    """Makes the lines that replace a task's line: the ticked task, and its next occurrence."""

    text: str
    task: TaskLine
    settings: TaskSettings
    today: date
    uses_emoji: bool

    def ticked(self) -> str:
        changes = [self._set_mark("x")]
        if self.settings.set_done_date and self._is_for_the_plugin():
            if earlier := self.task.field("completion"):
                changes.append(Replacement(*earlier.value_span, self.today.isoformat()))
            else:
                changes.append(self._add_today("completion", self._body_end))
        return self._line_with(changes)

    def next_occurrence(self) -> str:
        if not (rule := self.task.field("repeat")):
            raise UnknownRule
        dates = next_dates(rule.value, self._dates_to_move(), self.today)
        changes = [self._set_mark(" ")]
        for field in self.task.fields:
            if field.key in dates:
                changes.append(Replacement(*field.value_span, dates[field.key].isoformat()))
            elif field.key in _MOVING_DATES or field.key in NOT_INHERITED:
                changes.append(self._remove_field(field))
        if self.settings.set_created_date:
            places = [self._space_before(field) for field in self.task.fields if field.key in dates]
            changes.append(self._add_today("created", min(places, default=self._body_end)))
        has_block_id = self.text[self._body_end : self.task.end].strip()
        if has_block_id:  # An id must name one block only.
            changes.append(Replacement(self._body_end, self.task.end, ""))
        return self._line_with(changes)

    @property
    def _body_end(self) -> int:
        _, end = self.task.body
        return end

    def _is_for_the_plugin(self) -> bool:
        """Whether the Tasks plugin handles this task. Its global filter keeps it away from plain checklists."""
        start, end = self.task.body
        return bool(self.task.fields) or self.settings.global_filter in self.text[start:end]

    def _dates_to_move(self) -> dict[str, date]:
        """Returns the dates that recur. The first is the reference date, from which the plugin counts."""
        words = description(self.text, self.task)
        for key in _MOVING_DATES:
            if not self.task.field(key) and has_malformed_field(key, words):
                raise NoNextOccurrence(f"its {key} date is not written as YYYY-MM-DD")
        dates = {}
        for field in filter(None, map(self.task.field, _MOVING_DATES)):
            if field.date is None:
                raise NoNextOccurrence(f"the date {field.value} does not exist")
            dates[field.key] = field.date
        if self.settings.remove_scheduled_date and len(dates) > 1:
            dates.pop("scheduled", None)
        return dates

    def _set_mark(self, mark: str) -> Replacement:
        return Replacement(self.task.mark_offset, self.task.mark_offset + 1, mark)

    def _add_today(self, key: str, offset: int) -> Replacement:
        # With one space between two fields in brackets, Obsidian takes them for a link.
        field = f" {EMOJI[key][0]} {self.today}" if self.uses_emoji else f"  [{key}:: {self.today}]"
        return Replacement(offset, offset, field)

    def _remove_field(self, field: TaskField) -> Replacement:
        start, end = field.span
        touches_next = end < self._body_end and not self.text[end].isspace()
        return Replacement(start if touches_next else self._space_before(field), end, "")

    def _space_before(self, field: TaskField) -> int:
        """Returns the offset at which the white space before a field begins."""
        offset, _ = field.span
        while self.text[offset - 1].isspace():
            offset -= 1
        return offset

    def _line_with(self, changes: Iterable[Replacement]) -> str:
        return apply_replacements(self.text[: self.task.end], changes)[self.task.start :]
