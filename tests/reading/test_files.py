"""Ordinary files, however they were saved and whatever they are called."""

import codecs
import os
import unicodedata
from urllib.parse import quote

import pytest
from clients import call, connect, fill, found, refusal
from systems import IS_WINDOWS, needs_linux, needs_symlinks

pytestmark = pytest.mark.anyio

CLEAN = "---\ntitle: Año nuevo\ntags: [fiesta]\n---\n# Plan\n\nThe señor brings crème.\n"


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("latin-1"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("# Plan", "# Plan\n" + "word " * 20_000).encode(),
    ],
    ids=["bom", "crlf", "cr", "latin-1", "utf-16", "utf-16 unmarked", "late accent"],
)
async def test_a_file_reads_like_the_clean_one(vault, data):
    async with connect(fill(vault, {"a.md": data})) as client:
        assert await found(client, "señor tag:fiesta") == ["a.md"]
        [hit] = (await call(client, "search", query="creme"))["results"]
        assert (await call(client, "fetch", id="a.md"))["metadata"]["properties"]["title"] == "Año nuevo"
        assert (await call(client, "status"))["problems"] == []
    assert (hit["title"], hit["section"]) == ("Año nuevo", "Plan")
    assert "The señor brings crème." in hit["snippet"]


async def test_properties_read_as_obsidian_shows_them(vault):
    fill(
        vault,
        {"a.md": "---\nzip: 01234\nat: 12:30\nok: no\ncreated: {{date}}\n---\n", "b.md": "---\nx: [1,\n---\nwalrus"},
    )
    async with connect(vault) as client:
        properties = (await call(client, "fetch", id="a"))["metadata"]["properties"]
        assert await found(client, "[zip:01234] [ok:no] [at:12:30]") == ["a.md"]
        assert await found(client, "walrus") == ["b.md"]
        [problem] = (await call(client, "status"))["problems"]
    assert properties == {"zip": "01234", "at": "12:30", "ok": "no", "created": "{{date}}"}
    assert problem["id"] == "b.md"
    assert "frontmatter" in problem["reason"]


async def test_every_name_is_indexed_fetched_and_read_as_a_resource(vault, era):
    names = [
        "🌵.md",
        "Чай.md",
        "50% #2.md",
        "50%25.md",
        "NOTE.MD",
        "a b.md",
        "a-b.md",
        *([] if IS_WINDOWS else ["x/why?.md", "c:d.md"]),
        "a..b.txt",
    ]
    async with connect(fill(vault, {name: f"text of {name}" for name in names}), era) as client:
        assert sorted(await found(client, "text", limit=50)) == sorted(names)
        for name in names:
            fetched = await call(client, "fetch", id=name)
            resource = await client.read_resource(f"pkb://notes/{quote(name)}")
            assert (fetched["id"], fetched["text"], resource.contents[0].text) == (name, *[f"text of {name}"] * 2)


async def test_a_read_takes_any_name_of_one_item(vault):
    decomposed = unicodedata.normalize("NFD", "Food/café.md")
    fill(
        vault,
        {
            decomposed: "---\naliases: [Coffee]\n---\n# The corner\n\n## Hours\nLate.\n",
            "a/Twin.md": "",
            "b/c/Twin.md": "",
        },
    )
    async with connect(vault) as client:
        for name in (
            "Food/café.md",
            "food/CAFÉ",
            "café",
            "The corner",
            "coffee",
            "[[café|there]]",
            "pkb://notes/caf%C3%A9",
        ):
            assert (await call(client, "fetch", id=name))["id"] == decomposed
        assert (await call(client, "fetch", id="[[café#Hours]]"))["text"] == "## Hours\nLate.\n"
        assert "'a/Twin.md', 'b/c/Twin.md'" in await refusal(client, "fetch", id="Twin")
        assert (await call(client, "fetch", id="c/Twin"))["id"] == "b/c/Twin.md"
        assert "a/Twin.md" in await refusal(client, "fetch", id="Twim")
        assert "browse" in await refusal(client, "fetch", id="Food")
        assert "Hours" in await refusal(client, "fetch", id="café", section="Prices")


async def test_a_long_note_comes_in_parts_that_add_up(vault):
    text = "".join(f"## Part {n}\r\n\r\n{'Some wörds. ' * 400}\r\n" for n in range(20))
    async with connect(fill(vault, {"Long.md": text})) as client:
        parts = [await call(client, "fetch", id="Long")]
        while cursor := parts[-1].get("next_cursor"):
            parts.append(await call(client, "fetch", id="Long", cursor=cursor))
        (vault / "Long.md").write_text("x" + text)
        assert "changed" in await refusal(client, "fetch", id="Long", cursor=parts[0]["next_cursor"])
    assert "".join(part["text"] for part in parts) == text
    assert max(len(part["text"]) for part in parts) <= 24_000
    assert parts[0]["outline"][19] == {"section": "Part 19", "level": 2, "line": 58}


async def test_a_word_at_the_end_of_a_huge_note_is_found(vault, home):
    (home / "config.toml").write_text("limits.text_mb = 6")
    fill(vault, {"Huge.md": "filler words " * 400_000 + "zanzibar", "Over.md": "x " * 3_200_000})
    async with connect(vault) as client:
        assert await found(client, "zanzibar") == ["Huge.md"]
        assert (await call(client, "search", query="zanzibar"))["results"][0]["snippet"].endswith("zanzibar")
        assert "limits.text_mb" in (await call(client, "status", id="Over.md"))["problems"][0]["reason"]
        assert "limits.text_mb" in await refusal(client, "fetch", id="Over.md")
    (home / "config.toml").write_text("limits.text_mb = 7")
    async with connect(vault) as client:
        assert await found(client, "x") == ["Over.md"]


@needs_symlinks
async def test_what_is_outside_the_base_is_neither_found_nor_read(vault, home, tmp_path, era):
    (home / "config.toml").write_text(f"[sources.notes]\nurl = {str(vault)!r}\nexclude = ['Private/', '*.secret.md']")
    hidden = [".obsidian/a.md", "node_modules/p/a.md", "Private/a.md", "x/b.secret.md"]
    fill(vault, dict.fromkeys([*hidden, "Open.md"], "classified"))
    fill(tmp_path, {"outside/a.md": "classified"})
    (vault / "out").symlink_to(tmp_path / "outside")
    (vault / "loop").symlink_to(vault)
    (vault / "door.md").symlink_to(vault / "Private/a.md")
    async with connect(vault, era) as client:
        assert await found(client, "classified") == ["Open.md"]
        for id in [*hidden, "private/A.md", "../outside/a.md", str(tmp_path / "outside/a.md"), "out/a.md", "door.md"]:
            assert "classified" not in await refusal(client, "fetch", id=id)
            assert not (await call(client, "status", id=id))["indexed"]
        assert "exclude" in await refusal(client, "browse", folder="Private")
        problems = {problem["id"]: problem["reason"] for problem in (await call(client, "status"))["problems"]}
    assert "out of the source" in problems["out"]
    assert "loop" in problems["loop"]


@needs_linux("names that are not Unicode")
async def test_a_pipe_and_an_illegible_name_stop_nothing(vault):
    os.mkfifo(vault / "pipe.md")
    with open(os.fsencode(vault) + b"/bad\xff.md", "w") as file:
        file.write("text")
    async with connect(fill(vault, {"good.md": "text", "empty.md": "", "binary.md": bytes(range(256)) * 9})) as client:
        assert await found(client, "text") == ["good.md"]
        assert {problem["id"] for problem in (await call(client, "status"))["problems"]} == {"pipe.md", "bad?.md"}
        await refusal(client, "fetch", id="pipe.md")


async def test_browse_lists_a_folder_with_the_tags_and_properties_below_it(vault, tmp_path, era):
    fill(
        vault, {"a.md": "#one", "P/b.md": "---\nk: 1\ntags: One\n---\n#two", "P/Q/c.md": "#one", "P/x.png": b"\x89PNG"}
    )
    other = fill(tmp_path / "work", {f"n{n:03}.md": "job" for n in range(130)})
    async with connect([vault, other], era) as client:
        assert len(await found(client, "job source:work")) == 10
        top, inner = await call(client, "browse"), await call(client, "browse", folder="p/")
        first = await call(client, "browse", folder="work:")
        second = await call(client, "browse", folder="work:", cursor=first["next_cursor"])
        assert (await call(client, "fetch", id="work:n007"))["text"] == "job"
        assert "no folder" in await refusal(client, "browse", folder="Nowhere")
    assert top["folders"] == [{"path": "P", "count": 2, "other_files": 1}, {"path": "work:", "count": 130}]
    assert top["tags"] == [{"name": "one", "count": 3}, {"name": "two", "count": 1}]
    assert ([item["id"] for item in inner["items"]], inner["folders"]) == (["P/b.md"], [{"path": "P/Q", "count": 1}])
    assert {"name": "k", "count": 1} in inner["properties"]
    assert [item["id"] for item in first["items"] + second["items"]] == [f"work:n{n:03}.md" for n in range(130)]


async def test_a_real_vault_is_indexed_whole_and_left_as_it_was(data):
    vault = data / "kepano-obsidian"

    def state():
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in vault.rglob("*")}

    before = state()
    async with connect(vault) as client:
        assert len(await found(client, "kind:note", limit=500)) == 103
        assert (await call(client, "status"))["problems"] == []
    assert state() == before
