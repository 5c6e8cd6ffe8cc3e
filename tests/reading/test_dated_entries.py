"""A date filter does not look into a file, and an answer says so where that matters."""

import json
import re

import pytest
from clients import call, connect, fill, found
from structured_samples import event, make_calendar

pytestmark = pytest.mark.anyio

OCTOBER = "after:2024-10-01 before:2024-11-01"
FILES = {"2024-10-07.md": "The roof leaks.", "bank.csv": "day,payee\n2024-10-09,Plumber\n"}
CALENDAR = make_calendar(
    event("Daily Sync", "DTSTART:20230102T090000", "RRULE:FREQ=DAILY"),
    event("Fair", "DTSTART:20240930T090000"),
    event("Dentist", "DTSTART:20241004T090000"),
    event("Concert", "DTSTART:20241101T090000"),
    event("Eclipse", "DTSTART:20310521T090000"),
)


async def titles_by_following(client, notice):
    lines = await call(client, "grep", **json.loads(re.search(r"\{.*\}", notice)[0]))
    texts = "\n".join(line["text"] for line in lines["matches"])
    assert "Daily Sync, from Monday 2023-01-02 09:00\n- Repeats: every day" in texts
    return re.findall("Fair|Dentist|Concert|Eclipse", texts)


async def test_a_date_filter_names_the_call_that_gives_the_events_of_those_days(vault, era):
    async with connect(fill(vault, {**FILES, "ics/home.ics": CALENDAR}), era) as client:
        await found(client, "dentist")
        for query, titles in {
            f"calendar events {OCTOBER}": ["Dentist"],
            f"dentist OR roof {OCTOBER}": ["Dentist"],
            OCTOBER: ["Dentist"],
            "after:2024-10-01": ["Dentist", "Concert", "Eclipse"],
            "before:2024-10-01": ["Fair"],
            "after:0001-01-01 before:9999-12-31": ["Fair", "Dentist", "Concert", "Eclipse"],
        }.items():
            hits = await call(client, "search", query=query)
            assert await titles_by_following(client, hits["notice"]) == titles, query
        listed = await call(client, "find_documents", folder="ics", after="2024-10-01", before="2024-11-01")
        assert await titles_by_following(client, listed["notice"]) == ["Dentist"]
        for query in ("dentist", f"roof {OCTOBER}", f"kind:note {OCTOBER}", f"from:iris {OCTOBER}"):
            assert "notice" not in await call(client, "search", query=query), query


async def test_an_empty_answer_says_that_the_dates_in_a_text_were_not_looked_at(vault):
    async with connect(fill(vault, FILES)) as client:
        await found(client, "plumber")
        hits = await call(client, "search", query=f"plumber {OCTOBER}")
        listed = await call(client, "find_documents", after="2024-10-01", before="2024-11-01")
        assert "not by the dates in its text" in hits["notice"] and listed["notice"] == hits["notice"]
        assert "notice" not in await call(client, "search", query=f"unicorn {OCTOBER}")
        assert "notice" not in await call(client, "find_documents", after="2024-10-01")


async def test_a_question_about_meetings_leads_to_the_events_though_a_note_has_its_words(vault, era):
    event = "BEGIN:VEVENT\nSUMMARY:Daily Sync\nDTSTART:20200106T090000Z\nRRULE:FREQ=DAILY\nEND:VEVENT"
    note = "Meetings about the roof are on my calendar this week."
    fill(vault, {"Work.ics": f"BEGIN:VCALENDAR\n{event}\nEND:VCALENDAR\n", "Roof.md": note})
    async with connect(vault, era) as client:

        async def notice(query):
            return (await call(client, "search", query=query)).get("notice")

        assert "`after:`" in await notice("what is on my calendar this week")
        [arguments] = re.findall(r"\{.*\}", await notice("meetings after:2020-01-01"))
        assert "Daily Sync" in str(await call(client, "grep", **json.loads(arguments)))
        for query in ("roof after:2020-01-01", "roof this week", "roof meetings", "meetings this week kind:note"):
            assert await notice(query) is None


async def test_a_question_about_the_events_of_a_written_date_leads_to_them(vault):
    async with connect(fill(vault, {**FILES, "home.ics": CALENDAR})) as client:
        await found(client, "dentist")

        async def notice(query):
            return (await call(client, "search", query=query)).get("notice", "")

        for query in ("calendar 4 October 2024", "appointments on Oct 4th, 2024", "meetings 2024-10-04"):
            assert await titles_by_following(client, await notice(query)) == ["Dentist"], query
        for query in ("calendar 4 Oct", "events October 2024", "meetings on Friday", "calendar 4/10/2024"):
            assert "`after:`" in await notice(query), query
        for query in ("roof 4 October 2024", "Monday meeting", "the meeting may move", "agenda 2024-10-04 kind:note"):
            assert "calendars" not in await notice(query), query
