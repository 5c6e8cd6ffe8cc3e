"""`edit` with `complete_task`, on 10 March 2024."""

import codecs
import datetime
import json
import random

import pytest
from clients import call, connect, refusal

from pkb.changes.editing import task_completion
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.note import Note
from pkb.sources.obsidian import task_statuses

pytestmark = pytest.mark.anyio
SETTINGS = ".obsidian/plugins/obsidian-tasks-plugin/data.json"
DONE = "✅ 2024-03-10"
INLINE_DONE = " [completion:: 2024-03-10]"


@pytest.fixture(autouse=True)
def today(monkeypatch):
    class Date(datetime.date):
        @classmethod
        def today(cls):
            return datetime.date(2024, 3, 10)

    monkeypatch.setattr(task_completion, "date", Date)


@pytest.fixture
def complete(opened, disk):
    """Gives the note afterwards, and the notice. Further keywords are the plugin's settings."""
    kb = opened()

    def run(note, find="Pay", section=None, **settings):
        disk.put({"Tasks.md": note, SETTINGS: json.dumps(settings)})
        notice = kb.edit("Tasks", "complete_task", find=find, section=section).notice
        return disk["Tasks.md"] if isinstance(note, str) else disk.files()["Tasks.md"], notice

    return run


def custom(**types):
    return {"customStatuses": [{"symbol": mark, "type": type} for mark, type in types.items()]}


async def test_an_assistant_completes_tasks_and_undoes_it(vault, disk, era):
    before = "# Home\r\n- [ ] Pay 🔁 every month 📅 2024-01-31 ^rent\r\n- [ ] Bins 🔁 every full moon"
    disk.put({"Tasks.md": before})
    edit = {"id": "Tasks", "action": "complete_task"}
    async with connect(vault, era) as client:
        paid = await call(client, "edit", **edit, find="Pay", section="Home", text="", key="")
        bins = await call(client, "edit", **edit, find="Bins", if_version=paid["version"])
        assert disk["Tasks.md"].split("\r\n") == [
            "# Home",
            "- [ ] Pay 🔁 every month 📅 2024-02-29",
            f"- [x] Pay 🔁 every month 📅 2024-01-31 {DONE} ^rent",
            f"- [x] Bins 🔁 every full moon {DONE}",
        ]
        assert "notice" not in paid and "no next occurrence" in bins["notice"]

        again = await call(client, "edit", **edit, find="Bins")
        assert "change" not in again and "line 4 is done already" in again["notice"]
        assert "line 2: - [ ] Pay" in await refusal(client, "edit", **edit, find="Sweep")
        assert "needs `find`" in await refusal(client, "edit", **edit)
        assert "does not take `text`" in await refusal(client, "edit", **edit, find="Pay", text="x")

        await call(client, "undo", change=bins["change"])
        await call(client, "undo", change=paid["change"])
    assert disk["Tasks.md"] == before


async def test_a_script_sees_its_own_ticks_and_makes_one_change(vault, disk, era):
    disk.put({"Tasks.md": "- [ ] Pay 🔁 every day 📅 2024-03-01\n"})
    code = "for _ in range(2):\n  await edit('Tasks', 'complete_task', find='Pay')\n"
    async with connect(vault, era) as client:
        await refusal(client, "execute_code", code=code + "1 / 0")
        assert DONE not in disk["Tasks.md"]
        await call(client, "execute_code", code=code)
        assert len((await call(client, "history"))["changes"]) == 1
    assert disk["Tasks.md"].splitlines() == [
        "- [ ] Pay 🔁 every day 📅 2024-03-03",
        f"- [x] Pay 🔁 every day 📅 2024-03-02 {DONE}",
        f"- [x] Pay 🔁 every day 📅 2024-03-01 {DONE}",
    ]


def test_the_done_date_takes_the_form_of_the_task_else_of_the_vault(complete):
    dataview = {"taskFormat": "dataview"}
    for before, settings, after in [
        ("> \t3)  [/]  Pay  #a  \n", {}, f"> \t3)  [x]  Pay  #a {DONE}  \n"),
        ("- [>] Pay ^id \n  more", {}, f"- [x] Pay {DONE} ^id \n  more"),
        ("- [ ] Pay", dataview, f"- [x] Pay {INLINE_DONE}"),
        ("- [ ] Pay ⏫", dataview, f"- [x] Pay ⏫ {DONE}"),
        ("- [ ] Pay (due:: 2024-03-01)", {}, f"- [x] Pay (due:: 2024-03-01) {INLINE_DONE}"),
        ("- [ ] Pay ✅ 2020-01-01 #a", {}, f"- [x] Pay {DONE} #a"),
        ("- [ ] Pay", {"setDoneDate": False}, "- [x] Pay"),
        ("- [ ] Pay", {"globalFilter": "#task"}, "- [x] Pay"),
        ("- [ ] #task Pay", {"globalFilter": "#task"}, f"- [x] #task Pay {DONE}"),
        ("- [ ] Pay ⏫", {"globalFilter": "#task"}, f"- [x] Pay ⏫ {DONE}"),
    ]:
        assert complete(before, **settings) == (after, None)


def test_the_dates_of_the_next_occurrence(complete):
    for rule, dates, moved in [
        ("every day", "📅 2023-12-31", "📅 2024-01-01"),
        ("Every 2 Weeks", "⌛ 2024-01-01", "⌛ 2024-01-15"),
        ("every month", "📅 2023-01-31", "📅 2023-02-28"),
        ("every month", "📅 2023-02-28", "📅 2023-03-28"),
        ("every 3 months", "🛫 2024-01-31", "🛫 2024-04-30"),
        ("every year", "📅 2024-02-29", "📅 2025-02-28"),
        ("every 4 years", "📅 2024-02-29", "📅 2028-02-29"),
        ("every month", "🛫 2024-01-01 ⏳ 2024-01-30 📅 2024-02-02", "🛫 2024-01-30 ⏳ 2024-02-28 📅 2024-03-02"),
        ("every month", "🛫 2024-01-31 ⏳ 2024-02-01", "🛫 2024-02-29 ⏳ 2024-03-01"),
        ("every week when done", "⏳ 2020-01-01 📅 2020-01-03", "⏳ 2024-03-15 📅 2024-03-17"),
        ("every day", "📅 [[2024-03-01]]", "📅 [[2024-03-02]]"),
        ("every day", "#undated", "#undated"),
    ]:
        after = f"- [ ] Pay 🔁 {rule} {moved}\n- [x] Pay 🔁 {rule} {dates} {DONE}\n"
        assert complete(f"- [ ] Pay 🔁 {rule} {dates}\n") == (after, None)


def test_what_the_next_occurrence_keeps(complete):
    created, unscheduled = {"setCreatedDate": True}, {"removeScheduledDateOnRecurrence": True}
    for fields, settings, kept in [
        ("🆔 a ⛔ b, c ⏫ ➕ 2020-01-01 #tag ❌ 2020-01-02 ✅ 2020-01-03 ^id", {}, "⏫ #tag"),
        ("➕ 2020-01-01 📅 2024-01-01", created, "➕ 2024-03-10 📅 2024-02-01"),
        ("⏫ ^id", created, "⏫ ➕ 2024-03-10"),
        ("🛫 2024-01-01 ⏳ 2024-02-15", unscheduled, "🛫 2024-02-01"),
        ("⏳ 2024-02-15", unscheduled, "⏳ 2024-03-15"),
    ]:
        note, _ = complete(f"- [/] Pay 🔁 every month {fields}", **settings)
        assert note.splitlines()[0] == f"- [ ] Pay 🔁 every month {kept}"


def test_inline_fields_recur_on_the_next_line(complete):
    task = "Pay [repeat:: every week] [id:: a] (due:: 2024-03-01T09:00)"
    note, _ = complete(f"> 1. [ ] {task}", recurrenceOnNextLine=True, setCreatedDate=True)
    assert note.split("\n") == [
        f"> 1. [x] {task} {INLINE_DONE}",
        "> 1. [ ] Pay [repeat:: every week]  [created:: 2024-03-10] (due:: 2024-03-08T09:00)",
    ]


def test_the_rules_that_the_plugin_documents_give_the_next_day(complete):
    for rule, due, following in [
        ("every weekday", "2024-03-08", "2024-03-11"),
        ("every Sunday", "2021-04-25", "2021-05-02"),
        ("every week on Monday", "2024-03-04", "2024-03-11"),
        ("every week on Monday when done", "2020-01-06", "2024-03-11"),
        ("every week on Tuesday, Friday", "2024-03-05", "2024-03-08"),
        ("every 3 weeks on Friday", "2024-03-08", "2024-03-29"),
        ("every 2 weeks on Monday and Sunday", "2024-03-04", "2024-03-10"),
        ("every month on the 25th", "2024-03-10", "2024-03-25"),
        ("every month on the 31st", "2022-01-31", "2022-03-31"),
        ("every month on the last", "2024-01-31", "2024-02-29"),
        ("every month on the last Friday", "2024-02-23", "2024-03-29"),
        ("every month on the 2nd last Friday", "2024-02-16", "2024-03-22"),
        ("every month on the first Monday", "2024-03-04", "2024-04-01"),
        ("every 6 months on the 2nd Wednesday", "2024-01-10", "2024-07-10"),
        ("every January on the 15th", "2024-01-15", "2025-01-15"),
        ("every February on the last", "2023-02-28", "2024-02-29"),
        ("every April and December on the 1st and 24th", "2024-04-24", "2024-12-01"),
    ]:
        after = f"- [ ] Pay 🔁 {rule} 📅 {following}\n- [x] Pay 🔁 {rule} 📅 {due} {DONE}\n"
        assert complete(f"- [ ] Pay 🔁 {rule} 📅 {due}\n") == (after, None)


def test_a_notice_says_what_was_not_done(complete):
    for fields, reason in [
        ("🔁 every month on the 1st and 3rd Monday 📅 2024-01-31", "not one that pkb knows"),
        ("🔁 every month on the 32nd", "not one that pkb knows"),
        ("🔁 every month on the 9th Monday", "not one that pkb knows"),
        ("🔁 every week on Monday for 3 times", "not one that pkb knows"),
        ("🔁 every day until 2025-01-01", "not one that pkb knows"),
        ("🔁 every year on Monday", "not one that pkb knows"),
        ("🔁 every 0 days", "not one that pkb knows"),
        ("🔁 every February on the 30th 📅 9990-01-01", "no later day"),
        ("🔁 every day 📅 2024-02-30", "2024-02-30 does not exist"),
        ("🔁 every day 📅 9999-12-31", "outside the calendar"),
        ("🔁 every 9000 years 📅 2024-01-01", "outside the calendar"),
        ("🏁 delete", "is kept"),
    ]:
        note, notice = complete(f"- [ ] Pay {fields}\n")
        assert note == f"- [x] Pay {fields} {DONE}\n"
        assert reason in notice


def test_no_other_byte_changes(complete):
    for mark, encoding, line_end, done in [
        (codecs.BOM_UTF8, "utf-8", "\r\n", DONE),
        (codecs.BOM_UTF16_LE, "utf-16-le", "\r", DONE),
        (b"", "cp1252", "\r\n", INLINE_DONE),
    ]:
        before = f"- [ ] Pay the café{line_end}\t- [ ] Tip"
        after = f"- [x] Pay the café {done}{line_end}\t- [ ] Tip"
        assert complete(mark + before.encode(encoding)) == (mark + after.encode(encoding), None)


LIST = """\
# Home
- [ ] Water 🔁 every Monday 📅 2024-03-11
- [x] Water 🔁 every Monday 📅 2024-03-04 ✅ 2024-03-04
- [ ] Buy milk
- [ ] Buy milk ⏫ #shop ^milk
- [ ] Buy milk and eggs
- [x] Call Ada ✅ 2024-03-01
- [ ] Call Ada's café
- [-] Paint
- [d] Sweep
Sand the door.
```
- [ ] Sand
```
# Work
- [/] Buy milk and eggs
"""


def test_find_picks_one_task(complete):
    for find, section, line in [
        ("Water", None, 3),  # Its next occurrence goes above it.
        ("2024-03-11", None, 3),
        ("- [ ] Buy milk\n", None, 4),
        ("Buy milk #shop", None, 5),
        ("[ ] Buy  milk ⏫\ufe0f", None, 5),
        ("^milk", None, 5),
        ("cafe\u0301", None, 8),
        ("eggs", "Home", 6),
        ("milk", "Work", 16),
    ]:
        note, _ = complete(LIST, find, section)
        assert [number for number, text in enumerate(note.splitlines(), 1) if DONE in text] == [line]


def test_a_finished_task_is_not_taken_for_an_open_one_like_it(complete):
    for find, line in [("Call Ada", 7), ("- [ ] Call Ada", 7), (LIST.splitlines()[2], 3), ("Sweep", 10)]:
        notice = f"The task on line {line} is done already, so nothing was changed."
        assert complete(LIST, find, statusSettings=custom(d="DONE")) == (LIST, notice)


def test_a_find_that_picks_no_one_task_is_refused(complete, disk):
    for note, find, error, message in [
        (LIST, "Buy milk and eggs", InvalidInput, r"fits 2 open tasks.*\nline 6: - \[ \] Buy.*\nline 16: - \[/\] Buy"),
        (LIST, "Sand", NotFound, "fits no task in the note. Its open tasks are:\nline 2: "),
        (LIST, "Paint", InvalidInput, "line 9 .* cancelled"),
        ("- [ ] Pay\n" * 12, "Pay", InvalidInput, "line 10: .*\nand 2 more"),
        ("- [ ] Pay\n", " ", NotFound, "fits no task"),
        ("Pay\n", "Pay", NotFound, "It has no open task"),
    ]:
        with pytest.raises(error, match=message):
            complete(note, find)
        assert disk["Tasks.md"] == note


def test_any_task_keeps_its_words_and_its_neighbours(complete):
    fields = ["📅 2024-01-31", "[start:: 2024-01-02]", "⏫", "🆔 a", "➕ 2020-01-01", "#tag", "(id:: b),", "[[Link]]"]
    chance = random.Random(16)
    for _ in range(40):
        chosen = [*chance.sample(fields, chance.randrange(6)), "🔁 every 2 months"]
        chance.shuffle(chosen)
        body = "".join(chance.choice([" ", "  ", "\t"]) + field for field in chosen) + chance.choice(["", " ", " ^id"])
        before = f"- [ ] Above\n\t- [ ] Pay{body}\n- [ ] Below"
        after, _ = complete(before, setCreatedDate=chance.random() < 0.5)
        above, upcoming, ticked, below = Note("note.md", after).tasks
        _, original, _ = Note("note.md", before).tasks
        assert ticked == original._replace(line=3, mark="x", done="2024-03-10")
        assert upcoming.text.split() == original.text.split()
        assert upcoming._replace(text=original.text, due=original.due, start=original.start) == original
        assert (above.mark, below.mark) == (" ", " ")


@pytest.mark.parametrize(
    ("settings", "further"),
    [
        (
            json.dumps({"statusSettings": custom(a="TODO", b="IN_PROGRESS", c="DONE", d="NON_TASK", x="TODO")}),
            {"a": "todo", "b": "doing", "c": "done", "d": "cancelled"},
        ),
        ('{"statusSettings": {"coreStatuses": 1, "customStatuses": [1, {}, {"symbol": []}, {"symbol": ""}]}}', {}),
        ('{"statusSettings": {"customStatuses": [{"symbol": "a", "type": []}, {"symbol": "\\ud800"}]}}', {"a": "todo"}),
        ('{"statusSettings": [], "globalFilter": 1, "setDoneDate": null, "taskFormat": {}}', {}),
        ("[1, 2", {}),
    ],
)
def test_statuses_follow_the_settings_as_far_as_they_can_be_read(opened, disk, settings, further):
    kb = opened({SETTINGS: settings, "Tasks.md": "- [ ] Pay"})
    usual = {" ": "todo", "/": "doing", "x": "done", "X": "done", "-": "cancelled"}
    assert task_statuses(kb.index.sources.first) == usual | further
    kb.edit("Tasks", "complete_task", find="Pay")
    assert disk["Tasks.md"] == f"- [x] Pay {DONE}"


@pytest.mark.parametrize(
    "words",
    [
        *("signed 📅 2023-06-01 with Bob", "%% was 📅 2020-01-01 %%", "<!-- ✅ 2020-01-01 -->"),
        *("(last ✅ 2023-12-30)", "was ❌ 2023-05-05 by Bob", "the 🔁 playlist (gym)"),
    ],
)
def test_what_looks_like_a_field_amid_words_is_left_alone(complete, words):
    note, notice = complete(f"- [ ] Pay {words} 🔁 every month 📅 2024-03-01 #home")
    assert note.split("\n") == [
        f"- [ ] Pay {words} 🔁 every month 📅 2024-04-01 #home",
        f"- [x] Pay {words} 🔁 every month 📅 2024-03-01 #home {DONE}",
    ]
    assert notice is None


@pytest.mark.parametrize(
    "fields",
    ["🔁 each week", "[repeat:: every week (Mon)]", "🔁 every week 📅 2024-1-5", "🔁 every day 📅 [[2024-01-05|Fri]]"],
)
def test_a_recurrence_that_cannot_be_read_does_not_end_in_silence(complete, fields):
    note, notice = complete(f"- [ ] Pay {fields}")
    assert note == f"- [x] Pay {fields} {DONE}" and "no next occurrence" in notice


def test_indentation_tells_two_tasks_apart(complete):
    assert complete("- [ ] Pay\n  - [ ] Pay", find="  - [ ] Pay")[0] == f"- [ ] Pay\n  - [x] Pay {DONE}"
