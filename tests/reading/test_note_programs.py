"""Notes of Obsidian, Dataview, Excalidraw and Logseq, as a user meets them."""

import json
import shutil

import pytest
from clients import call, connect, fill, found, refusal

import pkb

pytestmark = pytest.mark.anyio

TEXT_ELEMENTS = "# Excalidraw Data\n\n## Text Elements\nboiler room ^a1b2c3d4\n\n"
BANNER = "==⚠  Switch to EXCALIDRAW VIEW in the MORE OPTIONS menu of this document. ⚠==\n\n"
COMPRESSED = "## Drawing\n```compressed-json\nN4KAkARALg\n\nrectangle\n```\n%%"
GRAPH = {
    "pages/House___Roof.md": "alias:: Dach\ntags:: house\n\n- slates",
    "pages/Why%3F.md": "- because",
    "pages/shed.md": "title:: Garden/Shed\n\n- tools",
    "pages/Lonely.md": "- [[Roof]]",
    "journals/2024_03_05.md": "- rain",
    "pages/Plan.md": "- [[house/roof]] [[Dach]] [[Why?]] [[Garden/Shed]] [[Mar 5th, 2024]] #[[big job]]",
}


@pytest.fixture
def opened(vault, enter):
    return lambda files: enter(pkb.KnowledgeBase.open(fill(vault, files), watch=False))


async def test_a_block_or_a_heading_is_fetched_by_its_link(vault, era):
    async with connect(fill(vault, {"Guide.md": "one ^a\n\n## Step 1: Install\n- b ^b\n\t- c\n- d\n"}), era) as client:
        assert (await call(client, "fetch", id="Guide", section="^a"))["text"] == "one ^a\n"
        assert (await call(client, "fetch", id="![[Guide#^b|see]]"))["text"] == "- b ^b\n\t- c\n"
        assert (await call(client, "fetch", id="[[Guide#Step 1 Install]]"))["text"].startswith("## Step 1")
        assert "^a, ^b" in await refusal(client, "fetch", id="[[Guide#^c]]")


async def test_a_comment_is_searched_and_fetched_but_not_shown(vault, era):
    text = f"%% {'secret ' * 200}%%\nThe roof %%secret%% leaks.\n%%\n- [ ] secret\n%%\n\n- [ ] Mend it."
    async with connect(fill(vault, {"a.md": text}), era) as client:
        for query, line in {"roof": 2, "secret": 2, "kind:note": 2, "task:todo": 7}.items():
            assert await found(client, query) == ["a.md"]
            [hit] = (await call(client, "search", query=query))["results"]
            assert "secret" not in hit["snippet"] and "Mend it" in hit["snippet"] and hit["line"] == line
        assert (await call(client, "fetch", id="a.md"))["text"] == text


def test_a_summary_has_no_comment(opened):
    kb = opened({"a.md": "The roof leaks.\n\n%% The secret is 5% off.\n\nThe secret is the price of the roof. %%"})
    assert kb.summarize("a.md").summary == "The roof leaks."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.excalidraw.md", f"{BANNER}{TEXT_ELEMENTS}%%\n{COMPRESSED}"),
        ("a.md", f"---\nexcalidraw-plugin: parsed\n---\n{BANNER}%%\n{TEXT_ELEMENTS}{COMPRESSED}"),
        ("a.excalidraw.md", f"{TEXT_ELEMENTS}# Drawing\n```json\n{json.dumps({'type': 'rectangle'})}\n```"),
    ],
)
def test_only_the_text_of_a_drawing_is_searched_and_shown(opened, name, text):
    kb = opened({name: text, "b.md": "```json\n[ellipse]\n```"})
    assert [hit.snippet for hit in kb.search("boiler").results] == ["boiler room"]
    assert kb.search("rectangle N4KAkARALg switch").results == []
    assert [hit.id for hit in kb.search("ellipse").results] == ["b.md"]
    assert kb.fetch(name).text == text


@pytest.mark.parametrize("action", ["append", "replace_section"])
def test_an_edit_of_the_text_elements_leaves_the_drawing_last(opened, action):
    kb = opened({"a.excalidraw.md": f"{TEXT_ELEMENTS}%%\n{COMPRESSED}"})
    kb.edit("a.excalidraw.md", action, "attic", section="Text Elements")
    assert kb.fetch("a.excalidraw.md").text.endswith(f"attic\n\n%%\n{COMPRESSED}")


async def test_inline_fields_are_filtered_and_fetched_and_edits_keep_to_the_frontmatter(vault, era):
    body = "Intro.\n\nstatus:: open\n- [ ] mend [cost:: 120]\n"
    async with connect(fill(vault, {"a.md": body, "b.md": "`status:: open` [cost:: 9]"}), era) as client:
        assert await found(client, "[status:open]") == await found(client, "[cost:>100]") == ["a.md"]
        assert (await call(client, "search", query="[status]"))["results"][0]["line"] == 3
        assert "no property" in await refusal(client, "edit", id="a.md", action="delete_property", key="status")
        await call(client, "edit", id="a.md", action="set_property", key="status", text="new")
        fetched = await call(client, "fetch", id="a.md")
    assert fetched["text"] == f"---\nstatus: new\n---\n{body}"
    assert fetched["metadata"]["properties"] == {"status": ["new", "open"], "cost": 120}


async def test_a_daily_note_is_dated_by_the_vaults_format(vault, era):
    files = {".obsidian/daily-notes.json": '{"folder": "Days", "format": "DD-MM-YYYY"}', "Days/03-04-2024.md": "tea"}
    async with connect(fill(vault, files | {"03-04-2024.md": "tea"}), era) as client:
        assert await found(client, "before:2024-04-04") == ["Days/03-04-2024.md"]
        assert (await call(client, "fetch", id="daily:2024-04-03"))["metadata"]["date"] == "2024-04-03"


def test_links_reach_pages_as_in_logseq(opened):
    kb = opened(GRAPH)
    linked = ["pages/House___Roof.md", "pages/Why%3F.md", "pages/shed.md", "journals/2024_03_05.md"]
    assert [link.id for link in kb.links("Plan").outgoing] == linked
    for path in linked:
        assert [link.id for link in kb.links(path).backlinks] == ["pages/Plan.md"]
    survey = kb.links()
    assert [link.target for link in survey.broken] == ["Roof", "big job"]
    assert survey.orphans == ["pages/Lonely.md", "pages/Plan.md"]
    assert kb.fetch("[[House/Roof]]").id == kb.fetch("Dach").id == "pages/House___Roof.md"


def test_a_link_follows_a_changed_alias_and_an_undo_says_what_it_breaks(opened):
    kb = opened({"pages/a.md": "alias:: One", "pages/b.md": "[[Two]] [[Three]]"})
    kb.edit("pages/a.md", "replace", "Two", find="One")
    written = kb.write("pages/c", "alias:: Three")
    assert kb.links().broken == []
    assert "pages/b.md" in kb.undo(written.change).notice


def test_in_a_vault_no_link_leads_to_an_alias(opened):
    kb = opened(
        {"a.md": "alias:: One", "pages/b.md": "---\naliases: [Two]\n---\n# Three", "c.md": "[[One]] [[Two]] [[Three]]"}
    )
    assert kb.links("c").unresolved == ["One", "Two", "Three"]


@pytest.mark.parametrize(
    ("path", "to", "old", "new"),
    [
        ("pages/House___Roof.md", "pages/Home___Attic", "house/roof", "Home/Attic"),
        ("pages/House___Roof.md", "pages/Attic", "house/roof", "Attic"),
        ("pages/House___Roof.md", "pages/old/", "", ""),
        ("pages/Why%3F.md", "pages/How%3F", "Why?", "How?"),
        ("pages/shed.md", "pages/hut", "", ""),
        ("pages/Plan.md", "Plan", "", ""),
        ("pages/Lonely.md", "pages/Dach", "Dach", "House/Roof"),
        ("journals/2024_03_05.md", "journals/2024_03_22", "Mar 5th", "Mar 22nd"),
    ],
)
def test_a_move_keeps_links_as_logseq_spells_them(opened, path, to, old, new):
    kb = opened(GRAPH)
    kb.move(path, to)
    assert kb.fetch("Plan").text == GRAPH["pages/Plan.md"].replace(old, new)
    assert kb.links("Plan").unresolved == ["big job"]


@pytest.mark.parametrize("to", ["pages/hut", "Archive/hut"])
async def test_a_script_that_moves_a_page_leaves_the_links_to_its_title(vault, to):
    async with connect(fill(vault, GRAPH)) as client:
        await call(client, "execute_code", code=f"await move('pages/shed.md', {to!r})\nawait write('New', '')")
    assert (vault / f"{to}.md").exists()
    assert (vault / "pages/Plan.md").read_text() == GRAPH["pages/Plan.md"]


def test_a_page_that_moves_into_a_namespace_is_linked_by_its_new_name(opened):
    kb = opened({"pages/Roof.md": "", "pages/Plan.md": "[[Roof]] [a](Roof.md)"})
    kb.move("pages/Roof.md", "pages/House___Roof")
    assert kb.fetch("Plan").text == "[[House/Roof]] [a](House___Roof.md)"


def test_a_logseq_graph_is_read_as_logseq_shows_it(data, vault, opened):
    shutil.copytree(data / "fault-inputs" / "logseq", vault, dirs_exist_ok=True)
    kb = opened({})
    assert [link.id for link in kb.links("Dach").backlinks] == ["pages/Plan.md"]
    for query, title in {"tag:house": "House/Roof", 'tag:"big job"': "Plan", "slates": "House/Roof"}.items():
        assert [hit.title for hit in kb.search(query).results] == [title]


def test_links_lead_where_obsidian_recorded(data, vault, opened):
    """The manual gives the reason for the difference."""
    shutil.copytree(data / "obsidian" / "tasks-demo", vault, dirs_exist_ok=True)
    record = data / "obsidian" / "tasks-demo-recorded" / "metadataCache" / "resolvedLinks.json"
    kb, differences = opened({}), {}
    notes = {path: links for path, links in json.loads(record.read_bytes()).items() if path.endswith(".md")}
    assert len(notes) == 201
    for path, theirs in notes.items():
        if other := ({link.id for link in kb.links(path).outgoing} ^ set(theirs)) - {path}:
            differences[path] = other
    assert differences == {
        "How To/Find tasks in notes with particular tag.md": {"Test Data/yaml_all_property_types_populated.md"}
    }
