"""The actions of `edit`, as functions from bytes to bytes."""

import codecs
import difflib
import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pkb.changes import alignment
from pkb.changes.diffs import unified_diff
from pkb.changes.editing.actions import apply_edit
from pkb.changes.history.merging import merge
from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.note import Note
from pkb.state.change_log import Step

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
SECTIONS = b"# Plan\n\n## Food\n\nsoup\n\n### Fruit\n\npear\n\n## Drink\n\ntea\n"


@pytest.mark.parametrize(
    ("before", "find", "text", "after"),
    [
        (b"a\r\nb\nc\r\n", "b", "B", b"a\r\nB\nc\r\n"),
        (b"a\r\nb\r\nc", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc"),
        (b"a b", "b", r"$& \1", rb"a $& \1"),
        (b"a (b*) c", "(b*) ", "", b"a c"),
        (b"---\ntitle: Trip\n---\nTrip\n", "Trip", "Trip: May", b"---\ntitle: Trip\n---\nTrip: May\n"),
        (codecs.BOM_UTF8 + b"a\n", "a", "é", codecs.BOM_UTF8 + "é\n".encode()),
        ("café noir\n".encode("latin-1"), "noir", "crème", "café crème\n".encode("latin-1")),
        ("a\r\nb".encode("utf-16"), "b", "ч", "a\r\nч".encode("utf-16")),
        ("cafe\u0301 x".encode(), "café", "tea", b"tea x"),
    ],
)
def test_replace_changes_only_what_it_finds(before, find, text, after):
    assert apply_edit(before, "replace", text, find) == after


@pytest.mark.parametrize(
    ("before", "action", "text", "section", "after"),
    [
        (b"", "append", "x", None, b"x\n"),
        (b"a\n", "append", "x", None, b"a\nx\n"),
        (b"a", "append", "x", None, b"a\nx"),
        (b"a", "append", "\nx\n", None, b"a\nx\n"),
        (b"a\r\n", "append", "x\ny", None, b"a\r\nx\r\ny\r\n"),
        (b"a\r", "append", "x", None, b"a\rx\r"),
        (b"a\n", "prepend", "x", None, b"x\na\n"),
        (codecs.BOM_UTF8 + b"a\n", "prepend", "x", None, codecs.BOM_UTF8 + b"x\na\n"),
        (b"---\nk: v\n---\na\n", "prepend", "x", None, b"---\nk: v\n---\nx\na\n"),
        (b"---\nk: v\n---", "prepend", "x", None, b"---\nk: v\n---\nx"),
        (SECTIONS, "append", "x", "Food", SECTIONS.replace(b"pear\n", b"pear\nx\n")),
        (SECTIONS, "prepend", "x", "Food", SECTIONS.replace(b"soup", b"x\nsoup")),
        (SECTIONS, "replace_section", "x", "Food#Fruit", SECTIONS.replace(b"pear", b"x")),
        (SECTIONS, "replace_section", "## Drink\n\nx", "Drink", SECTIONS.replace(b"tea", b"x")),
        (SECTIONS, "replace_section", "x", "Food", b"# Plan\n\n## Food\n\nx\n\n## Drink\n\ntea\n"),
        (b"# A\n\n# B\n", "append", "x", "A", b"# A\nx\n\n# B\n"),
        (b"# A\n# B", "append", "x", "B", b"# A\n# B\nx"),
        (b"# A\r\na\r\n# B\r\n", "replace_section", "", "A", b"# A\r\n# B\r\n"),
        (b"A\n=\na\n  # B\n", "append", "x", "A", b"A\n=\na\nx\n  # B\n"),
        (b"# A\n# B\nb\n", "replace_section", "x\n", "A", b"# A\nx\n# B\nb\n"),
        (b"# A\n```\nc\n```\nB\n=\n", "append", "x", "A", b"# A\n```\nc\n```\nx\n\nB\n=\n"),
    ],
)
def test_added_text_gets_lines_of_its_own_with_the_notes_line_ends(before, action, text, section, after):
    assert apply_edit(before, action, text, section=section) == after


SOURCES = "[^1]: the source\n    and more of it\n\n[r]: https://example.org\n"
BOARD = '\n%% kanban:settings\n```\n{"kanban-plugin":"board"}\n```\n%%'


@pytest.mark.parametrize(
    ("before", "action", "text", "section", "after"),
    [
        (f"# A\nold\n\n{SOURCES}", "replace_section", "x", "A", f"# A\nx\n\n{SOURCES}"),
        (f"# A\nold\n\n{SOURCES}", "append", "x", "A", f"# A\nold\nx\n\n{SOURCES}"),
        (f"- old\n\n{SOURCES}", "append", "- x", None, f"- old\n- x\n\n{SOURCES}"),
        (f"# A\nold\n\n{SOURCES}\n# B\n", "replace_section", "", "A", f"# A\n\n{SOURCES}\n# B\n"),
        (f"# A\nold\n\n---\n{SOURCES}", "replace_section", "x", "A", f"# A\nx\n\n---\n{SOURCES}"),
        ("# A\n[r]: a.md\n", "append", "x", "A", "# A\nx\n\n[r]: a.md\n"),
        ("# A\nold\n[^1]: note\n", "replace_section", "x", "A", "# A\nx\n[^1]: note\n"),
        (f"# A\n\n- a\n\n{BOARD}", "append", "- x", "A", f"# A\n\n- a\n- x\n\n{BOARD}"),
        (f"# A\n\n- a\n\n{BOARD}", "append", "- x", None, f"# A\n\n- a\n- x\n\n{BOARD}"),
        (f"# A\n\n- a\n\n{BOARD}", "replace_section", "- x", "A", f"# A\n\n- x\n\n{BOARD}"),
        (f"# A\n- a\n\n***\n\n# B\n{BOARD}", "append", "- x", "A", f"# A\n- a\n- x\n\n***\n\n# B\n{BOARD}"),
        # A definition joins the others, and one that is sent back is not doubled.
        (f"a\n\n[^1]: one\n{BOARD}", "append", "[^2]: two", None, f"a\n\n[^1]: one\n[^2]: two\n{BOARD}"),
        ("# A\na\n\n[r]: /r\n[s]: /s\n", "replace_section", "x\n\n[R]: new", "A", "# A\nx\n\n[R]: new\n\n[s]: /s\n"),
        ("# A\na\n\n[^1]: one\n", "replace_section", "[^1]: uno\n\nafter", "A", "# A\n[^1]: uno\n\nafter\n"),
        # One that is in use stays, wherever it stood.
        ("[^1]\n# A\n[^1]: one\n\n[^2]: two\n\n#tag\n", "replace_section", "x", "A", "[^1]\n# A\nx\n\n[^1]: one\n"),
        ("[r]\n# A\na\n\n[r]: word\n", "append", "x", "A", "[r]\n# A\na\nx\n\n[r]: word\n"),
        (f"# A\n- a\n{BOARD}", "replace_section", f"- x\n{BOARD}", "A", f"# A\n- x\n{BOARD}"),
        # These only look like one.
        ("# A\n[10:02]: started\n", "append", "[11:00]: had lunch", "A", "# A\n[10:02]: started\n[11:00]: had lunch\n"),
        ("# A\na\n\n%%\nmy todo\n%%\n", "replace_section", "x", "A", "# A\nx\n"),
        ("# A\n```\n[r]: code\n```\n", "replace_section", "x", "A", "# A\nx\n"),
        ("# A\n[r]: a\n\ntext\n", "append", "x", "A", "# A\n[r]: a\n\ntext\nx\n"),
        ("# A\n%% write here %%\n", "append", "x", "A", "# A\n%% write here %%\nx\n"),
        ("# A\na\n\n---\n", "append", "x", "A", "# A\na\n\n---\nx\n"),
        # Added text changes the meaning of no line beside it.
        ("## A\n---\nb\n", "prepend", "x", "A", "## A\nx\n\n---\nb\n"),
        ("---\nk: v\n---\n---\nb\n", "prepend", "x", None, "---\nk: v\n---\nx\n\n---\nb\n"),
        ("Title\n===\n", "prepend", "x", None, "x\n\nTitle\n===\n"),
        ("|a|\n|-|\n|1|\n", "prepend", "x", None, "x\n\n|a|\n|-|\n|1|\n"),
        ("a\n", "append", "---\nx", None, "a\n\n---\nx\n"),
        ("|a|\n|-|\n", "append", "|1|", None, "|a|\n|-|\n|1|\n"),
        ("|a|\n|-|\n", "append", "|1|\n|-|", None, "|a|\n|-|\n|1|\n|-|\n"),
        ("|a|\n|-|\n", "append", "x", None, "|a|\n|-|\n\nx\n"),
        ("# A\na\n# B\n", "append", "<hr>\nx", "A", "# A\na\n<hr>\nx\n\n# B\n"),
        ("> [!note]\n> a\n", "append", "> [!tip]", None, "> [!note]\n> a\n\n> [!tip]\n"),
        ("> a\n", "append", "> x", None, "> a\n> x\n"),
        ("a ^id\n", "append", "x", None, "a ^id\n\nx\n"),
        ("k: v\n\n---\n", "prepend", "---", None, "\n---\nk: v\n\n---\n"),
        ("a\n", "prepend", "---\nk: v\n---", None, "---\nk: v\n---\na\n"),
        (f"# A\n**Complete**\n- a\n{BOARD}", "prepend", "- x", "A", f"# A\n**Complete**\n- x\n- a\n{BOARD}"),
        ("- \n", "prepend", "- x", None, "- x\n- \n"),
        # A heading is set off if the note's other headings are.
        ("# A\n\n## B\n- b\n", "append", "## C", None, "# A\n\n## B\n- b\n\n## C\n"),
        ("# A\n\n## B\nb", "append", "## C", "A", "# A\n\n## B\nb\n\n## C"),
        ("# A\n\n## B\n", "prepend", "## C\nc", "A", "# A\n\n## C\nc\n\n## B\n"),
        ("---\nk: v\n---\n# A\n\n# B\n", "prepend", "# C", None, "---\nk: v\n---\n# C\n\n# A\n\n# B\n"),
        ("# A\na\n# B\n\n# C\nc\n", "append", "# D", None, "# A\na\n# B\n\n# C\nc\n# D\n"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_what_is_around_added_text_stays_what_it_is_and_a_trailer_stays_last(
    before, action, text, section, after, line_end
):
    result = apply_edit(before.replace("\n", line_end).encode(), action, text, section=section)
    assert result.decode() == after.replace("\n", line_end)


blocks = st.sampled_from(["", "text", "- item", "-", "---", "===", "***", "Two\n---", "### Three", "> quote", "[r]: x"])


@seeded
@given(
    st.lists(blocks, max_size=5), st.sampled_from(["append", "prepend"]), st.sampled_from(["x", "- x", "<hr>", "> x"])
)
def test_plain_added_text_makes_and_unmakes_no_heading(lines, action, text):
    def headings(note):
        return [(heading.level, heading.text) for heading in Note("n.md", note).structure.headings]

    before = "# Top\n" + "".join(f"{line}\n" for line in lines)
    assume([level for level, _ in headings(before)].count(1) == 1)
    assert headings(apply_edit(before.encode(), action, text, section="Top").decode()) == headings(before)


@pytest.mark.parametrize(
    ("before", "key", "value", "after"),
    [
        ("due: 2030-01-02 # firm\nz: 01234\n", "a", "1", "due: 2030-01-02 # firm\nz: 01234\na: 1\n"),
        ("due: 2030-01-02  # firm\nz: 'q'\n", "due", "2031-01-01", "due: 2031-01-01  # firm\nz: 'q'\n"),
        ("a:\nb: 1\n", "a", "x", "a: x\nb: 1\n"),
        ("a: # why\nb: 1\n", "a", "x", "a: x # why\nb: 1\n"),
        ("a: # why\n  - x\n\n# about b\nb: 1\n", "a", "[y]", "a: # why\n  - y\n\n# about b\nb: 1\n"),
        ("a: # why\n  - x\n\n# about b\nb: 1\n", "a", "y", "a: y # why\n\n# about b\nb: 1\n"),
        ("a:\n- x\n- y\nb: 1\n", "a", "- z", "a:\n- z\nb: 1\n"),
        ("a: 1\nb: 1\n", "a", "- z", "a:\n  - z\nb: 1\n"),
        # A block list stays one, and the items that stay keep their lines.
        ("p:\n  - a # first\n  - b\n", "p", '["a", "c"]', "p:\n  - a # first\n  - c\n"),
        ("p:\n    - 'a'\n    # on b\n    - b # 2\n", "p", "- b\n- a", "p:\n    # on b\n    - b # 2\n    - 'a'\n"),
        ("p:\n# old\n- a\n\n# new\n- b\n- c\n", "p", "[x, c]", "p:\n# old\n\n# new\n- x\n- c\n"),
        ("p:\n- 1 # one\n- 1 # two\n", "p", "[true, 1]", "p:\n- true\n- 1 # one\n"),
        ("p:\n- a\n", "p", '["true", "no", "[[A]]", 1.50]', 'p:\n- "true"\n- "no"\n- "[[A]]"\n- 1.50\n'),
        ("p:\n- k: 1 # c\n  l: 2\n", "p", "- k: 1\n  l: 2\n- k: 3\n  l: 4", "p:\n- k: 1 # c\n  l: 2\n- k: 3\n  l: 4\n"),
        ("p:\n- |\n  # x\n- b\n", "p", '["# x\\n"]', "p:\n- |\n  # x\n"),
        ("p:\n  - a\n", "p", "[]", "p: []\n"),
        ("a: 1 # c\n", "a", "|\n  x\n  y", "a: | # c\n  x\n  y\n"),
        ("a: |\n  x\n  # y\n\nb: 1\n", "a", "z", "a: z\n\nb: 1\n"),
        ("a: &n 1\nb: *n\n", "b", "2", "a: &n 1\nb: 2\n"),
        ('"a b" : 1\n', "a b", "2", '"a b" : 2\n'),
        ("Tags: [x]\n", "tags", "[x, y]", "Tags: [x, y]\n"),
        ("made: {{date}}\nk: é\nl: 1\n", "l", "2", "made: {{date}}\nk: é\nl: 2\n"),
        ("made: {{date}}\nl: 1\n", "made", "x", "made: x\nl: 1\n"),
        ("  a: 1\n", "b", "k: v\nl: w", "  a: 1\n  b:\n    k: v\n    l: w\n"),
        ("", "up", "[[Soup]]", 'up: "[[Soup]]"\n'),
        ("", "a: b", "#tag", '"a: b": "#tag"\n'),
        ("a: 1\n", "a", "", "a:\n"),
        ("a: 1\nb: 2\n", "a", None, "b: 2\n"),
        ("a:\n  - x # c\n# about b\nb: 2\n", "a", None, "# about b\nb: 2\n"),
        ("a: 1\nb: 2\na: 3\n", "a", None, "b: 2\n"),
        ("a: [1,\n  2]\n", "a", None, ""),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_propertys_own_lines_change(before, key, value, after, line_end):
    def note(yaml):
        return f"---\n{yaml}---\nbody\n".replace("\n", line_end).encode()

    action = "delete_property" if value is None else "set_property"
    assert apply_edit(note(before), action, value, key=key) == note(after)


def test_a_note_without_frontmatter_gets_some_below_its_byte_order_mark():
    after = apply_edit(codecs.BOM_UTF8 + b"a\r\n", "set_property", "v", key="k")
    assert after == codecs.BOM_UTF8 + b"---\r\nk: v\r\n---\r\na\r\n"


@pytest.mark.parametrize(
    ("before", "action", "arguments", "message"),
    [
        (b"a a\na", "replace", {"find": "a", "text": ""}, "3 times"),
        (b"aaa", "replace", {"find": "aa", "text": ""}, "2 times"),
        (b"a", "replace", {"find": "b", "text": ""}, "0 times"),
        (b"---\nk: v\n---\n", "replace", {"find": "k: v", "text": ""}, "set_property"),
        (b"a", "replace", {"find": "", "text": "x"}, "needs `find`"),
        (b"a", "replace", {"find": "a"}, "needs `text`"),
        (b"a", "append", {"find": "a", "text": "x"}, "does not take `find`"),
        (b"a", "shuffle", {}, "replace, append"),
        (b"# A\n", "replace_section", {"section": "B", "text": ""}, "headings are: A"),
        (b"# A\n# A\n", "replace_section", {"section": "A", "text": ""}, "2 headings"),
        (b"# A\n```\n# B\n```\n", "replace_section", {"section": "B", "text": ""}, "headings are: A$"),
        ("café".encode("latin-1"), "append", {"text": "чай"}, "cannot hold"),
        ("é é é".encode("utf-8-sig") + b"\xff", "append", {"text": "x"}, "not valid in its encoding"),
        (b"---\nx: [1,\n---\n", "set_property", {"key": "k", "text": "v"}, "not valid YAML"),
        (b"---\nx: 1\nbody\n", "set_property", {"key": "k", "text": "v"}, "no closing"),
        (b"---\na: &n 1\nb: *n\n---\n", "set_property", {"key": "a", "text": "2"}, "anchors"),
        (b"a", "set_property", {"key": "k", "text": "[1,"}, "not a YAML value"),
        (b"---\na: 1\n---\n", "delete_property", {"key": "b"}, "It has: a"),
    ],
)
def test_a_doubtful_edit_is_refused_with_its_reason(before, action, arguments, message):
    with pytest.raises((InvalidInput, NotFound), match=message):
        apply_edit(before, action, **arguments)


prose = st.lists(st.sampled_from(["a", "é", " ", "\n", "\r\n", "\t", "# h\n", "- x", "[[l]]", "$&"])).map("".join)
encodings = st.sampled_from([(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")])


@seeded
@given(prose, prose, st.text("xyü\\1 ", min_size=1), encodings)
def test_an_edit_leaves_all_bytes_outside_its_span_alone(head, tail, text, saved_as):
    mark, encoding = saved_as
    head, tail = mark + f"---\nk: 'v' # c\n---\n{head}".encode(encoding), tail.encode(encoding)
    before = head + "NEEDLE".encode(encoding) + tail

    assert apply_edit(before, "replace", text, "NEEDLE") == head + text.encode(encoding) + tail
    assert apply_edit(before, "append", text).startswith(before)
    assert apply_edit(before, "prepend", text).endswith(before[len(mark + "---\nk: 'v' # c\n---\n".encode(encoding)) :])
    assert apply_edit(apply_edit(before, "set_property", "[1, 2]", key="new"), "delete_property", key="new") == before


values = st.sampled_from(["1", "'q' # c", "\n  - x\n  - y", "[a,\n  b]", "|\n  t\n", "", "{{date}}", "\n  k: v", "é"])


@seeded
@given(st.lists(values, min_size=1, max_size=5), st.integers(0, 4), st.text(max_size=12))
def test_setting_a_property_to_any_text_spares_the_others_or_is_refused(values, which, value):
    lines = [f"k{number}: {value}\n" for number, value in enumerate(values)]
    which %= len(lines)
    before = f"---\n{''.join(lines)}---\nbody"
    try:
        after = apply_edit(before.encode(), "set_property", value, key=f"k{which}").decode()
    except InvalidInput:
        return
    assert after.startswith(f"---\n{''.join(lines[:which])}k{which}:")
    assert after.endswith(f"\n{''.join(lines[which + 1 :])}---\nbody")
    assert list(read_frontmatter(after).properties) == list(read_frontmatter(before).properties)


list_items = st.sampled_from(["a", "'a' # c", "b\n# c", "|\n  t\n", "", "{{date}}", "k: v\n  l: w", "- n", "[x,\n  y]"])
json_items = st.sampled_from(["a", "b", "t\n", None, 1, "1", "null", "x ", "é: #", "[[A]]", {"k": "v", "l": "w"}])


@seeded
@given(st.lists(list_items, min_size=1, max_size=4), st.lists(json_items, min_size=1, max_size=4))
def test_a_block_list_stays_one_whatever_its_items(old, new):
    lines = "".join(f"- {item}\n" for item in old)
    after = apply_edit(f"---\np:\n{lines}z: 1\n---\n".encode(), "set_property", json.dumps(new), key="p").decode()
    assert read_frontmatter(after).properties == {"p": new, "z": 1}
    assert after.startswith("---\np:\n") and after.count("\n# c") == lines.count("\n# c")


@pytest.mark.parametrize(
    ("before", "after", "current", "merged"),
    [
        ("a\nb\n", "A\nb\n", "A\nB\n", "a\nB\n"),
        ("a\n", "a\nx\n", "a\nx\ny\n", "a\ny\n"),
        ("a", "a\r\nx", "a\r\nx\r\ny", "a\r\ny"),
        ("a", "a\nx\n", "a\nx\ny\n", "a\ny\n"),
        ("a\nb", "a\nb\nx\n", "A\nb\nx\n", "A\nb"),
        ("a\nb\nc\n", "a\nc\n", "z\na\nc\n", "z\na\nb\nc\n"),
        ("a\n", "b\n", "c\n", None),
        ("a\nb\nc\n", "a\nc\n", "a\nB\nc\n", None),
        ("a\n", "a\nx\ny\n", "a\nx\nmine\ny\n", None),
        ("Mon\no\n\nTue\nx\n", "Mon\nx\n\nTue\nx\n", "Tue\nx\n\nWed\nx\n", None),
        ("1\n2\n3\nk\n", "k\n4\n5\n6\n", "K\n4\n5\n6\n", "1\n2\n3\nK\n"),
        ("o\no\no\no\n", "o\nx\no\nx\n", "o\nx\nmine\nx\n", "o\no\nmine\no\n"),
    ],
)
def test_a_merge_keeps_edits_to_other_lines_and_no_others(before, after, current, merged):
    assert merge(after.encode(), current.encode(), before.encode()) == (merged and merged.encode())


def test_ticking_thousands_of_tasks_between_blank_lines_can_be_shown_and_taken_back():
    before = "".join(f"- [ ] task {number}\n\n" for number in range(5000))
    ticked = before.replace("[ ]", "[x]")
    later = ticked.replace("task 2500\n\n", "task 2500\n\nmine\n") + "last\n"
    assert merge(ticked.encode(), later.encode(), before.encode()).decode() == later.replace("[x]", "[ ]")
    signs = [line[0] for line in unified_diff([Step("a.md", None, before.encode(), ticked.encode())]).splitlines()[3:]]
    assert signs == ["-", "+", " "] * 5000


def test_texts_too_unlike_to_be_aligned_differ_in_one_piece(monkeypatch):
    monkeypatch.setattr(alignment, "_MOST_WORK", 10)
    assert list(alignment.gaps(list("abobobg"), list("aXoYoZg"))) == [(1, 6, 1, 6)]


@seeded
@given(st.lists(st.sampled_from(["keep"] * 6 + ["drop", "add", "change"]), max_size=40))
def test_a_diff_is_written_as_difflib_writes_it(fates):
    old = [f"{number}\n" for number, fate in enumerate(fates) if fate != "add"]
    new = [f"{number}{'!' * (fate != 'keep')}\n" for number, fate in enumerate(fates) if fate != "drop"]
    shown = unified_diff([Step("a.md", None, "".join(old).encode(), "".join(new).encode())])
    assert shown.splitlines(keepends=True)[2:] == list(difflib.unified_diff(old, new))[2:]
