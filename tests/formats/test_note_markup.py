"""What Obsidian, its plugins and Logseq add to Markdown."""

import json
import random

import pytest

from pkb.errors import InvalidInput, NotFound
from pkb.formats.format import RawFile
from pkb.formats.note.hidden import blank_spans, remove_spans
from pkb.formats.note.note import Note, read
from pkb.formats.note.sections import find_part


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a %%b%% c %% d\ne %%.", "a  c ."),
        ("a\n\n%%\nb\n\n# c\n%%\nd", "a\n\n\nd"),
        ("%%\r\n```\r\n%%\r\n```\r\n%%é", "é"),
        ("50%% off\n\nand %%b%%", "50%% off\n\nand "),
        *((text, text) for text in ("%%\nnever closed", "`%%` a `%%`", "```\n%% a\n%% b\n```", r"\%% a \%%")),
        ("---\na: '%%'\n---\nb %%", "---\na: '%%'\n---\nb %%"),
    ],
)
def test_a_comment_runs_from_one_mark_to_the_next(text, shown):
    assert remove_spans(text, Note("n.md", text).comments) == shown


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("# A\n%%\n# B\n%%\n# C", ["A", "C"]),
        ("# A %%b%%\n%%c%%\n# D %%e%%", ["A %%b%%", "D %%e%%"]),
        ("# A %%b\nc%%\n# D", ["A %%b", "D"]),
        ("$$\na\n=\nb\n$$\n# A\n$$\n\n# b\n$$ ^id", ["A"]),
        ("so $$\na\n-\nb\n$$\n# A\n$$c$$", ["A"]),
        ("# A\nprice: $$\n# B\nprice: $$\n# C", ["A", "B", "C"]),
        ("$$ cheap\n# B\n$$ cheap\n# C\n$$$\n# D\n$$$", ["B", "C", "D"]),
        ("%%\n# A\n$$\n# B", ["A", "B"]),
    ],
)
def test_a_heading_in_a_comment_or_a_formula_opens_no_section(text, headings):
    assert [heading.text for heading in Note("n.md", text).structure.headings] == headings


def test_a_comment_holds_tags_and_links_but_no_task_or_title():
    note = Note("n.md", "# Roof %%ask%%\n%%\n- [ ] #a [[b]]\n%%\n\n- [x] <!-- [[c]] --> [[d]]\n\n<!--\n[[e]]\n-->")
    assert (note.titles[0], note.tags, [task.mark for task in note.tasks]) == ("Roof", ["a"], ["x"])
    assert [link.target for link in note.links] == ["b", "d"]


@pytest.mark.parametrize(
    ("text", "properties"),
    [
        ("status:: open\r\nDue Date:: 2026-03-02 \r\n", {"status": "open", "Due Date": "2026-03-02"}),
        ("> **cost**:: 12.5\n- __done__:: true\n1. цена:: 007", {"cost": 12.5, "done": True, "цена": "007"}),
        (
            "- [ ] a [due:: soon] (by:: [[Ada|A]] (new)) [p::high]",
            {"due": "soon", "by": "[[Ada|A]] (new)", "p": "high"},
        ),
        ("[see:: [[A]], [b](c)]", {"see": "[[A]], [b](c)"}),
        ("up::[[Home]]\nstars::5\nempty::", {"up": "[[Home]]", "stars": 5, "empty": None}),
        ("a:: 1\na:: 2\n[a:: 1]", {"a": [1, 2]}),
        ("---\na: [x]\nb: y\nc: [z]\n---\na:: w\nb:: y\nc::", {"a": ["x", "w"], "b": "y", "c": ["z"]}),
        ("%% a:: b %%\nc:: `d`", {"a": "b", "c": "`d`"}),
        ("`a:: b` `[c:: d]`\n\n```\ne:: f\n```\n\n    g:: h\n\n$[i:: j]$", {}),
        ("std::vector (std::map) [A::b](c) [[a:: b]]\nfe80::1\n::: tip\na::: b\n# A:: b", {}),
        ("- a\n  id:: 65f1c2aa-0b1c-4d2e-8f3a-0123456789ab\n  collapsed:: true\n  id:: 7", {"id": 7}),
    ],
)
def test_inline_fields_are_properties(text, properties):
    assert Note("n.md", text).properties == properties


def test_a_note_says_if_it_has_too_many_fields():
    note = Note("n.md", "".join(f"k{number}:: v\n" for number in range(20_001)))
    assert len(note.properties) == 20_000 and "20,000 inline fields" in note.problem


@pytest.mark.parametrize(
    ("path", "text", "titles"),
    [
        ("pages/House___Roof.md", "", ["House/Roof", "House___Roof"]),
        ("pages/House%2FWhy%3F.md", "", ["House/Why?", "House%2FWhy%3F"]),
        ("pages/House.Roof.md", "title:: House/Roof\n\n- a", ["House/Roof", "House.Roof"]),
        ("journals/2024_03_22.md", "- a\n  title:: Of a block", ["Mar 22nd, 2024", "2024_03_22"]),
        ("a___b%20c.md", "", ["a___b%20c"]),
    ],
)
def test_a_page_is_called_as_in_logseq(path, text, titles):
    assert Note(path, text).titles == titles


def test_the_properties_at_the_top_of_a_page_give_tags_aliases_and_the_date():
    top = "tags:: house, [[a, b]] #soon, big job\nalias:: Dach, C#, [[Le toit]]\ndate:: [[Mar 5th, 2024]]\n"
    note = Note("pages/Roof.md", f"{top}\n- #[[two words]] `#[[code]]`\n  tags:: block\n  alias:: block")
    assert note.tags == ["house", "a, b", "soon", "big job", "two words"]
    assert (note.aliases, note.date.isoformat()) == (["Dach", "C#", "Le toit"], "2024-03-05")


def test_plain_text_has_none_of_this():
    details = read(RawFile("pages/a___b.txt", b"tags:: a\n%%b%%")).details
    assert (details.names, details.tags, details.properties, details.comments) == (["a___b"], [], {}, [])


def test_tags_and_links_are_those_that_obsidian_recorded(data):
    """The manual gives the reason for each difference."""
    records = [json.loads(path.read_bytes()) for path in (data / "obsidian" / "tasks-demo-recorded").glob("*.json")]
    differences = {}
    for record in records:
        note, cached = Note(record["filePath"], record["fileContents"]), record["cachedMetadata"]
        links = [link["link"] for kind in ("links", "embeds", "frontmatterLinks") for link in cached.get(kind, [])]
        theirs = {*record["getAllTags"], *(link.partition("#")[0] for link in links)} - {""}
        ours = {*(f"#{tag}" for tag in note.tags), *(link.target for link in note.links)}
        if ours != theirs:
            differences[note.stem] = ours ^ theirs
        assert [h.text for h in note.structure.headings] == [h["heading"] for h in cached.get("headings", [])]
    assert len(records) == 89
    assert differences == {
        "internal_heading_links": {"#Escaped"},
        "link_in_task_wikilink": {"|", "|alias"},
        "yaml_complex_example": {"#value1", "#value2"},
        "yaml_tags_with_two_values_on_one_line": {"#value-1-of-2-on-one-line", "#value-2-of-2-on-one-line"},
    }


def test_any_mixture_of_marks_can_be_read():
    chance = random.Random(1)
    pieces = [*"\n\n\r\t []()#`$é>|=^", "%%", "$$", "::", ":: ", "a", "- ", " ^a", "```json\n", "---\n", "tags", "<!--"]
    for _ in range(1500):
        text = "".join(chance.choices(pieces, k=chance.randrange(40)))
        found = read(RawFile(chance.choice(["pages/a.md", "a.excalidraw.md"]), text.encode()))
        hidden = [*found.details.comments, *found.details.machine_data]
        assert len(blank_spans(text, hidden)) == len(text)
        assert "".join(blank_spans(text, hidden).split()) == "".join(remove_spans(text, hidden).split())
        try:
            start, end = find_part(text, found.headings, "^a")
        except (NotFound, InvalidInput):
            continue
        assert "^a" in text[start:end]


@pytest.mark.parametrize("unit", ["%% ", "%%\n\n", "$$ ", "[a:: ", "(a:: ", "a::", "::\n", "#[[", "<!--a-->", "a ^b\n"])
def test_a_long_run_of_marks_is_read(unit):
    """In quadratic time this would not end."""
    text = f"tags:: {unit * (200_000 // len(unit))}\n\n[[Last]] ^last"
    found = read(RawFile("pages/a.excalidraw.md", text.encode()))
    assert found.links[-1].target == "Last"
    assert text[slice(*find_part(text, found.headings, "^last"))] == "[[Last]] ^last"
