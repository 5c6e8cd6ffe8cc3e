"""Lists the open tasks by due date."""

from datetime import date

from pkb.browser.views.lines import visible_words
from pkb.browser.views.results import OpenTask, OpenTasks, When
from pkb.knowledge_base import KnowledgeBase

_PAGE_CHARS = 4_000
_LONGEST_TEXT = 500
_DUE = {"overdue": "due < '{}'", "today": "due = '{}'", "later": "due > '{}'", "undated": "due IS NULL"}
_OPEN_TASKS = """
    SELECT id, line, substr(text, 1, 5000) AS text, status, substr(section, 1, 500) AS section,
        due, scheduled, priority, substr(recurrence, 1, 100) AS recurrence
    FROM tasks WHERE status IN ('todo', 'doing') AND {}
    ORDER BY due, scheduled NULLS LAST,
        CASE priority WHEN 'highest' THEN 0 WHEN 'high' THEN 1 WHEN 'medium' THEN 2 WHEN 'low' THEN 4
            WHEN 'lowest' THEN 5 ELSE 3 END,
        id, line"""


def open_tasks(kb: KnowledgeBase, when: When, today: date, cursor: str | None) -> OpenTasks:
    table = kb.sql(_OPEN_TASKS.format(_DUE[when].format(today)), cursor=cursor, page_chars=_PAGE_CHARS)
    tasks = [OpenTask(**dict(zip(table.columns, row, strict=True))) for row in table.rows]
    for task in tasks:
        task.text = _readable(task.text)
        task.section = task.section and _readable(task.section)
    return OpenTasks(
        tasks=tasks, total=table.total, next_cursor=table.next_cursor, indexing=table.indexing, notice=table.notice
    )


def _readable(markdown: str) -> str:
    words = visible_words(markdown)
    return words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…"
