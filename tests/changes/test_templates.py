"""`write(template=...)`."""

import json
from datetime import date

import pytest

from pkb.errors import Forbidden, InvalidInput, NotFound

SETTINGS = ".obsidian/templates.json"
BOOK = '---\ncategories:\n  - "[[Books]]"\nauthor: []\ncreated: {{date}}\nrating:\n---\n# {{title}}\n'


def test_a_template_is_filled_in_and_the_body_goes_below(opened, disk):
    kb = opened({SETTINGS: '{"folder": "Forms"}', "Forms/Book.md": BOOK, "Books.md": ""})
    written = kb.write("Read/Dune", "Sand, {{date}}.\n", template="book")
    expected = BOOK.replace("{{date}}", str(date.today())).replace("{{title}}", "Dune")
    assert (disk["Read/Dune.md"], written.notice) == (expected + "Sand, {{date}}.\n", None)
    kb.undo(written.change)
    assert "Read" not in disk.tree()


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"templates/Trip.md": "x"}, "Trip"),
        ({"Templates/Trip Template.md": "x", "Trip.md": "a note"}, "Trip"),
        ({"Templates/Travel/Trip.md": "x"}, "Trip.md"),
        ({"Elsewhere/Trip.md": "x"}, "Elsewhere/Trip"),
        ({"Elsewhere/Trip.md": "x"}, "notes:Elsewhere/Trip.md"),
        ({".obsidian/plugins/templater-obsidian/data.json": '{"templates_folder": "T"}', "T/Trip.md": "x"}, "Trip"),
        ({SETTINGS: "[broken", "Templates/Trip.md": "x"}, "Trip"),
    ],
)
def test_a_template_is_found_by_its_name_or_path(opened, disk, files, name):
    opened(files).write("New", template=name)
    assert disk["New.md"] == "x"


def test_a_miss_lists_the_templates_and_writes_nothing(opened, disk):
    kb = opened({"Templates/Book.md": "", "Templates/A/Trip.md": "", "Templates/B/Trip.md": ""})
    with pytest.raises(NotFound, match="A/Trip; B/Trip; Book"):
        kb.write("New", template="Film")
    with pytest.raises(InvalidInput, match="2 templates"):
        kb.write("New", template="Trip")
    assert "New.md" not in disk.files()


@pytest.mark.parametrize("name", ["Private/Secret", "../outside", SETTINGS, "Secret"])
def test_no_template_is_read_from_outside_the_base(opened, vault, name):
    (vault.parent / "outside.md").write_text("secret")
    kb = opened({SETTINGS: '{"folder": "Private"}', "Private/Secret.md": "secret"}, exclude=["Private/"])
    with pytest.raises((Forbidden, NotFound)):
        kb.write("New", template=name)


def test_the_vaults_formats_apply_and_a_daily_note_has_its_own_day(opened, disk):
    settings = json.dumps({"dateFormat": "D MMMM YYYY", "timeFormat": "[noon]"})
    template = "{{title}}: {{date}}, {{time}}, {{date:dddd}}, {{date+1w:MM-DD}}"
    kb = opened({SETTINGS: settings, ".obsidian/daily-notes.json": '{"folder": "Days"}', "Templates/Day.md": template})
    kb.write("daily:2024-02-28", template="Day")
    assert disk["Days/2024-02-28.md"] == "2024-02-28: 28 February 2024, noon, Wednesday, 03-06"


@pytest.mark.parametrize("title", ["Fix #12", "It's, a [b]", "2024", "true", "{{date}}", "- a & b", "'Tis", "Café"])
def test_a_title_stays_text_in_the_frontmatter(opened, title):
    template = "---\na: {{title}}\nb: \"{{title}}\"\nc: '{{title}}'\nd: [{{title}}, x]\nyear: {{date:YYYY}}\n---\n"
    kb = opened({"Templates/T.md": template})
    properties = kb.fetch(kb.write(title, template="T").id).metadata["properties"]
    assert properties == {"a": title, "b": title, "c": title, "d": [title, "x"], "year": date.today().year}


def test_the_bodys_properties_merge_over_the_templates(opened, disk):
    kb = opened({"Templates/Book.md": b"\xef\xbb\xbf---\r\nauthor: []\r\nrating:\r\ntags:\r\n  - book\r\n---\r\nNotes"})
    kb.write("Dune", "---\nisbn: 0441\nAuthor:\n  - Herbert # Frank\n---\nSand\n", template="Book")
    expected = "---\nAuthor:\n  - Herbert # Frank\nrating:\ntags:\n  - book\nisbn: 0441\n---\nNotes\nSand\n"
    assert disk["Dune.md"] == expected.replace("\n", "\r\n")


def test_the_bodys_properties_go_on_top_of_a_template_that_has_none(opened, disk):
    opened({"Templates/T.md": "# {{title}}\n"}).write("New", "---\na: 1\n---\nText\n", template="T")
    assert disk["New.md"] == "---\na: 1\n---\n# New\nText\n"


def test_properties_that_cannot_be_merged_are_refused(opened):
    with pytest.raises(InvalidInput, match="cannot be merged"):
        opened({"Templates/T.md": "---\na: 1\n---\n"}).write("New", "---\n{b: 2}\n---\n", template="T")


def test_what_is_not_filled_in_is_copied_with_a_notice(opened, disk):
    template = "<% tp.date.now() %> by {{author}}"
    notice = opened({"Templates/T.md": template}).write("New", template="T").notice
    assert disk["New.md"] == template
    assert "Templater" in notice and "{{author}}" in notice


def test_templaters_title_is_filled_in_as_it_needs_no_code(opened, disk):
    kb = opened({"Templates/T.md": "---\nname: <% tp.file.title %>\n---\n# <%tp.file.title%>\n"})
    assert kb.write("Books/2024", template="T").notice is None
    assert disk["Books/2024.md"] == '---\nname: "2024"\n---\n# 2024\n'


def test_a_daily_note_gets_all_of_templaters_code_as_it_is(opened, disk):
    kb = opened({".obsidian/daily-notes.json": '{"template": "T"}', "T.md": "# <% tp.file.title %>\n"})
    assert "Templater" in kb.edit("daily:2026-03-02", "append", "one").notice
    assert disk["2026-03-02.md"] == "# <% tp.file.title %>\none\n"


def test_a_daily_note_that_an_edit_creates_gives_the_same_notice(opened):
    kb = opened({".obsidian/daily-notes.json": '{"template": "T"}', "T.md": "# <% tp.date.now() %> by {{author}}\n"})
    notice = kb.write("New", template="T").notice
    assert "Templater" in notice
    assert kb.edit("daily:today", "append", "- one").notice == notice
    assert kb.edit("daily:tomorrow", "prepend", "- one").notice == notice
    assert kb.edit("daily:today", "append", "- two").notice is None
    kb.delete("T")
    assert "made without it" in kb.edit("daily:yesterday", "append", "- one").notice
