"""Missing headings and blocks, and what a write says of the links that it broke."""

import pytest

import pkb

SOUP = "# Soup\n\n## Stock: how?\n\nBones. ^bones\n\n## Stock: how?\n\n### C++ {#plus}\n\n<a name='end'></a>\n"


def broken(kb):
    return [(link.id, link.target) for link in kb.links().broken]


@pytest.mark.parametrize(
    "link",
    [
        *("[[Soup#stock how]]", "[[Soup#Soup#Stock: how?#C++ plus]]", "![[Soup#^BONES]]", "[[Soup#]]", "[[Soup#[^1]]]"),
        *("[a](Soup.md#stock-how)", "[a](Soup.md#stock-how-1)", "[a](Soup.md#Stock:%20how?)", "[a](Soup.md#plus)"),
        *("[a](Soup.md#end)", "[a](Soup.md#top)", "[a](Soup.md#L3)", '<a href="Soup.md#end">a</a>'),
        *("[[Scan.pdf#page=3]]", "![[Films.base#Seen]]", "[[#Menu]]", "[a](#menu)", "`[[Soup#Gone]]`"),
    ],
)
def test_a_link_that_finds_its_place_raises_no_alarm(opened, link):
    kb = opened({"Soup.md": SOUP, "Scan.pdf": "", "Films.base": ""})
    assert kb.write("Menu", f"# Menu\n{link}\n").notice is None
    assert (kb.links("Menu").unresolved, broken(kb)) == ([], [])


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("[[Soup#Gone|it]]", "Soup#Gone"),
        ("![[Soup#^gone]]", "Soup#^gone"),
        ("[[Soup#Stock how#Soup]]", "Soup#Stock how#Soup"),
        ("[a](Soup.md#stock-how-2)", "Soup.md#stock-how-2"),
        ("[[#Gone]]", "#Gone"),
        ("[[Stew#Stock]]", "Stew"),
    ],
)
def test_a_missing_file_heading_or_block_is_reported_at_once_and_later(opened, link, target):
    kb = opened({"Soup.md": SOUP})
    staging = kb.staged(kb.new_draft())
    for base in (staging, kb):
        assert repr(target) in base.write("Menu", f"[[Soup]] {link}\n").notice
        assert (base.links("Menu").unresolved, broken(base)) == ([target], [("Menu.md", target)])
        assert [link.id for link in base.links("Menu").outgoing] == ["Soup.md"]
        assert base.edit("Menu", "append", f"Again {link} and [[Soup]]").notice is None


@pytest.mark.parametrize(
    ("edit", "part", "advice"),
    [
        ({"action": "replace", "find": "Stock", "text": "Broth"}, "#Stock", "`rename`"),
        ({"action": "replace", "find": "Serving", "text": "Eating"}, "#Serving", "`rename`"),
        ({"action": "replace", "find": " ^bones", "text": ""}, "#^bones", "`undo`"),
        ({"action": "prepend", "text": "```"}, "#Stock", "`undo`"),
    ],
)
def test_an_edit_that_removes_a_linked_heading_or_block_says_so(opened, edit, part, advice):
    menu = "[[Soup#Stock]] [[Soup#^bones]] [[Soup#Serving]]"
    soup = "## Stock\n\nBones. ^bones\n\nServing\n---\n"
    kb = opened({"Soup.md": soup, "Menu.md": menu, "Whole.md": "[[Soup]] [[Soup#Never]]"})
    edited = kb.edit("Soup", **edit)
    assert "'Menu.md'" in edited.notice and repr(part) in edited.notice and advice in edited.notice
    assert "Whole" not in edited.notice
    assert ("Menu.md", f"Soup{part}") in broken(kb)
    kb.undo(edited.change)
    assert broken(kb) == [("Whole.md", "Soup#Never")]


def test_a_notes_own_links_count_and_an_unlinked_heading_goes_in_silence(opened):
    kb = opened({"Soup.md": "[[#Stock]]\n# Stock\n# Salt\n"})
    assert kb.write("Soup", "[[#Stock]]\n# Stock\n", overwrite=True).notice is None
    assert "'#Stock'" in kb.write("Soup", "[[#Stock]]\n", overwrite=True).notice


def test_a_delete_names_the_notes_whose_links_it_breaks_or_diverts(opened):
    links = {"Menu.md": "![[a.png]] [[Soup]]", "Path.md": "[x](./Soup.md)", "Other.md": "[[Old/Soup]]"}
    kb = opened({"Soup.md": "[[Soup]]", "Old/Soup.md": "", "a.png": "", **links})
    notice = kb.delete("Soup").notice
    assert "'Path.md' now lead nowhere" in notice and "in 'Menu.md' now lead to another" in notice
    assert "'Menu.md'" in kb.delete("a.png").notice
    assert kb.delete("Menu").notice is None


def test_a_delete_follows_the_aliases_of_logseq(opened):
    kb = opened({"pages/Soup.md": "alias:: Broth\n"})
    assert kb.write("pages/Menu", "[[Broth]]").notice is None
    assert "'pages/Menu.md'" in kb.delete("pages/Soup").notice


def test_what_a_script_has_staged_counts(opened):
    kb = opened({"Old.md": "", "Menu.md": "[[Old]]"})
    staging = kb.staged(kb.new_draft())
    staging.write("Deep/Soup", "# Stock\n")
    assert staging.write("Menu", "[[Soup#Stock]]", overwrite=True).notice is None
    assert staging.delete("Old").notice is None
    assert "'Old'" in staging.write("Late", "[[Old]]").notice
    assert "'Menu.md'" in staging.write("Deep/Soup", "", overwrite=True).notice


def test_a_link_to_what_the_index_has_not_seen_is_not_called_broken(opened, disk):
    kb = opened({"Soup.md": "# Stock\n"})
    disk.put({"Deep/Stew.md": "", "Soup.md": "# Salt\n"})
    assert kb.write("Menu", "[[stew]] [[Soup#Salt]]").notice is None


def test_a_write_waits_for_no_first_index_and_says_what_it_could_not_check(vault, disk):
    disk.put({"Soup.md": "# Stock\n", "Menu.md": "[[Soup#Stock]]"})
    with pkb.KnowledgeBase.open(vault, wait=False, watch=False) as kb:
        assert "not indexed yet" in kb.write("Soup", "[[Menu]]", overwrite=True).notice
        assert "not indexed yet" in kb.delete("Soup").notice
