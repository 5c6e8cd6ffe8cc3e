"""What a move or a rename must leave alone, and what it must say about the rest."""

import json

import pytest

from pkb.code import Scripts


@pytest.mark.parametrize(
    "code",
    [
        '<%* if (line.includes(" #todo")) {\n\n  style = "color: #todo" } %>',
        "Type <code>git log #todo</code>.",
        '[r]: http://example.org "see #todo"',
        "http://example.org/?key=YQ==#todo",
    ],
)
def test_a_tag_is_renamed_in_no_kind_of_code(opened, disk, code):
    kb = opened({"a.md": f"#todo\n\n{code}\n\n`<%` #todo `%>`"})
    kb.rename("tag", "todo", "next")
    assert disk["a.md"] == f"#next\n\n{code}\n\n`<%` #next `%>`"


def test_it_is_renamed_at_the_start_of_a_highlight_a_quote_or_a_row(opened, disk):
    text = "==#t== ~~#t~~ *#t*\n\n>#t\n\n|#t|b|\n|-|-|\n"
    opened({"a.md": text}).rename("tag", "t", "u")
    assert disk["a.md"] == text.replace("#t", "#u")


@pytest.mark.parametrize("name", ["Berg, Anna", "a {b}"])
def test_an_unquoted_link_in_a_property_gains_quotes_if_yaml_would_misread_the_new_name(opened, disk, name):
    kb = opened(
        {"Anna.md": "", "Bo.md": "", "a.md": "---\nwho: [[Anna]] # her\nall:\n  - [[Bo]]\n  - [[Anna|A]]\n---\n"}
    )
    kb.move("Anna", name)
    assert disk["a.md"] == f'---\nwho: "[[{name}]]" # her\nall:\n  - [[Bo]]\n  - "[[{name}|A]]"\n---\n'


def test_a_heading_splits_no_such_link_and_puts_no_bracket_in_one(opened, disk):
    kb = opened({"S.md": "# A\n# B\n", "a.md": "---\nup: [[S#A]]\n---\n", "b.md": "![[S#B]]"})
    kb.rename("heading", "A", "Salt, pepper", "S")
    kb.rename("heading", "B", "Stock [draft]", "S")
    assert (kb.fetch("a").metadata["properties"], disk["b.md"]) == ({"up": "[[S#Salt pepper]]"}, "![[S#Stock draft]]")
    assert kb.links().broken == []


def test_a_heading_that_changes_with_a_link_in_it_is_named_if_a_link_led_to_it(opened):
    files = {"Log.md": "## Call with [[Anna]]\n", "Unlinked.md": "## Call with [[Anna]]\n", "Anna.md": ""}
    kb = opened(files | {"L.md": "![[Log#Call with Anna]]"})
    assert "A heading in 'Log.md' has changed" in kb.move("Anna", "Anna Berg").notice


def test_a_query_in_a_card_of_a_canvas_is_named(opened):
    card = {"id": "1", "type": "text", "text": "```dataview\nlist from #t and [[S]]\n```"}
    kb = opened({"S.md": "#t", "c.canvas": json.dumps({"nodes": [card]})})
    assert "'c.canvas'" in kb.rename("tag", "t", "u").notice
    assert "'c.canvas'" in kb.move("S", "T").notice


def test_an_object_follows_and_a_plain_path_in_a_property_is_named(opened, disk):
    notes = {"plain.md": "---\ncover: img/c.png\n---\n", "link.md": '---\ncover: "[[img/c.png]]"\n---\n'}
    kb = opened(notes | {"img/c.png": b"\x89", "o.md": '<object data="img/c.png"></object>'})
    assert kb.move("img", "art").notice.endswith("a property of 'plain.md' still has the old one.")
    assert disk["o.md"] == '<object data="art/c.png"></object>'


def test_the_body_goes_above_a_templates_trailer(opened, disk):
    settings = "%% kanban:settings\n```\n{}\n```\n%%"
    kb = opened({"Templates/Board.md": f"## Todo\n\n{settings}"})
    kb.write("Work", "- [ ] card", template="Board")
    assert disk["Work.md"] == f"## Todo\n- [ ] card\n\n{settings}"


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_script_says_what_it_leaves_broken_but_not_what_it_has_mended(opened, dry_run):
    kb = opened({"S.md": "#t", "a.md": "[[S]]\n\n```dataview\nlist from #t\n```"})
    code = """
await rename("tag", "t", "u")
await delete("S")
await write("First", "[[Second]]")
await write("Second", "[[Third]]")
"""
    with Scripts(kb) as scripts:
        notice = scripts.run(code, dry_run=dry_run).notice
    assert "Queries are not rewritten" in notice
    assert "S.md: Links in 'a.md' now lead nowhere" in notice
    assert "Second.md: New links lead nowhere: 'Third'" in notice
    assert "First.md" not in notice
