from datetime import UTC, date, datetime

import pytest

from pkb.errors import InvalidInput, NotFound
from pkb.formats.note.note import Note
from pkb.formats.note.sections import find_section, section_name
from pkb.formats.table import is_note
from pkb.formats.text import decode


def note(body="", properties=None, path="Folder/Name.md"):
    return Note(path, f"---\n{properties}\n---\n{body}" if properties else body)


@pytest.mark.parametrize(
    "properties", ["tags: a, b", "tags: a b", "tags: [a, b]", "tags:\n  - a\n  - '#b'\n  -", "Tags: [a, b]", "tag: a,b"]
)
def test_every_spelling_of_the_tags_property_counts(properties):
    assert note(properties=properties).tags == ["a", "b"]


@pytest.mark.parametrize(
    ("body", "tags"),
    [
        ("#a/b, #c-d_e. #y1984 **#bold**", ["a/b", "c-d_e", "y1984", "bold"]),
        ("#чай #किताब #图书，好 #🌵", ["чай", "किताब", "图书", "🌵"]),
        ("#Tag #other #tag", ["Tag", "other"]),
        ("# Heading #a\n> #b\n- [ ] #c", ["a", "b", "c"]),
        ("costs $5 #a and $6", ["a"]),
        ("#1984 # C# a#b \\#c &#39; ##d", []),
        ("`a #x`\n\n```\n#x\n```\n\n    #x\n\n$a #x$", []),
        ("https://example.org/#x [a](#x) [[#x]] [[Note#x]] [[Note #x]]", []),
        ('<span style="color: #f00">a</span>', []),
    ],
)
def test_tags_in_the_text_follow_obsidian(body, tags):
    assert note(body).tags == tags


@pytest.mark.parametrize(
    ("properties", "aliases"),
    [("aliases: a, b", ["a", "b"]), ('Aliases: ["a, b", 7]', ["a, b", "7"]), ("alias: a", ["a"]), ("aliases:", [])],
)
def test_aliases_are_a_list_or_separated_by_commas(properties, aliases):
    assert note(properties=properties).aliases == aliases


@pytest.mark.parametrize(
    ("body", "properties", "titles"),
    [
        ("\n# Top #\n", "title: 1984", ["1984", "Top", "Name"]),
        ("Чай\n===\n", None, ["Чай", "Name"]),
        ("# C#", None, ["C#", "Name"]),
        ("Text\n# Later", None, ["Name"]),
        ("## Second", "title:", ["Name"]),
        ("# {{title}}", None, ["Name"]),
    ],
)
def test_titles_are_the_property_the_top_heading_and_the_file_name(body, properties, titles):
    assert note(body, properties).titles == titles


@pytest.mark.parametrize(
    ("properties", "path", "expected"),
    [
        ("created: 2020-01-01\ndate: 2026-03-02", "2019-01-01.md", date(2026, 3, 2)),
        ('created: "[[2026-03-02]]"', "a.md", date(2026, 3, 2)),
        ("date: 2026-03-02T10:00:00+01:00", "a.md", datetime(2026, 3, 2, 9, tzinfo=UTC)),
        ("created: {{date}}", "202603021015 Idea.md", date(2026, 3, 2)),
        ("date: 01/02/2026", "2026-13-45.md", None),
    ],
)
def test_the_date_comes_from_a_property_or_the_file_name(properties, path, expected):
    assert note(properties=properties, path=path).date == expected


def test_the_suffix_counts_in_any_case_and_plain_text_has_no_markup():
    assert is_note("NOTE.MD") and note("#a", path="NOTE.MD").tags == ["a"]
    plain = note("# Top\n#a [[b]]", "title: c", path="v1.2.txt")
    assert (plain.titles, plain.tags, plain.links) == (["v1.2"], [], [])


@pytest.mark.parametrize(
    ("body", "marks"), [("- [ ] a", [" "]), ("1. [x] a\n> - [ ] b", ["x", " "]), ("```\n- [ ] a\n```", [])]
)
def test_tasks_are_open_or_done(body, marks):
    assert [task.mark for task in note(body).tasks] == marks


def test_an_angle_bracket_before_another_script_hides_nothing():
    assert [heading.text for heading in note("<€5 each\n\n# Prices\n").structure.headings] == ["Prices"]


class TestSections:
    TEXT = (
        "# 🌵\n## Notes\none\n### **Deep** end\ntwo\n# C#\n```\n# Code\n```\n> # Quote\n\n## Notes\nthree\n## #idea\n"
    )
    HEADINGS = Note("n.md", TEXT).structure.headings

    def section(self, name):
        found = find_section(self.HEADINGS, name, len(self.TEXT))
        return self.TEXT[found.heading.start : found.end]

    def test_a_section_includes_its_subsections(self):
        assert self.section("🌵#Notes") == "## Notes\none\n### **Deep** end\ntwo\n"
        assert self.section("C##Notes") == "## Notes\nthree\n"

    @pytest.mark.parametrize("name", ["**Deep** end", "deep END", "### Deep end", "🌵#Deep end"])
    def test_markup_case_and_levels_between_may_be_left_out(self, name):
        assert self.section(name) == "### **Deep** end\ntwo\n"

    @pytest.mark.parametrize(("name", "error"), [("Notes", InvalidInput), ("Code", NotFound), ("Quote", NotFound)])
    def test_a_doubled_or_missing_heading_is_refused_with_the_headings(self, name, error):
        with pytest.raises(error, match="🌵#Notes; "):
            self.section(name)

    def test_the_name_of_each_section_finds_it_again(self):
        for index, heading in enumerate(self.HEADINGS):
            assert find_section(self.HEADINGS, section_name(self.HEADINGS, index), 0).heading == heading


@pytest.mark.parametrize("unit", ["[[", "[[a|", "[[a|[b]", "[a](", '[a](b "', "[a]: ", "#", "`", "{{", "<a ", " "])
def test_2_mb_of_unfinished_markup_is_read(unit):
    """In quadratic time this would not end."""
    noise = unit * (1_000_000 // len(unit))
    found = note(f"x {noise}x\n\n#last [[Last]]", f"date: '{noise}'")
    assert (found.titles, found.date, found.tags[-1], found.links[-1].target) == (["Name"], None, "last", "Last")


def read_all(folder, step=1):
    paths = sorted(folder.rglob("*.md"))[::step]
    return [Note(path.name, decode(path.read_bytes()).text) for path in paths]


def test_a_real_vault_is_read_without_a_problem(data):
    notes = read_all(data / "kepano-obsidian")
    assert len(notes) == 103
    for each in notes:
        assert each.frontmatter.problem is None, each.path
        assert bool(each.frontmatter.properties) == each.text.startswith("---"), each.path
        assert sum(link.style == "wiki" for link in each.links) == each.text.count("[["), each.path


def test_real_documentation_has_its_titles_and_links(data):
    notes = read_all(data / "win32-docs", step=100)
    assert [each.path for each in notes if each.frontmatter.problem or len(each.titles) < 2] == []
    assert sum(len(each.links) for each in notes) > len(notes)
