"""Missing headings and blocks, and what a write says of the links that it broke."""

import pytest
from clients import call, connect, refusal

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


def test_a_footnote_that_a_change_leaves_undefined_is_named(opened):
    kb = opened({"Soup.md": "Bones[^a] and salt[^old].\n\n[^a]: Beef.\n"})
    assert "'[^a]', '[^2]'." in kb.write("Stock", "Bones[^a]: boil[^2][^B].\n\n[^b]: Long.\n").notice
    assert kb.write("Code", "`[^a]` \\[^b] %% [^c] %% [^d](Soup.md) ^[inline]\n").notice is None
    assert kb.edit("Soup", "append", "More[^a] salt[^old].").notice is None
    assert "note: '[^a]'." in kb.edit("Soup", "replace", "", find="[^a]: Beef.").notice


@pytest.mark.anyio
async def test_a_replaced_section_names_the_subsections_that_went_with_it(vault, disk, era):
    disk.put({"a.md": "## A\n\nold\n\n### B\n\nb\n\n### C\n\nc\n\n## D\n\n### B\n"})
    replace = {"id": "a", "action": "replace_section", "section": "A"}
    async with connect(vault, era) as client:
        assert "gone: 'B'. `undo`" in (await call(client, "edit", **replace, text="new\n\n### C"))["notice"]
        assert "notice" not in await call(client, "edit", **replace, text="newer\n\n### C")


@pytest.mark.anyio
async def test_a_move_onto_a_note_tells_of_a_way_to_merge_that_breaks_no_link(vault, disk, era):
    disk.put({"Ann.md": "one\n", "People/Anna.md": "two\n", "n.md": "[[Ann]] [[Anna]] [x](People/Anna.md)"})
    async with connect(vault, era) as client:
        assert "To merge" in await refusal(client, "move", id="Ann", to="People/Anna")
        await call(client, "edit", id="Ann", action="append", text="two")
        await call(client, "delete", id="People/Anna")
        await call(client, "move", id="Ann", to="People/Anna")
    assert disk.files() == {"People/Anna.md": b"one\ntwo\n", "n.md": b"[[Anna]] [[Anna]] [x](People/Anna.md)"}


@pytest.mark.anyio
async def test_an_append_to_a_section_of_a_missing_daily_note_says_that_the_note_is_missing(vault, disk, era):
    append = {"id": "daily:2026-03-02", "action": "append"}
    async with connect(vault, era) as client:
        refused = await refusal(client, "edit", **append, section="Log", text="x")
        assert "'2026-03-02.md' does not exist yet" in refused and "leave out `section`" in refused
        await call(client, "edit", **append, text="## Log\nx")
        assert "exist" not in await refusal(client, "edit", **append, section="Other", text="y")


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
