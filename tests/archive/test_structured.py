"""Canvases, calendars, address books and chat exports, as an MCP client meets them."""

import shutil
from datetime import date, timedelta

import pytest
from clients import call, connect, fill, found
from samples import make_message
from structured_samples import card, chatgpt, claude, event, make_calendar, make_canvas, make_export, make_vcard, said

pytestmark = pytest.mark.anyio


async def best_hit(client, query):
    await found(client, query)
    return (await call(client, "search", query=query))["results"][0]


async def section_of(client, hit):
    return (await call(client, "fetch", id=hit["id"], section=hit["section"]))["text"]


async def problems(client):
    return {problem["id"]: problem["reason"] for problem in (await call(client, "status")).get("problems", [])}


async def test_a_canvas_is_found_by_its_cards_and_tags_and_is_a_backlink_that_follows_a_move(vault):
    group = card("g", 0, 0, 900, 900, "group", label="Autumn")
    plan = make_canvas(
        group, card("a", text="# Scaffold\nAsk [[Roofer]] #house"), card("b", -500, type="file", file="Roof.md")
    )
    fill(vault, {"Plan.canvas": plan, "Roof.md": "Slate.", "Roofer.md": "Busy."})
    async with connect(vault) as client:
        hit = await best_hit(client, "scaffold")
        assert (hit["id"], hit["section"]) == ("Plan.canvas", "Autumn")
        assert await found(client, "tag:house") == ["Plan.canvas"]
        for note, context in {"Roof.md": "File: [[Roof.md]]", "Roofer.md": "> Ask [[Roofer]] #house"}.items():
            backlinks = (await call(client, "links", id=note))["backlinks"]
            assert [(link["id"], link["context"]) for link in backlinks] == [("Plan.canvas", context)]
        await call(client, "move", id="Roof.md", to="Slates.md")
    assert (vault / "Plan.canvas").read_bytes() == plan.replace(b"Roof.md", b"Slates.md")


async def test_a_hit_names_its_event_in_a_calendar_and_in_an_invitation_and_a_broken_one_is_reported(vault):
    dentist = event("Dentist", "DTSTART:20240305T090000Z", r"DESCRIPTION:```\n# Bring the radiograph")
    diary = make_calendar(dentist, event("Choir", "DTSTART:20240306"), event("Lost", "DTSTART:someday"))
    invitation = make_calendar("METHOD:REQUEST", event("Survey", "DTSTART:20240401", "LOCATION:Belfry"))
    fill(vault, {"Diary.ics": diary, "Survey.eml": make_message(attachments={"invite.ics": invitation})})
    async with connect(vault) as client:
        hit = await best_hit(client, "radiograph")
        assert (hit["id"], hit["section"]) == ("Diary.ics", "2024-03-05 Dentist")
        text = await section_of(client, hit)
        assert "09:00 UTC" in text and "Choir" not in text
        assert "Undated Lost" in (await call(client, "fetch", id="Diary.ics"))["notice"]
        assert "Undated Lost" in (await problems(client))["Diary.ics"]
        hit = await best_hit(client, "belfry")
        assert (hit["id"], hit["section"]) == ("mail:one@example.org/invite.ics", "2024-04-01 Survey")
        assert "an invitation" in await section_of(client, hit)


async def test_a_long_calendar_is_opened_by_year_and_month(vault):
    days = [date(2016, 1, 1) + timedelta(days=2 * number) for number in range(1826)]
    fill(vault, {"Diary.ics": make_calendar(*(event("Walk", f"DTSTART:{day:%Y%m%d}") for day in days))})
    async with connect(vault) as client:
        outline = (await call(client, "fetch", id="Diary.ics"))["outline"]
        assert {"2016", "2025"} <= {entry["section"] for entry in outline}
        month = (await call(client, "fetch", id="Diary.ics", section="2024-04"))["text"]
        assert month.count("Walk") == month.count("#### 2024-04-") == 15


async def test_a_person_is_found_by_a_number_as_it_is_written_and_a_genome_is_only_text(vault):
    numbers = {"Roofer": "+44 (0)113 496-0123", "Plumber": "0113.496.0456", "Glazier": "07700900789"}
    people = b"".join(make_vcard(f"FN:{name}", f"TEL:{number}") for name, number in numbers.items())
    fill(vault, {"People.vcf": people, "Genome.vcf": "##fileformat=VCFv4.2\nchr1\t12345\trs6054257\n"})
    async with connect(vault) as client:
        for name, number in numbers.items():
            hit = await best_hit(client, number)
            assert (hit["id"], hit["section"]) == ("People.vcf", name)
            assert (await section_of(client, hit)).strip() == f"## {name}\n\n- Phone: {number}"
        assert await found(client, "rs6054257") == ["Genome.vcf"] and not await problems(client)


async def test_each_conversation_is_an_item_that_keeps_its_id_in_a_newer_export(vault, era):
    roof = chatgpt("c-1", said("user", "Slate or tile?"), said("assistant", "Slate lasts a century."), title="Roofing")
    soup = claude("c-2", {"sender": "human", "text": "How many leeks?"})
    fill(vault, {"conversations.json": make_export(roof), "Claude/2024.json": make_export(soup, indent=2)})
    async with connect(vault, era) as client:
        hit = await best_hit(client, "century")
        assert (hit["title"], hit["section"]) == ("Roofing", "2. ChatGPT") and "c-1" in hit["id"]
        assert await section_of(client, hit) == "## 2. ChatGPT\n\nSlate lasts a century."
        assert len(await found(client, "leeks before:2024-04-01")) == 1 and not await problems(client)
    fill(vault, {"conversations.json": make_export(chatgpt("c-3", said("user", "Gutters?")), roof)})
    async with connect(vault, era) as client:
        assert len(await found(client, "gutters")) == 1 and await found(client, "century") == [hit["id"]]


async def test_an_export_of_several_blocks_that_is_cut_off_gives_its_whole_conversations_and_says_so(vault):
    padded = [chatgpt(f"c-{n}", said("user", f"topic{n}"), said("tool", "{x " * 400_000)) for n in range(9)]
    fill(vault, {"conversations.json": make_export(*padded)[:-1000]})
    async with connect(vault) as client:
        assert len(await found(client, "after:2024-03-01 before:2024-04-01")) == 8
        assert "cut off" in (await problems(client))["conversations.json"]


async def test_the_real_files_are_found_by_their_sections_and_have_no_problem(vault, data):
    for folder in ("formats/ics", "formats/vcf", "formats/chats", "obsidian/jsoncanvas"):
        shutil.copytree(data / folder, vault / folder.partition("/")[2])
    async with connect(vault) as client:
        assert (await best_hit(client, "Happyville"))["section"] == "2016-10-28 Daily Sync"
        assert (await best_hit(client, "+1-418-262-6501"))["section"] == "Simon Perreault"
        assert (await best_hit(client, "LaunchPanel"))["title"] == "Widget launch naming"
        assert (await best_hit(client, '"learn more" path:jsoncanvas/sample.canvas'))["section"] == "JSON Canvas"
        assert not await problems(client)
