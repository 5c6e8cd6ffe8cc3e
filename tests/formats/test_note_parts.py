"""The parts of a note that a link can name: blocks, and headings as Obsidian spells them."""

import pytest

from pkb.errors import NotFound
from pkb.formats.note.note import Note
from pkb.formats.note.sections import find_part


def part(text, name):
    start, end = find_part(text, Note("n.md", text).structure.headings, name)
    return text[start:end]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("before", "block", "after"),
    [
        ("Чай\n\n", "one\ntwo ^id\n", "\nthree\n"),
        ("---\na: b ^id\n---\n", "one ^ID  ", ""),
        ("- a\n", "- b ^id\n  - c\n\n    d\n", "- e\n"),
        ("- a\n", "\t- b ^id\n\t\t- c\n", "\t- d\n"),
        ("1. a\n\n", "2. [ ] b\n   more ^id\n", "\n3. c\n"),
        ("> - a\n", "> - b ^id\n", "> - c\n"),
        ("one\n\n", "| a |\n|---|\n| b |\n\n^id\n", "\ntwo\n"),
        ("one\n\n", "| a |\n|---|\n| b |\n^id\n", "\ntwo\n"),
        ("one\n\n", "> [!note]\n> a\n>\n> b ^id\n", "\ntwo\n"),
        ("one\n\n", "> a\n\n^id\n", "\ntwo\n"),
        ("one\n\n", "- a\n- b\n\n^id\n", ""),
        ("one\n", "```\na ^id\n```\n^id\n", "\ntwo"),
        ("one\n", "## Two ^id\n", "three"),
        ("# id\n", "![[a.png]]^id\n", "\nagain ^id\n"),
    ],
)
def test_an_id_names_its_block(before, block, after, line_end):
    text = (before + block + after).replace("\n", line_end)
    assert part(text, "^id") == part(text, "#^id") == block.replace("\n", line_end)


def test_an_unknown_id_is_refused_with_the_ids():
    with pytest.raises(NotFound, match=r"'\^c'. The ids are: \^a, \^b-2$"):
        part("one ^a\n\n2^c\n\n`x ^c`\n\n[[#^c]]\n\n    code ^c\n\n# c\ntwo ^b-2", "^c")


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Step 1: Install", "Step 1 Install"),
        ("Step 1: Install", "Guide#step 1 install"),
        ("Why? (And how)", "Why And how"),
        ("In/out | v1.2", "In out v1 2"),
        ("C# basics", "C basics"),
        ("See [[Plan|the plan]] #soon", "See Plan the plan soon"),
        ("Roof %%ask first%%", "Roof"),
        ("^top", "^top"),
    ],
)
def test_a_heading_is_found_as_obsidian_links_to_it(heading, name):
    assert part(f"# Guide\n## {heading}\none\n## Next\n", name) == f"## {heading}\none\n"


def test_the_heading_as_it_is_written_comes_first():
    assert part("# A: b\none\n# A b\ntwo\n", "A b") == "# A b\ntwo\n"


@pytest.mark.parametrize("name", ["C++", "C#", "?"])
def test_another_heading_is_not_taken_for_the_one_that_is_missing(name):
    with pytest.raises(NotFound):
        part("# C\n## ...\n", name)
