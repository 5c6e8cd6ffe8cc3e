"""Renaming a property."""

import pytest

import pkb

RATED = {"A.md": "---\nrating: 7\n---\n"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_key_alone_changes(opened, disk, line_end):
    forms = [
        "---\n# old\na: old\n@:   012.50  # old\nz: 1\n---\nold: 1\n",
        "---\n'@' : |+\n  old: x\n\nnested:\n  old: 1\n---\n",
        '---\né: 🌲 {{date}}\n"@":\n- [[old]]\n-   "a"\n---\n',
        "---\n{older: 1, @: &x [1,2], b: *x}\n---\n",
        "@:: old\n- [ ] a [@:: 1] ( @ :: 2) `[old:: 3]`\n> **@**:: 4\n\nstd::old\n",
    ]

    def notes(name):
        return {f"{number}.md": form.replace("@", name).replace("\n", line_end) for number, form in enumerate(forms)}

    kb = opened(notes("Old"))
    renamed = kb.rename("property", "old", "new name")
    assert {path: disk[path] for path in renamed.updated} == notes("new name")
    kb.undo(renamed.change)
    assert {path: disk[path] for path in renamed.updated} == notes("Old")


@pytest.mark.parametrize(
    ("new", "key"), [("a: b", '"a: b"'), ("#1", '"#1"'), ("no", '"no"'), ('"a"', "'\"a\"'"), ("Größe (m)", "Größe (m)")]
)
def test_a_key_is_quoted_if_yaml_needs_it(opened, disk, new, key):
    opened(RATED).rename("property", "rating", new)
    assert disk["A.md"] == f"---\n{key}: 7\n---\n"


def test_a_rename_onto_a_property_of_the_same_note_is_refused_with_the_places(opened, disk):
    clashing = {
        "B.md": "---\nrating: 1\nScore: 2\n---\n",
        "C.md": "---\nrating: 1\n---\n\nscore:: 2\n",
        "D.md": "---\nrating: 1\nRating: 2\n---\n",
    }
    kb = opened(RATED | clashing)
    before = disk.tree()
    with pytest.raises(pkb.Conflict, match=r"'B\.md, line 3', 'C\.md, line 5', 'D\.md, line 3'"):
        kb.rename("property", "rating", "score")
    assert disk.tree() == before


def test_a_property_that_only_other_notes_have_is_joined_with_a_notice(opened):
    renamed = opened(RATED | {"B.md": "---\nscore: 2\n---\n"}).rename("property", "rating", "score")
    assert renamed.updated == ["A.md"]
    assert "already that of a property in 'B.md'" in renamed.notice


def test_the_letter_case_alone_can_change(opened, disk):
    kb = opened({"A.md": "---\nÜber: 7\n---\n", "B.md": "---\nüber: 1\n---\nÜBER:: 2\n", "C.md": "über:: 3"})
    renamed = kb.rename("property", "Über", "über")
    assert (renamed.updated, renamed.notice) == (["A.md", "B.md"], None)
    assert disk["B.md"] == "---\nüber: 1\n---\nüber:: 2\n"


BASE = """\
filters:
  and:
    - {bare} > 3 && note{member} && note['{name}'] # rating
    - '!this{member} || file.hasProperty("{name}")'
    - up.asFile().properties{member} != "rating"
    - formula.rating && file.rating && meta.rating && ratings && rating(1) && {{rating:1}}
formulas:
  rating: list({bare}).map(value + this.note{member})
properties:
  note.{name}:
    displayName: rating
  formula.rating:
    displayName: Formula
summaries:
  rating: values.mean()
views:
  - type: cards
    name: rating
    order: [file.name, {name}, formula.rating]
    sort:
      - property: {name}
        direction: ASC
      - column: note.{name}
    groupBy:
      property: note.{name}
    summaries:
      {name}: rating
    columnSize:
      note.{name}: 90
    image: note.{name}
    imageFit: rating
    startDate: note.{name}
"""


@pytest.mark.parametrize(
    ("name", "bare", "member"),
    [
        ("score", "score", ".score"),
        ("my score", 'note["my score"]', '["my score"]'),
        ("my-score", 'note["my-score"]', '["my-score"]'),
        ("value", 'note["value"]', '["value"]'),
    ],
)
def test_a_base_follows_wherever_it_means_the_property(opened, disk, name, bare, member):
    kb = opened(RATED | {"A.base": BASE.format(name="rating", bare="rating", member=".rating")})
    assert kb.rename("property", "rating", name).notice is None
    assert disk["A.base"] == BASE.format(name=name, bare=bare, member=member)


@pytest.mark.parametrize("new", ["file", "true", "file.name", 'a "b": c, d\\', "index", "2"])
def test_a_base_gives_the_same_rows_under_an_awkward_name(opened, new):
    base = "filters: [rating > 3, this.rating, '[1].map(rating)[0] > 3']\nviews:\n  - order: [rating]\n"
    kb = opened({"A.md": f"---\nrating: 7\n---\n```base\n{base}```\n", "B.md": "---\nrating: 1\n---\n"})
    kb.rename("property", "rating", new)
    assert kb.read_base("A").rows == [[7]]


def test_a_variable_of_the_same_name_stays(opened, disk):
    kb = opened({"A.md": "---\nvalue: 1\n---\n", "A.base": "formulas:\n  a: list(value).map(value + note.value)\n"})
    kb.rename("property", "value", "worth")
    assert disk["A.base"] == "formulas:\n  a: list(worth).map(value + note.worth)\n"


def test_a_base_that_uses_the_new_name_is_named_and_gets_no_key_twice(opened, disk):
    base = "filters: rating\nproperties:\n  note.rating: {}\n  note.score: {}\n"
    renamed = opened(RATED | {"A.base": base}).rename("property", "rating", "score")
    assert disk["A.base"] == base.replace("filters: rating", "filters: score")
    assert "'A.base' already used the new name" in renamed.notice


def test_what_cannot_be_rewritten_is_named(opened):
    named = {
        "Broken.md": "---\nDue date: [1\n---\n",
        "Dataview.md": "```dataview\nTABLE due-date\n```\n",
        "Tasks.md": "```tasks\nfilter by function task.file.property('Due date')\n```\n",
        "Inline.md": "`= this.due-date`",
        ".obsidian/bookmarks.json": '{"items": [{"type": "search", "query": "[due date:2024]"}]}',
        "Broken.base": "filters: [note['Due date']",
        "Keys.base": 'filters: file.properties.keys().contains("Due date")',
    }
    others = {"A.md": "Due date:: 1\n```dataview\nTABLE due\n```\n", "Other.md": "---\na: [Due date\n---\n"}
    types = {".obsidian/types.json": '{"types": {"due date": "date"}}'}
    renamed = opened(named | others | types).rename("property", "Due date", "deadline")
    assert renamed.updated == ["A.md"]
    assert {path for path in named | others if repr(path) in renamed.notice} == set(named)
    assert ".obsidian/types.json" in renamed.notice


@pytest.mark.parametrize(("old", "text"), [("tags", "---\ntags: a\n---\n"), ("due", "- [ ] a [due:: 2024-01-01]")])
def test_a_name_with_a_meaning_of_its_own_is_remarked_on(opened, old, text):
    assert "meaning of its own" in opened({"A.md": text}).rename("property", old, "other").notice


def test_with_an_id_only_that_note_changes(opened):
    kb = opened(RATED | {"B.md": "rating:: 1", "A.base": "filters: rating"})
    assert kb.rename("property", "rating", "score", "A").updated == ["A.md"]


def test_what_cannot_be_done_is_refused_and_nothing_changes(opened, disk):
    files = {"B.md": "rating:: 1", "Kept.md": "kept:: 1", "Torn.md": "---\ntorn: [\n---\n"}
    kb = opened(RATED | files, protect=["Kept.md"])
    before = disk.tree()
    for old, new, error, reason in [
        ("rating", " ", pkb.InvalidInput, "`new` is empty"),
        ("rating", "a\nb", pkb.InvalidInput, "cannot hold"),
        ("rating", "a?", pkb.InvalidInput, r"'B\.md' would have to change: an inline field"),
        ("kept", "a", pkb.Forbidden, r"'Kept\.md' is protected"),
        ("torn", "a", pkb.NotFound, r"No note has the property 'torn'.*'Torn\.md'"),
    ]:
        with pytest.raises(error, match=reason):
            kb.rename("property", old, new)
    assert disk.tree() == before
