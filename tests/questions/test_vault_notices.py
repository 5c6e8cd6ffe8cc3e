"""An answer says when it counts templates, or differs from what the Tasks plugin would give."""

import json
import re

import pytest
from clients import call, connect, fill

from pkb import KnowledgeBase

pytestmark = pytest.mark.anyio

BOOK = "---\ncategories: Books\n---\n"
BOOKS = {
    ".obsidian/templates.json": '{"folder": "My forms/"}',
    "My forms/Reading/Book.md": BOOK,
    "My forms of art/Dune.md": BOOK + "rating:: 5",
}
COUNT = "SELECT count(*) FROM properties WHERE value = 'Books'"
TASKS_SETTINGS = ".obsidian/plugins/obsidian-tasks-plugin/data.json"


async def test_an_answer_with_templates_gives_the_filter_that_leaves_them_out(vault, era):
    fill(vault, BOOKS)
    async with connect(vault, era) as client:
        counted = await call(client, "sql", statement=COUNT)
        [leaving_out] = re.findall(r'-path:".*"', counted["notice"])
        without = await call(client, "sql", statement=COUNT, within=leaving_out)
        assert (counted["rows"], without["rows"], without.get("notice")) == ([[2]], [[1]], None)
        listed = await call(client, "search", query="[categories:Books]")
        assert len(listed["results"]) == 2 and leaving_out in listed["notice"]
        listed = await call(client, "search", query=f"[categories:Books] {leaving_out}")
        assert (len(listed["results"]), listed.get("notice")) == (1, None)


def test_templates_get_no_notice_where_they_change_nothing_or_are_asked_for(vault):
    fill(vault, BOOKS)
    with KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.sql(COUNT, within="kind:note").notice
        assert kb.sql("SELECT count(*) FROM properties WHERE key = 'rating'").notice is None
        assert kb.sql(f"{COUNT} AND id LIKE 'My forms/%'").notice is None
        assert [kb.search(query).notice for query in ("books", "[rating:5]", 'path:"My forms"')] == [None] * 3


def test_the_filter_for_templates_spares_a_folder_of_that_name_in_another_source(vault, tmp_path):
    fill(vault, BOOKS)
    fill(tmp_path / "other", {"My forms/Emma.md": BOOK})
    with KnowledgeBase.open(vault, tmp_path / "other", watch=False) as kb:
        [leaving_out] = re.findall(r'-path:".*"', kb.sql(COUNT).notice)
        assert kb.sql(COUNT, within=leaving_out).rows == [[2]]


def test_tasks_give_the_condition_for_the_global_filter(vault):
    fill(vault, {TASKS_SETTINGS: '{"globalFilter": "#to\'do"}', "A.md": "- [ ] #to'do Pay", "B.md": "- [ ] Milk"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        every = kb.sql("SELECT id FROM tasks")
        [condition] = re.findall(r"instr.* > 0", every.notice)
        filtered = kb.sql(f"SELECT id FROM tasks WHERE {condition}")
        assert (every.total, filtered.rows, filtered.notice) == (2, [["A.md"]], None)
        assert kb.sql("SELECT id FROM tasks", within="path:A.md").notice is None
        assert kb.sql("SELECT id FROM items").notice is None


@pytest.mark.parametrize("is_set", [True, False])
def test_tasks_say_that_they_take_no_date_from_a_name(vault, is_set):
    fill(vault, {TASKS_SETTINGS: json.dumps({"useFilenameAsScheduledDate": is_set}), "2026-03-02.md": "- [ ] Pay"})
    with KnowledgeBase.open(vault, watch=False) as kb:
        scheduled = kb.sql("SELECT scheduled FROM tasks")
        assert scheduled.rows == [[None]]
        assert ("date in a note's name" in (scheduled.notice or "")) == is_set
        assert kb.sql("SELECT due FROM tasks").notice is None
