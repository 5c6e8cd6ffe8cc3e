"""Finds a note's tasks: the list items that begin with a checkbox, whatever character is in it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.note.markdown import Span, Structure, within
from pkb.formats.note.task_fields import TaskField, task_fields, without_prose
from pkb.formats.text import line_numbers

_CHECKBOX_AND_REST = re.compile(r"\[(?<=[ \t]\[)[^\[\]\r\n]\](?!\S)[^\r\n]*+")
"""A checkbox such as `[x]` between spaces, and the rest of its line."""
_LIST_MARKERS = re.compile(r"(?:[ \t>]*+(?:[-*+]|[0-9]{1,9}[.)])[ \t]++)++")
"""What stands before a task's checkbox: quote markers, and one or more list markers."""
_BLOCK_ID = re.compile(r"\^(?<=\s\^)[A-Za-z0-9-]++\s*+$")


class NoteTask(NamedTuple):
    """A task as it is indexed. `mark` is the character in its checkbox, and `section` the heading above it."""

    line: int
    section: str | None
    text: str
    mark: str
    due: str | None
    scheduled: str | None
    start: str | None
    done: str | None
    priority: str | None
    recurrence: str | None


class TaskLine(NamedTuple):
    """Where the parts of a task are. Offsets count characters of the whole text."""

    start: int
    mark: str
    mark_offset: int
    body: Span
    """From the checkbox to the block id or the end of the line, without trailing white space."""
    end: int
    fields: list[TaskField]

    def field(self, key: str) -> TaskField | None:
        """Returns the first field with this key."""
        return next((field for field in self.fields if field.key == key), None)


def tasks_in(text: str, body_start: int, structure: Structure) -> list[NoteTask]:
    lines = list(task_lines(text, body_start, structure))
    numbers = line_numbers(text, [line.start for line in lines])
    tasks = []
    for line in lines:
        values = {field.key: field.value for field in reversed(line.fields) if field.is_valid}
        task = NoteTask(
            line=numbers[line.start],
            section=_heading_above(structure, line.start),
            text=description(text, line),
            mark=line.mark,
            due=values.get("due"),
            scheduled=values.get("scheduled"),
            start=values.get("start"),
            done=values.get("completion"),
            priority=values["priority"].lower() if "priority" in values else None,
            recurrence=values.get("repeat"),
        )
        tasks.append(task)
    return tasks


def task_lines(text: str, body_start: int, structure: Structure) -> Iterator[TaskLine]:
    """Yields the tasks in a note.

    They are found by pattern, since the parser knows only `[ ]` and `[x]`, and is stricter than Obsidian about
    indentation.
    """
    searched_to = body_start
    for found in _CHECKBOX_AND_REST.finditer(text, body_start):
        box, end = found.span()
        start = max(searched_to, text.rfind("\n", searched_to, box) + 1, text.rfind("\r", searched_to, box) + 1)
        searched_to = end
        is_hidden = any(within(spans, box) for spans in (structure.code, structure.comments, structure.html))
        if is_hidden or not _LIST_MARKERS.fullmatch(text, start, box):
            continue
        mark_offset = box + len("[")
        mark = text[mark_offset]
        body = _body(text, box + len("[ ]"), end)
        shown = [field for field in task_fields(text, *body) if not _is_literal(structure, field)]
        fields = without_prose(shown, text, end=body[1], is_ticked=mark in "xX")
        yield TaskLine(start, mark, mark_offset, body, end, fields)


def description(text: str, line: TaskLine) -> str:
    """Returns a task's text without its fields. A date that does not exist stays, so that the user can see it."""
    position, end = line.body
    pieces = []
    for field in line.fields:
        if field.is_valid:
            pieces.append(text[position : field.span[0]].strip())
            position = field.span[1]
    pieces.append(text[position:end].strip())
    return " ".join(filter(None, pieces))


def _body(text: str, start: int, line_end: int) -> Span:
    block_id = _BLOCK_ID.search(text, start, line_end)
    body = text[start : block_id.start() if block_id else line_end]
    return start, start + len(body.rstrip())


def _is_literal(structure: Structure, field: TaskField) -> bool:
    """Whether the field is only text, because it stands in code, a link, a comment or HTML."""
    places = structure.code, structure.inline_links, structure.comments, structure.html
    return any(within(spans, field.span[0]) for spans in places)


def _heading_above(structure: Structure, offset: int) -> str | None:
    count = bisect_left(structure.headings, offset, key=lambda heading: heading.start)
    return structure.headings[count - 1].text if count else None
