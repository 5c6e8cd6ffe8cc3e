"""Finds the task that the `find` of `complete_task` means."""

import re
import unicodedata
from collections.abc import Mapping

from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.note import Note
from pkb.formats.note.sections import find_section
from pkb.formats.note.tasks import TaskLine, description, task_lines
from pkb.formats.text import line_number

_MOST_LISTED = 10
_LISTED_CHARS = 200
_UP_TO_CHECKBOX = re.compile(r"^[-*+>.)0-9 ]*+\[.\](?: |$)")


def choose_task(note: Note, find: str, section: str | None, statuses: Mapping[str, str]) -> TaskLine:
    """Returns the matching task. An open one wins, since a recurring task's finished copies have the same words."""
    tasks = _tasks_under(note, section)
    closed_marks = {mark for mark, status in statuses.items() if status in ("done", "cancelled")}
    matches = _best_matches(note.text, tasks, find)
    if not matches:
        where = "that section" if section else "the note"
        others = [task for task in tasks if task.mark not in closed_marks]
        advice = f"Its open tasks are:\n{_format_tasks(note.text, others)}" if others else "It has no open task."
        raise NotFound(f"`find` fits no task in {where}. {advice}")
    still_open = [task for task in matches if task.mark not in closed_marks]
    if len(still_open) > 1:
        raise InvalidInput(
            f"`find` fits {len(still_open):,} open tasks. Give the whole line of one, or name a `section`. "
            "If their lines are the same, use `replace` with the text around one.\n"
            f"{_format_tasks(note.text, still_open)}"
        )
    done = [task for task in matches if statuses.get(task.mark) == "done"]
    return (still_open or done or matches)[0]


def _tasks_under(note: Note, section: str | None) -> list[TaskLine]:
    tasks = list(task_lines(note.text, note.frontmatter.body_start, note.structure))
    if not section:
        return tasks
    heading, end = find_section(note.structure.headings, section, len(note.text))
    return [task for task in tasks if heading.start <= task.mark_offset < end]


def _best_matches(text: str, tasks: list[TaskLine], find: str) -> list[TaskLine]:
    """Returns the tasks whose whole line is `find`, or else whose words are, or else whose words contain it."""
    line = _normalized(find)
    if same_line := [task for task in tasks if line == _normalized(text[task.start : task.end])]:
        indented = [task for task in same_line if find[0].isspace() and text.startswith(find.rstrip(), task.start)]
        return indented or same_line
    # Without its checkbox, a line that has been ticked since it was read is still found.
    words = _UP_TO_CHECKBOX.sub("", line)
    if not words:
        return []
    spellings = [(task, _spellings(text, task)) for task in tasks]
    if same_words := [task for task, spelled in spellings if words in spelled]:
        return same_words
    return [task for task, spelled in spellings if any(words in spelling for spelling in spelled)]


def _spellings(text: str, task: TaskLine) -> tuple[str, str]:
    """Returns a task's words as the note has them after the checkbox, and as the `tasks` view shows them."""
    start, _ = task.body
    return _normalized(text[start : task.end]), _normalized(description(text, task))


def _normalized(text: str) -> str:
    """Removes the differences that cannot be seen: spacing, composed letters and variation selectors."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufe0f", "").split())


def _format_tasks(text: str, tasks: list[TaskLine]) -> str:
    lines = [
        f"line {line_number(text, task.start)}: {text[task.start : task.end].strip()[:_LISTED_CHARS]}"
        for task in tasks[:_MOST_LISTED]
    ]
    if len(tasks) > _MOST_LISTED:
        lines.append(f"and {len(tasks) - _MOST_LISTED:,} more")
    return "\n".join(lines)
