"""What cost a model a needless call, or left it with no next step."""

import sys

import pytest
from clients import call, connect, fill, found, refusal

from pkb import KnowledgeBase, NotFound
from pkb.index.search.query import parse_query

pytestmark = pytest.mark.anyio

MAIL = (
    "From: Ann <ann@example.com>\nMessage-ID: <1@example.com>\nSubject: Quote\nMIME-Version: 1.0\n"
    "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nThe roof.\n"
    "--b\nContent-Disposition: attachment; filename=quote.txt\n\nSlates\n--b--\n"
)


async def test_a_folder_counts_what_browsing_it_lists(vault, tmp_path):
    other = fill(tmp_path / "work", {"a.eml": MAIL})
    async with connect([fill(vault, {"Mail/a.eml": MAIL}), other]) as client:
        await found(client, "roof")
        assert [folder["count"] for folder in (await call(client, "browse"))["folders"]] == [1, 1]
        assert len((await call(client, "browse", folder="Mail"))["items"]) == 1


async def test_pictures_can_be_found_by_browsing(vault):
    pictures = {f"Pictures/{n:03}.png": b"\x89PNG" for n in range(101)}
    async with connect(fill(vault, {"a.md": "text", **pictures})) as client:
        await found(client, "text")
        top, first = await call(client, "browse"), await call(client, "browse", folder="Pictures")
        second = await call(client, "browse", folder="Pictures", cursor=first["next_cursor"])
    assert top["folders"] == [{"path": "Pictures", "count": 0, "other_files": 101}] and "other_files" not in top
    assert first["other_files"] + second["other_files"] == list(pictures) and "next_cursor" not in second


async def test_a_file_and_a_folder_that_are_mistaken_for_each_other_are_told_apart(vault):
    async with connect(fill(vault, {"House/Boiler.md": "text"})) as client:
        await found(client, "text")
        assert (await call(client, "browse", folder="House/ "))["folder"] == "House"
        assert "`fetch`" in await refusal(client, "browse", folder="House/Boiler.md")
        assert "is a folder" in await refusal(client, "history", id="House")
        assert "is a folder" in (await call(client, "status", id="House"))["problems"][0]["reason"]


async def test_history_takes_any_name_that_fetch_does(vault):
    async with connect(vault) as client:
        change = (await call(client, "write", title="House/Boiler", body="---\naliases: [Heat]\n---\nhot"))["change"]
        for name in ("Boiler", "Heat", "[[Boiler]]", "pkb://notes/House/Boiler.md"):
            assert [one["change"] for one in (await call(client, "history", id=name))["changes"]] == [change]
        assert "+hot" in (await call(client, "history", id="Heat", change=change))["diff"]


async def test_a_second_undo_names_the_change_that_brings_it_back(vault):
    async with connect(vault) as client:
        change = (await call(client, "write", title="a", body="text"))["change"]
        undone = (await call(client, "undo", change=change))["change"]
        assert f"undo change {undone}." in await refusal(client, "undo", change=change)


@pytest.mark.parametrize(
    ("query", "start", "line"),
    [
        ("task:todo", "- [ ] Book", 8),
        ("task:done", "- [x] Pay", 7),
        ("[rating:>6]", "Rating: 7", 3),
        ("[rating] opening", "An opening", 5),
        ("path:Film", "year: 1982", 2),
    ],
)
async def test_a_hit_shows_what_its_filter_asked_for(vault, query, start, line):
    notes = {
        "Trip.md": "---\nyear: 2026\nRating: 7\n---\nAn opening.\n\n- [x] Pay\n- [ ] Book\n",
        "Film.md": "---\nyear: 1982\n---\n",
    }
    async with connect(fill(vault, notes)) as client:
        await found(client, "")
        [hit] = (await call(client, "search", query=query))["results"]
    assert hit["snippet"].startswith(start) and hit["line"] == line


async def test_a_hit_in_mail_says_who_wrote_it(vault):
    async with connect(fill(vault, {"a.eml": MAIL})) as client:
        await found(client, "")
        hits = (await call(client, "search", query="roof slates"))["results"]
    assert [hit["sender"] for hit in hits] == ["Ann <ann@example.com>"] * 2


def test_the_largest_limit_and_the_ends_of_the_calendar_mean_all(vault, caplog):
    with KnowledgeBase.open(fill(vault, {"a.md": "text"}), watch=False) as kb:
        assert len(kb.search("text after:0001-01-01 before:9999-12-31", sys.maxsize).results) == 1
    assert "damaged" not in caplog.text


def test_a_repeated_prefix_or_filter_is_looked_up_once():
    query = parse_query("a* tag:b " * 400, 4000)
    assert (len(query.prefixes), len(query.conditions)) == (1, 1)


def test_an_id_with_backslashes_is_told_to_use_slashes_and_is_never_said_to_have_no_history(vault):
    with KnowledgeBase.open(fill(vault, {"Trips/Kyoto.md": "Temples."}), watch=False) as kb:
        kb.edit("Trips/Kyoto.md", "append", "Gardens.")
        for ask in (kb.fetch, kb.history, kb.purge):
            with pytest.raises(NotFound, match="Put `/` between folders"):
                ask(r".\Trips\Kyoto.md")


async def test_a_file_is_found_without_its_suffix_if_nothing_else_has_that_name(vault, tmp_path):
    work = fill(tmp_path / "work", {"Old/Rates.csv": "a,b", "Costs.csv": "c,d"})
    files = {"Plan.md": "note", "Plan.csv": "e,f", "Costs.tsv": "costs", "Rates.2024.csv": "rates"}
    ids = {"rates": "work:Old/Rates.csv", "Old/Rates": "work:Old/Rates.csv", "work:Costs": "work:Costs.csv"}
    async with connect([fill(vault, files), work]) as client:
        await found(client, "note")
        assert {name: (await call(client, "fetch", id=name))["id"] for name in ids} == ids
        assert (await call(client, "fetch", id="Plan"))["text"] == "note"
        assert "2 items are called" in await refusal(client, "fetch", id="Costs")
        for name in ("[[Rates]]", "Rates.md", "New/Rates"):
            assert "Nothing is called" in await refusal(client, "fetch", id=name)
