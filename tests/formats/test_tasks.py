"""Tasks as rows: which lines are tasks, and what their fields say."""

import json
import random

import pytest

from pkb.formats.note.note import Note
from pkb.formats.note.tasks import NoteTask
from pkb.formats.text import line_number


def tasks(text):
    return Note("note.md", text).tasks


def stated(body):
    (task,) = tasks(f"- [ ] {body}\n")
    return {name: value for name, value in task._asdict().items() if value and name not in ("line", "mark")}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_task_has_its_line_section_and_fields(line_end):
    lines = [
        *("---", "steps:", "- [x] ", "---", "- [/] First", "# House", "## Roof", ""),
        "1. [x] Pay #bills ⏫ 🔁 every month 🛫 2024-03-01 ⏳ 2024-03-02 📅 2024-03-05 ✅ 2024-03-04 ^pay",
    ]
    assert tasks(line_end.join(lines)) == [
        NoteTask(5, None, "First", "/", None, None, None, None, None, None),
        NoteTask(
            9, "Roof", "Pay #bills", "x", "2024-03-05", "2024-03-02", "2024-03-01", "2024-03-04", "high", "every month"
        ),
    ]


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("- [ ] a\n* [x] b\n+ [X] c\n\n1. [/] d\n\n2) [-] e\n-   [>] f\n-\t[🔥]\tg", " xX/->🔥"),
        ("> [!todo]\n> - [a] a\n>> - [b] b\n\n- > 1. [c] c\n- - [d] d", "abcd"),
        ("- a\n\t- [a] a\n\t\t\t\t- [b] indented too far for CommonMark", "ab"),
        ("- [a]\n- [b] \n- [c] and - [d] d", "abc"),
        ("[ ] a\n\n-[ ] b\n\n- [] c\n- [xx] d\n- [x](e)\n- [[f]] g\n- h [ ] i\n- \\[ ] j\n\n# - [ ] k", ""),
        ("```\n- [ ] a\n```\n\n    - [ ] b\n\n- c\n  ~~~\n  - [ ] d\n  ~~~\n> ```\n> - [ ] e", ""),
        ("%%\n- [ ] a\n%%\n\n<!--\n- [ ] b\n\n- [ ] c\n-->\n\n- [d] d %% e %% <!-- f -->", "d"),
    ],
)
def test_which_lines_are_tasks(text, marks):
    assert "".join(task.mark for task in tasks(text)) == marks


@pytest.mark.parametrize(
    "field",
    [
        *("📅 2024-03-05", "📆2024-03-05", "🗓 2024-03-05", "🗓\ufe0f 2024-03-05", "📅\u00a02024-03-05"),
        *("[due:: 2024-03-05]", "(due::2024-03-05)", "[ Due:: 2024-03-05 ],", "[due:: 2024-03-05T09:30]"),
        "[due:: [[2024-03-05]]]",
    ],
)
def test_spellings_of_a_date(field):
    assert stated(f"Pay {field}") == {"text": "Pay", "due": "2024-03-05"}
    assert stated(f"Pay {field} the rent #home") == {"text": "Pay the rent #home", "due": "2024-03-05"}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("📅 2024-03-05 📅 2025-01-01", {"due": "2024-03-05"}),
        ("🔺", {"priority": "highest"}),
        ("🔼\ufe0f", {"priority": "medium"}),
        ("🔽 ⌛ 2024-03-05", {"priority": "low", "scheduled": "2024-03-05"}),
        ("⏬\ufe0f ^id", {"priority": "lowest"}),
        ("[priority:: High]  [completion:: 2024-03-05]", {"priority": "high", "done": "2024-03-05"}),
        ("[start:: 2024-03-04] (scheduled:: 2024-03-05)", {"start": "2024-03-04", "scheduled": "2024-03-05"}),
        (
            "🔁 every week on Monday, Friday when done ⏫",
            {"recurrence": "every week on Monday, Friday when done", "priority": "high"},
        ),
        ("[repeat:: every 2 days]", {"recurrence": "every 2 days"}),
        ("🔁 every day until 2025-01-01", {"recurrence": "every day until 2025-01-01"}),
        ("🔁 weekly", {"recurrence": "weekly"}),
        ("🆔 a1 ⛔ b2, c3 🏁 delete ➕ 2024-03-01 ❌ 2024-03-02", {}),
        ("[id:: a1] [dependsOn:: b2,c3] [onCompletion:: keep] [created:: 2024-03-01]", {}),
    ],
)
def test_other_fields(fields, expected):
    assert stated(f"Pay {fields}") == {"text": "Pay", **expected}


@pytest.mark.parametrize(
    "body",
    [
        *("Press 🔼 twice", "⛔ not before May", "🔁 Sync the folders", "Buy a 📅", "2^10", "Pay 📅 2024-02-30"),
        *("Write `📅 2024-03-05`", "See [[📅 2024-03-05]]", "See [📅 2024-03-05](a.md)", "Pay 📅 2024-03-051"),
        *("Pay [due:: soon]", "Pay [priority:: 1]", "Pay [owner:: Ada]", "Pay [overdue:: 2024-03-05]"),
    ],
)
def test_what_only_looks_like_a_field_stays_in_the_text(body):
    assert stated(body) == {"text": body}


@pytest.mark.parametrize(
    "piece", [" [ ]", "- ", "[[", "[due::", "🔁 every ", "⛔ a,", "📅 ", " ", " ^a", "(", "\n- [ ] a"]
)
def test_long_runs_of_one_piece(piece):
    found = tasks(f"- [!] a {piece * 10_000}.")
    assert len(found) == (10_001 if "\n" in piece else 1)


def test_any_text_gives_rows_that_point_at_their_checkboxes():
    pieces = [
        "- [ ] ",
        "1. [x] ",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "> ",
        "\t",
        "`",
        "%%",
        "# ",
        "a",
        "📅 2024-03-05",
        "⏫",
        "[",
        " ^b",
    ]
    chance, count = random.Random(16), 0
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=30))
        for task in tasks(text):
            count += 1
            boxes = [offset for offset in range(len(text)) if text.startswith(f"[{task.mark}]", offset)]
            assert task.line in [line_number(text, offset) for offset in boxes]
    assert count > 200


def test_tasks_are_those_that_obsidian_recorded(data):
    count = 0
    for path in (data / "obsidian" / "tasks-demo-recorded").glob("*.json"):
        record = json.loads(path.read_bytes())
        items = record["cachedMetadata"].get("listItems", [])
        theirs = [(item["position"]["start"]["line"] + 1, item["task"]) for item in items if "task" in item]
        assert [(task.line, task.mark) for task in tasks(record["fileContents"])] == theirs, path.name
        count += len(theirs)
    assert count == 221
