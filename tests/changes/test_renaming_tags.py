"""Renaming a tag."""

import codecs
import json
import random

import pytest

import pkb


def tags_of(kb, id):
    return sorted(tag for (tag,) in kb.sql(f"SELECT tag FROM tags WHERE id = '{id}'").rows)


def with_frontmatter(yaml):
    return f"---\n{yaml}\nother: old # old\n---\nold\n"


def renamed_in_each(opened, disk, texts, old="old", new="new"):
    names = [f"{number}.md" for number in range(len(texts))]
    opened(dict(zip(names, texts, strict=True))).rename("tag", old, new)
    return [disk[name] for name in names]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_form_of_the_property_keeps_its_form(opened, disk, line_end):
    forms = [
        "tags: @",
        "Tag: a, @/x b",
        "tags: [older, @,  x/old ]  # old",
        """tags: ["#@", 'a,#@/é']""",
        "tags:\n  - a # old\n  -   @\n  - '#@/old'",
        "tags: >-\n  a\n  @",
        "title: 🌲 {{date}}\ntags:\n- @",
    ]
    before, after = (
        [with_frontmatter(form.replace("@", name)).replace("\n", line_end) for form in forms] for name in ("old", "new")
    )
    assert renamed_in_each(opened, disk, before) == after


def test_text_follows_in_any_case_with_subtags_and_nothing_else_does(opened, disk):
    untouched = (
        "#older #old-x #x/old a#old `#old` $a #old$ https://e.org/#old [a](#old) [b](<A #old>) [[A #old]] \\#old\n"
        '<a title=" #old">\n\n```\n#old\n```\n\n    #old\n'
    )
    kb = opened({"A.md": f"#old, **#OLD/Sub** %% #Old %%\nstate:: #old\n\n{untouched}", "B.md": untouched})
    assert kb.rename("tag", "#Old", "#new/one").updated == ["A.md"]
    assert disk["A.md"] == f"#new/one, **#new/one/Sub** %% #new/one %%\nstate:: #new/one\n\n{untouched}"
    assert tags_of(kb, "A.md") == ["new/one", "new/one/Sub", "old-x", "older", "x/old"]


def test_a_subtag_is_renamed_alone_and_in_any_script(opened, disk):
    texts = renamed_in_each(opened, disk, ["#дом #ДОМ/Крыша #дом/крыша/a #дом/крышами"], "дом/крыша", "roof")
    assert texts == ["#дом #roof #roof/a #дом/крышами"]


def test_the_tags_of_logseq_follow(opened, disk):
    page = "title:: big job\ntags:: a, @, [[@/x]] #[[@/y]]\n\n- #[[@]] [[big job]]\n"
    assert renamed_in_each(opened, disk, [page.replace("@", "big job")], "big job") == [page.replace("@", "new")]


def test_a_merge_leaves_no_list_with_the_tag_twice(opened, disk):
    merges = {
        "tags: [new, old, a]": "tags: [new, a]",
        "tags: [old, a, NEW, old]": "tags: [new, a]",
        "tags: [a, a, old]": "tags: [a, a, new]",
        "tags: [new, # why\n  old, a]": "tags: [new, # why\n   a]",
        "tags:\n  - new # one\n  - '#old'\n  - old/x\n  - new/x": "tags:\n  - new # one\n  - new/x",
        "tags:\n  - new\n  - old # why\n  - a": "tags:\n  - new\n  # why\n  - a",
        "tags: old, a, new": "tags: new, a",
        'tags: [new, "#old #a"]': 'tags: [new, "#a"]',
    }
    before = [*map(with_frontmatter, merges), "tags:: new, [[old]], a\n", "#old #new"]
    after = [*map(with_frontmatter, merges.values()), "tags:: new, a\n", "#new #new"]
    assert renamed_in_each(opened, disk, before) == after


@pytest.mark.parametrize("new", ["null", "no", "2024-01-01", "-"])
def test_a_name_that_yaml_would_not_take_for_text_gets_quotes(opened, disk, new):
    assert renamed_in_each(opened, disk, ["---\ntags: old\n---\n"], new=new) == [f'---\ntags: "{new}"\n---\n']


def test_the_encoding_stays_or_the_rename_is_refused(opened, disk):
    files = {"A.md": codecs.BOM_UTF16_LE + "é #old".encode("utf-16-le"), "B.md": "café #old".encode("cp1252")}
    kb = opened(files)
    with pytest.raises(pkb.InvalidInput, match=r"'B\.md' would have to change.*cp1252"):
        kb.rename("tag", "old", "дом")
    assert disk.files() == files
    kb.rename("tag", "old", "thé")
    assert disk.files() == {
        "A.md": codecs.BOM_UTF16_LE + "é #thé".encode("utf-16-le"),
        "B.md": "café #thé".encode("cp1252"),
    }


def test_canvases_and_bases_follow_and_one_undo_restores_all(opened, disk):
    def files(name):
        base = (
            f'filters:\n  or:\n    - file.hasTag("a", "{name}")\n    - tags.contains("#{name}/x")\n'
            f"    - \"!list(note.tags).containsAny(['{name}', 'older'])\"\n"
            f'    - file.tags.filter(value == "#{name}").length\n    - status == "old" && old\n'
        )
        nodes = [{"id": "old", "type": "text", "text": f"é\n#{name} `#old`"}, {"type": "group", "label": "#old"}]
        return {"A.base": base, "B.md": f"#{name}\n```base\n{base}```\n", "C.canvas": json.dumps({"nodes": nodes})}

    kb = opened(files("old"))
    before = disk.tree()
    renamed = kb.rename("tag", "old", "new")
    assert {path: disk[path] for path in renamed.updated} == files("new")
    assert renamed.notice is None
    kb.undo(renamed.change)
    assert disk.tree() == before


def test_with_an_id_only_that_note_changes(opened, disk):
    kb = opened({"A.md": "#old", "B.md": "#old", "C.md": "", "A.base": 'filters: file.hasTag("old")'})
    assert kb.rename("tag", "old", "new", "A").updated == ["A.md"]
    with pytest.raises(pkb.NotFound, match=r"'C\.md' does not have the tag 'old'"):
        kb.rename("tag", "old", "new", "C")


def test_what_cannot_be_rewritten_is_named(opened, disk):
    named = {
        "Broken.md": "---\ntags: [old\n---\n",
        "Dataview.md": "```dataview\nLIST FROM #old/x\n```\n",
        "Search.md": "> ```query\n> tag:old\n> ```\n",
        "Inline.md": '`$= dv.pages("#old").length`',
        "Text.base": 'filters: file.tags.join(" ").contains("old")',
        ".obsidian/bookmarks.json": '{"items": [{"type": "search", "query": "tag:#old"}]}',
        "Torn.canvas": '{"nodes": [{"text": "#old',
    }
    others = {"Other.md": "#a old\n```dataview\nLIST old FROM #older\n```\n", "A.md": "#old"}
    settings = {".obsidian/plugins/obsidian-tasks-plugin/data.json": '{"globalFilter": "#old"}'}
    renamed = opened(named | others | settings).rename("tag", "old", "new")
    assert renamed.updated == ["A.md"]
    assert {path for path in named | others if repr(path) in renamed.notice} == set(named)
    assert "asks" in renamed.notice


def test_a_heading_that_holds_the_tag_is_named_if_a_link_led_to_it(opened):
    kb = opened({"A.md": "## Plan #old\n", "B.md": "## Plan #old\n[[A#Plan old]]"})
    assert "A heading in 'A.md' has changed" in kb.rename("tag", "old", "new").notice


def test_a_bad_name_is_refused_with_the_reason(opened):
    kb = opened({"A.md": "#old"})
    reasons = {"a b": "hold ' '", "a.b": r"hold '\.'", "##a": "hold '#'", "2024": "digits", "a//b": "each `/`"}
    for new, reason in (reasons | {"#": "empty", "a" * 201: "200 characters"}).items():
        with pytest.raises(pkb.InvalidInput, match=reason):
            kb.rename("tag", "old", new)
    with pytest.raises(pkb.NotFound, match="No note has the tag 'ol'"):
        kb.rename("tag", "ol", "new")


@pytest.mark.parametrize(
    ("text", "protect", "error"),
    [("#old", ["B.md"], pkb.Forbidden), ("---\nup: &x [old]\ntags: *x\n---\n", [], pkb.InvalidInput)],
)
def test_one_note_that_cannot_change_refuses_the_whole_rename(opened, disk, text, protect, error):
    kb = opened({"A.md": "#old", "B.md": text}, protect=protect)
    before = disk.tree()
    with pytest.raises(error, match=r"Nothing was renamed, because 'B\.md'"):
        kb.rename("tag", "old", "new")
    assert disk.tree() == before


def test_random_lists_end_with_each_expected_tag_once(opened, disk):
    chance = random.Random(17)

    def note():
        tags = chance.sample(["old", "OLD/x", "new", "New/x", "older", "é", "x/old"], chance.randint(1, 6))
        items = [chance.choice(["{}", "'{}'", '"#{}"']).format(tag) for tag in tags]
        block = "".join(f"\n  - {item}{chance.choice(['', ' # note'])}" for item in items)
        value = chance.choice([block, f" [{', '.join(items)}]", f" {', '.join(tags)}", f' "{" ".join(tags)}"'])
        return f"---\ntags:{value}\nz: 1\n---\n".replace("\n", chance.choice(["\n", "\r\n"])), tags

    notes = {f"{number}.md": note() for number in range(200)}
    kb = opened({path: text for path, (text, _) in notes.items()})
    kb.rename("tag", "old", "new")
    for path, (text, tags) in notes.items():
        expected = {{"old": "new", "old/x": "new/x"}.get(tag.lower(), tag.lower()) for tag in tags}
        value = kb.fetch(path).metadata["properties"]["tags"]
        written = value if isinstance(value, list) else value.replace(",", "").split()
        assert sorted(tag.lstrip("#").lower() for tag in written) == sorted(expected), text
        assert disk[path].count("# note") == text.count("# note")
