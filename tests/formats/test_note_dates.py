"""The dates of notes, and Moment's patterns in both directions."""

import json
import random
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from clients import call, connect, fill

from pkb.config import SourceSettings
from pkb.formats.note.dates import date_of
from pkb.formats.note.moment import as_literal, day_of_path, format_moment
from pkb.formats.note.note import Note
from pkb.sources.obsidian import daily_format
from pkb.sources.opening import open_source

MARCH_5 = date(2024, 3, 5)


def format_of(folder):
    return daily_format(open_source("vault", SourceSettings(url=str(folder))))


@pytest.mark.parametrize(
    "written",
    [
        *("March 5, 2024", "Mar. 5 2024", "5 March 2024", "5th of March, 2024", "05-Mar-2024", "2024 Mar 5"),
        *("Tuesday, March 5th 2024, 9:00:00 am", "Tue, 05 Mar 2024 09:00:00 GMT", "[[Mar 5th, 2024]]"),
        *("5. März 2024", "5 mars 2024", "5 de marzo de 2024", "5 марта 2024 г.", "2024年3月5日", "2024년 3월 5일"),
        *("05.03.2024", "5. 3. 2024", "5.3.2024 18:24", "2024/03/05", "20240305"),
    ],
)
def test_a_date_is_read_in_words_and_in_numbers(written):
    assert date_of(written) == MARCH_5


@pytest.mark.parametrize("written", ["25/03/2024", "3/25/2024", "25-03-2024 06:24 PM", "03.25.2024"])
def test_a_date_is_read_where_only_one_order_gives_one(written):
    assert date_of(written) == date(2024, 3, 25)


@pytest.mark.parametrize(
    "written",
    [
        *("03/04/2024", "03-04-2024", "25.03.24", "March 2024", "2024", "31.02.2024", "5 Jui 2024", "Marathon 5 2024"),
        *("v1.2.2024", "10.1.2.2024", "1.2.2024.7", "12345678901234567890", "soon"),
    ],
)
def test_what_is_ambiguous_or_no_date_is_not_guessed(written):
    assert date_of(written) is None


@pytest.mark.parametrize("written", ["1709630000000", "1709630000", "1709630000.25"])
def test_unix_time_is_a_moment(written):
    assert date_of(written) == datetime(2024, 3, 5, 9, 13, 20, tzinfo=UTC)


@pytest.mark.parametrize("key", ["date created", "Date Created", "created_at", "createdAt", "creation-date"])
def test_a_stamp_of_creation_counts_unless_the_name_has_a_date(key):
    text = f"---\ndate modified: 2025-01-01\n{key}: 2024-03-05\n---\n"
    assert Note("Plan.md", text).date == MARCH_5
    assert Note("Call 1 May 2020.md", text).date == date(2020, 5, 1)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("[Daily]/DD-MM-YYYY", "Daily/05-03-2024.md", MARCH_5),
        ("[Daily]/MM-DD-YYYY", "daily/Old/03-05-2024.md", MARCH_5),
        ("[Daily]/DD-MM-YYYY", "Other/05-03-2024.md", None),
        ("[Daily]/DD-MM-YYYY", "Daily/31-02-2024.md", None),
        ("[Daily]/DD-MM-YYYY", "Daily/05-03-24.md", None),
        ("YYYY-DD-MM", "2024-05-03.md", MARCH_5),
        ("YYYY/MM-MMMM/ddd Do", "2024/03-März/Tue 5th.md", MARCH_5),
        ("YYYY/MMMM/DD", "2024/March/05.md", MARCH_5),
        ("DDMMYY", "050324.md", MARCH_5),
        ("YYYY-DDDD", "2024-065.md", MARCH_5),
        ("YYYY-DDDD", "2024-400.md", None),
        ("L", "03/05/2024.md", MARCH_5),
        ("MM-DD", "03-05.md", None),
    ],
)
def test_a_daily_note_is_dated_by_the_vaults_pattern(pattern, path, expected):
    assert Note(path, "", pattern).date == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("L|LL|LLL", "03/05/2024|March 5, 2024|March 5, 2024 12:07 AM"),
        ("LT|LTS|l|llll", "12:07 AM|12:07:09 AM|3/5/2024|Tue, Mar 5, 2024 12:07 AM"),
        ("Z ZZ X x", "-03:30 -0330 1709609829 1709609829042"),
        ("k kk S SS SSS SSSS", "24 24 0 04 042 0420"),
        ("Y YYYYYY yyyy N DDDo do", "2024 +002024 2024 AD 65th 2nd"),
        (r"[LL at] \LL [[YYYY]] T", "LL at LL [YYYY] T"),
    ],
)
def test_tokens_are_written_as_moment_writes_them(pattern, expected):
    moment = datetime(2024, 3, 5, 0, 7, 9, 42_000, timezone(-timedelta(hours=3.5)))
    assert format_moment(moment, pattern) == expected


@pytest.mark.anyio
async def test_a_daily_template_takes_moments_shorthands(vault, era):
    fill(vault, {".obsidian/daily-notes.json": '{"template": "Day"}', "Day.md": "{{date:LL}}, {{date+1d:L}}\n"})
    async with connect(vault, era) as client:
        await call(client, "edit", id="daily:2024-03-05", action="append", text="tea")
    assert (vault / "2024-03-05.md").read_text() == "March 5, 2024, 03/06/2024\ntea\n"


@pytest.mark.parametrize("folder", ["Days", "/My/Days/", "[old] Days]"])
def test_the_daily_format_holds_the_folder(vault, folder):
    fill(vault, {".obsidian/daily-notes.json": json.dumps({"folder": folder, "format": "DD-MM-YYYY"})})
    assert day_of_path(f"{folder.strip('/')}/05-03-2024", format_of(vault)) == MARCH_5


@pytest.mark.parametrize(
    "settings", [b"", b"{}", b"{", b"[1]", b'{"format": 7}', b"\xff\xfe{", b"[" * 100_000], ids=len
)
def test_there_is_no_daily_format_without_a_readable_setting(vault, settings):
    assert format_of(fill(vault, {".obsidian/daily-notes.json": settings})) is None


def test_the_notes_of_other_programs_have_their_dates(data):
    folder = data / "fault-inputs" / "note-dates"
    notes = [Note(p.relative_to(folder).as_posix(), p.read_text(), format_of(folder)) for p in folder.rglob("*.md")]
    assert {note.stem: note.date.isoformat()[:10] for note in notes} == {
        **dict.fromkeys(["notesnook", "de", "25-03-2024"], "2024-03-25"),
        **dict.fromkeys(["linter", "dendron"], "2024-03-05"),
    }


def test_any_pattern_and_any_value_can_be_read():
    chance = random.Random(1)
    pieces = [*"YMDdLlSZxXo[]\\/-. :(*²٣", "YYYY", "MMM", "DDD", "2024", "03", "99", "March", "年"]
    moment = datetime(2024, 3, 5, tzinfo=UTC)
    for _ in range(500):
        pattern, value = ("".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(2))
        assert format_moment(moment, as_literal(value)) == value
        for found in (
            day_of_path(format_moment(moment, pattern), pattern),
            day_of_path(value, pattern),
            date_of(value),
        ):
            assert found is None or found.year >= 1000
    assert day_of_path("1" * 200 + "x", "DM" * 100) is None
