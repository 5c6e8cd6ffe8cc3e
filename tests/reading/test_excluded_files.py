"""Obsidian's excluded files: left out of searches with a word about it, and of nothing else."""

import json

import pytest
from clients import call, connect, fill, found

import pkb

pytestmark = pytest.mark.anyio

PATHS = ["Plan.md", "Archive/Old.md", "Archives.md", "Work/Old/Bid.md", "Work/Été draft.md", "Work/Now.md"]
NOTES = dict.fromkeys(PATHS, "roof #house")


def excluding(*filters):
    return {".obsidian/app.json": json.dumps({"userIgnoreFilters": filters})}


@pytest.mark.parametrize(
    ("filters", "excluded"),
    [
        (["Archive/"], {"Archive/Old.md"}),
        ([" archive"], {"Archive/Old.md", "Archives.md"}),
        (["work/old/", "Plan.md"], {"Work/Old/Bid.md", "Plan.md"}),
        (["Old/", "/", "", 7, "P.an"], set()),
        (["/old/"], {"Archive/Old.md", "Work/Old/Bid.md"}),
        ([r"/^Work\/[^\/]+\.md$/"], {"Work/Été draft.md", "Work/Now.md"}),
        (["/ÉTÉ/", "/^Archive$/"], {"Work/Été draft.md"}),
        (["/./"], set(PATHS)),
    ],
)
async def test_prefixes_and_regular_expressions_exclude_as_in_obsidian(vault, filters, excluded):
    async with connect(fill(vault, NOTES | excluding(*filters))) as client:
        for query in ("roof", "tag:house", ""):
            assert set(await found(client, query)) == set(PATHS) - excluded
            assert ("notice" in await call(client, "search", query=query)) == bool(excluded)


async def test_a_path_that_names_them_finds_them_and_a_folder_above_does_not(vault, era):
    async with connect(fill(vault, NOTES | excluding("Archive/", "Work/Old/", "/draft/")), era) as client:
        assert await found(client, "roof path:Archive") == ["Archive/Old.md"]
        assert await found(client, "path:Work/Old/Bid.md") == await found(client, "path:Old") == ["Work/Old/Bid.md"]
        assert await found(client, "path:draft") == ["Work/Été draft.md"]
        assert await found(client, "roof path:Work") == ["Work/Now.md"]
        assert set(await found(client, "roof -path:Archive")) == {"Plan.md", "Archives.md", "Work/Now.md"}


async def test_the_notice_comes_only_if_one_matches_and_says_how_to_find_it(vault):
    files = {"Old Work/Bid.md": "slates", "Plan.md": "roof", **excluding("Old Work/")}
    async with connect(fill(vault, files)) as client:
        assert await found(client, "slates") == []
        assert 'path:"Old Work"' in (await call(client, "search", query="slates"))["notice"]
        for query in ("roof", "slates kind:message", 'slates path:"Old Work"'):
            assert "notice" not in await call(client, "search", query=query)


async def test_they_crowd_out_no_other_hit(vault):
    copies = {f"Archive/{number}.md": "roof slates roof slates" for number in range(70)}
    files = {"Plan.md": "roof slates", "Bid.md": "slates for the roof of the shed", **excluding("Archive/")}
    async with connect(fill(vault, copies | files)) as client:
        assert await found(client, "roof slates", limit=2) == ["Plan.md", "Bid.md"]
        assert await found(client, "related:Plan") == ["Bid.md"]


async def test_a_change_of_the_filters_or_the_files_counts_at_once(vault):
    async with connect(fill(vault, {"a.md": "roof", "x/b.md": "roof"})) as client:
        assert len(await found(client, "roof")) == 2
        fill(vault, excluding("/b/"))
        assert await found(client, "roof") == ["a.md"]
        await call(client, "write", title="x/c", body="roof")
        await call(client, "write", title="b2", body="roof")
        assert set(await found(client, "roof")) == {"a.md", "x/c.md"}
        fill(vault, {".obsidian/app.json": '{"userIgnoreFilters": '})
        assert len(await found(client, "roof")) == 4


async def test_each_vault_has_its_own(vault, tmp_path):
    notes = {"A/a.md": "roof", "B/b.md": "roof"}
    async with connect(
        [fill(vault, notes | excluding("A/")), fill(tmp_path / "work", notes | excluding("B/"))]
    ) as client:
        assert set(await found(client, "roof")) == {"B/b.md", "work:A/a.md"}
        assert await found(client, "path:work:B") == ["work:B/b.md"]


async def test_no_pattern_hangs_and_one_that_cannot_be_used_is_named(vault):
    filters = excluding("/^(a+)+$/", "/(a|aa)*b/", "/(?!x)/", "/(/", "/((a{999}){999}){999}/", "/\ud800/", "\ud800/")
    async with connect(fill(vault, {f"{'a' * 100}.md": "roof", **filters})) as client:
        assert len(await found(client, "roof")) == 1
        notice = (await call(client, "search", query="roof"))["notice"]
    assert notice.count("was not applied") == 3 and "'/(?!x)/'" in notice


def test_they_are_still_fetched_browsed_linked_and_matched(vault):
    fill(vault, {"Archive/Old.md": "roof [[Plan]]", "Plan.md": "[[Old]]", **excluding("Archive/")})
    with pkb.KnowledgeBase.open(vault, watch=False) as kb:
        assert kb.search("roof").results == []
        assert kb.fetch("Old").text == "roof [[Plan]]"
        assert [item.id for item in (*kb.browse("Archive").items, *kb.matches("roof"))] == ["Archive/Old.md"] * 2
        assert kb.move("Plan.md", "Goal").updated == ["Archive/Old.md"]
