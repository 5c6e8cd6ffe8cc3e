from datetime import date, timedelta

import pytest
from structured_samples import (
    TEXTS_THAT_LOOK_LIKE_STRUCTURE,
    component,
    escaped,
    event,
    headings,
    make_calendar,
    mutations,
    read_if_valid,
)

from pkb.errors import InvalidInput
from pkb.formats.documents import calendar
from pkb.formats.format import RawFile

START = "DTSTART;TZID=Europe/Berlin:20240305T090000"


def read(*lines):
    return calendar.read(RawFile("Diary.ics", make_calendar(*lines)))


def outlook_zone(winter, summer, rule="FREQ=YEARLY;INTERVAL=1;BYDAY=-1SU"):
    def part(name, before, after, month):
        offsets = f"TZOFFSETFROM:{before}", f"TZOFFSETTO:{after}"
        return component(name, "DTSTART:16010101T030000", *offsets, f"RRULE:{rule};BYMONTH={month}")

    parts = part("STANDARD", summer, winter, 10), part("DAYLIGHT", winter, summer, 3)
    return component("VTIMEZONE", "TZID:Customized Time Zone", *parts)


@pytest.mark.parametrize(
    ("lines", "when"),
    [
        ("DTSTART;VALUE=DATE:20240305", "Tuesday 2024-03-05, all day"),
        ("DTSTART;VALUE=DATE:20240305|DTEND;VALUE=DATE:20240306", "Tuesday 2024-03-05, all day"),
        ("DTSTART:20240305|DTEND:20240305", "Tuesday 2024-03-05, all day"),
        ("DTSTART:20240228|DTEND:20240301", "Wednesday 2024-02-28 to Thursday 2024-02-29, all day (2 days)"),
        ("DTSTART:20240305|DURATION:P1W", "Tuesday 2024-03-05 to Monday 2024-03-11, all day (7 days)"),
        ("DTSTART:20240305T090000|DTEND:20240305T093015", "Tuesday 2024-03-05 09:00 to 09:30:15"),
        ("DTSTART:20240305T233000Z|DURATION:PT1H", "Tuesday 2024-03-05 23:30 UTC to Wednesday 2024-03-06 00:30 UTC"),
        (f"{START}|DTEND:20240305T090000Z", "Tuesday 2024-03-05 09:00 to 10:00 Europe/Berlin (UTC+01:00)"),
        (
            f"{START}|DTEND;TZID=America/New_York:20240305T120000",
            "Tuesday 2024-03-05 09:00 Europe/Berlin (UTC+01:00) "
            "to Tuesday 2024-03-05 12:00 America/New_York (UTC-05:00)",
        ),
        (
            'DTSTART;TZID="W. Europe Standard Time":20240705T090000',
            "Friday 2024-07-05 09:00 W. Europe Standard Time (UTC+02:00)",
        ),
        ("DTSTART;TZID=Europe:20240305T090000", "Tuesday 2024-03-05 09:00 Europe"),
    ],
)
def test_start_and_end_are_given_with_their_zones_and_the_last_whole_day_is_the_one_before_the_end(lines, when):
    found = read(event("Roof", *lines.split("|")))
    assert found.text.endswith(f"- When: {when}") and found.problem is None


@pytest.mark.parametrize(("duration", "end"), [("P1D", "12:00"), ("PT24H", "13:00"), ("P1DT1H", "13:00")])
def test_a_day_keeps_the_time_and_hours_do_not_when_the_clocks_change(duration, end):
    found = read(event("Trip", "DTSTART;TZID=Europe/Berlin:20240330T120000", f"DURATION:{duration}"))
    assert found.text.endswith(f"to Sunday 2024-03-31 {end} Europe/Berlin (UTC+02:00)")


def test_an_event_in_utc_is_on_the_day_of_the_calendars_own_zone():
    found = read("X-WR-TIMEZONE:America/Los_Angeles", event("Dinner", "DTSTART:20240306T030000Z"))
    assert headings(found) == ["2024-03-05 Dinner"] and "19:00 America/Los_Angeles (UTC-08:00)" in found.text


def test_a_zone_that_a_file_defines_holds_for_that_file_alone():
    call = event("Call", "DTSTART;TZID=Customized Time Zone:20240705T090000")
    assert read(call, outlook_zone("+0100", "+0200")).text.endswith("09:00 Customized Time Zone (UTC+02:00)")
    assert read(outlook_zone("-0500", "-0400"), call).text.endswith("09:00 Customized Time Zone (UTC-04:00)")
    assert read(outlook_zone("-0500", "-0400", "FREQ=SECONDLY"), call).text.endswith("09:00 Customized Time Zone")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("FREQ=DAILY;COUNT=3", "every day, 3 times"),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH;WKST=SU", "every 2 weeks on Tuesday, Thursday"),
        ("FREQ=MONTHLY;BYDAY=-1FR", "every month on the last Friday"),
        ("FREQ=MONTHLY;BYMONTHDAY=5,-1", "every month on day 5, the last day"),
        ("FREQ=YEARLY;BYMONTH=3;BYDAY=1TU;", "every year on the first Tuesday in March"),
        (
            "FREQ=DAILY;UNTIL=20240309T225959Z",
            "every day, until Saturday 2024-03-09 23:59:59 Europe/Berlin (UTC+01:00)",
        ),
        ("FREQ=MONTHLY;BYDAY=MO,TU;BYSETPOS=-1", None),
        ("W1 TU #10", None),
    ],
)
def test_recurrence_is_in_words_only_where_they_say_all_of_the_rule(rule, words):
    repeats = f"{words} ({rule})" if words else f"by the rule {rule}"
    assert read(event("Choir", START, f"RRULE:{rule}")).text.endswith(f"- Repeats: {repeats}")


def test_a_series_names_the_occurrences_that_were_dropped_added_and_moved():
    exceptions = "EXDATE:20240312T090000,20240319T090000", "RDATE;VALUE=PERIOD:20240401T100000/PT2H"
    series = event("Choir", "UID:1", "DTSTART:20240305T090000", "RRULE:FREQ=WEEKLY", *exceptions)
    moved = event("Choir", "UID:1", "RECURRENCE-ID:20240326T090000", "DTSTART:20240327T180000")
    first, second = read(moved, series).text.split("## 2024-03-27 Choir")
    assert "- Except: Tuesday 2024-03-12 09:00; Tuesday 2024-03-19 09:00" in first
    assert "- Also: Monday 2024-04-01 10:00 to 12:00" in first
    assert "- Replaced by entries of their own: Tuesday 2024-03-26 09:00" in first
    assert "- Stands for the occurrence of: Tuesday 2024-03-26 09:00" in second


def test_an_old_phones_calendar_lists_dropped_days_with_semicolons_and_has_no_alarms():
    found = read(event("Gym", START, "EXDATE:20240312;20240319", "AALARM:20240305T080000"))
    assert found.problem is None
    assert found.text.endswith("- Except: Tuesday 2024-03-12; Tuesday 2024-03-19")


def test_a_cancellation_says_so_with_its_place_and_people_and_without_its_alarm():
    lines = [
        "DTSTART:20240305",
        r"LOCATION:Town hall\, room 2\nLeeds",
        "STATUS:CANCELLED",
        'ORGANIZER;CN="Office: Board; Chair":MAILTO:chair@example.org',
        "ATTENDEE;CN=Treasurer;ROLE=OPT-PARTICIPANT;PARTSTAT=DECLINED:mailto:money@exa\r\n mple.org",
        "ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:clerk@example.org",
        component("VALARM", "DESCRIPTION:Reminder", "ATTENDEE:mailto:alarm@example.org"),
        r"DESCRIPTION:Bring C:\\new\nand a pen",
    ]
    assert read("METHOD:CANCEL", event("Board", *lines)).text.splitlines()[2:] == [
        "- This is: a cancellation",
        "- When: Tuesday 2024-03-05, all day",
        "- Place: Town hall, room 2, Leeds",
        "- Status: cancelled",
        "- Organiser: Office: Board; Chair <chair@example.org>",
        "- Attendees: Treasurer <money@example.org> (optional, declined); clerk@example.org (no answer yet)",
        "",
        "Bring C:\\new",
        "and a pen",
    ]


def test_entries_of_all_kinds_have_unique_headings_in_the_order_of_their_days():
    todo = component("VTODO", "SUMMARY:Pay", "DTSTART:20240101", "DUE;VALUE=DATE:20240401", "STATUS:NEEDS-ACTION")
    journal = component("VJOURNAL", "SUMMARY:Snow", "DTSTART:20240102", "DESCRIPTION:One", "DESCRIPTION:Two")
    twins = [event("Call", START), event("Call (2)", START), event("Call", START)]
    found = read(component("VTODO", "SUMMARY:Some day"), todo, *twins, journal)
    calls = ["2024-03-05 Call", "2024-03-05 Call (2)", "2024-03-05 Call (3)"]
    assert headings(found) == ["2024-01-02 Snow", *calls, "2024-04-01 Pay", "Undated Some day"]
    assert "One\n\nTwo" in found.text and "- Due: Monday 2024-04-01\n- Status: needs action" in found.text


def test_a_long_calendar_has_years_and_months_above_its_events():
    days = [date(2023, 12, 1) + timedelta(days=number) for number in range(100)]
    found = read(*(event("Walk", f"DTSTART:{day:%Y%m%d}") for day in days))
    above = [heading.text for heading in found.headings if heading.level in (2, 3)]
    assert above == ["2023", "2023-12", "2024", "2024-01", "2024-02", "2024-03"] and len(headings(found)) == 107


@pytest.mark.parametrize("text", TEXTS_THAT_LOOK_LIKE_STRUCTURE)
def test_a_description_neither_makes_a_section_nor_swallows_one(text):
    found = read(event("A", START, f"DESCRIPTION:{escaped(text)}", f"LOCATION:{escaped(text)}"), event("B", START))
    assert headings(found) == ["2024-03-05 A", "2024-03-05 B"] and found.text.count("Agenda") == 2


def test_html_in_a_description_is_read_and_an_address_in_angle_brackets_is_kept():
    found = read(event("A", START, r"DESCRIPTION:<b>Bring</b> tea &amp\; cake<br>Ask <cook@example.org>"))
    assert "**Bring** tea & cake" in found.text and "<cook@example.org>" in found.text
    assert read(event("A", START, "X-ALT-DESC;FMTTYPE=text/html:<p>Only here</p>")).text.endswith("\n\nOnly here")


@pytest.mark.parametrize(
    "broken",
    [
        event("Broken", "DTSTART:20241345T090000"),
        event("Broken", START, "DTEND:soon"),
        event("Broken", START, "DURATION:long"),
        event("Broken", START, "EXDATE:never"),
        event("Broken", START, "UID:1", "not a property"),
        event("Broken", START, "BEGIN:VALARM"),
        "BEGIN:VEVENT\r\nSUMMARY:Broken",
    ],
)
def test_a_broken_event_costs_no_other_and_is_named(broken):
    found = read(event("Before", START), broken, event("After", START))
    assert {"2024-03-05 Before", "2024-03-05 After"} < set(headings(found))
    assert "Broken" in found.problem and "Before" not in found.problem and "After" not in found.problem


def test_what_is_cut_off_or_not_read_is_reported():
    whole = make_calendar(event("One", START), event("Two", START))
    found = calendar.read(RawFile("Cut.ics", whole[: whole.rindex(b"BEGIN:VEVENT")]))
    assert headings(found) == ["2024-03-05 One"] and "cut off" in found.problem
    found = read(event("One", START, "ATTACH;ENCODING=BASE64;VALUE=BINARY;X-FILENAME=Plan.pdf:JVBERi0x"))
    assert "Attached: Plan.pdf (left out)" in found.text and "JVBER" not in found.text and "not read" in found.problem
    assert "VFREEBUSY" in read(component("VFREEBUSY", "FREEBUSY:20240305T090000Z/PT1H")).problem
    with pytest.raises(InvalidInput):
        calendar.read(RawFile("Login.ics", b"Please sign in."))


def test_joined_calendars_keep_their_own_names_and_zones():
    call = event("Call", "DTSTART:20240305T230000Z")
    work, home = make_calendar("X-WR-CALNAME:Work", "X-WR-TIMEZONE:Asia/Tokyo", call), make_calendar(call)
    found = calendar.read(RawFile("All.ics", work + b"\n\xef\xbb\xbf" + home))
    assert headings(found) == ["2024-03-05 Call", "2024-03-06 Call"] and found.problem is None
    assert "2024-03-06 Call\n\n- Calendar: Work" in found.text


def test_the_real_calendars_give_the_events_and_starts_that_icalendar_finds(data):
    from icalendar import Calendar

    for path in (data / "formats/ics").iterdir():
        found = calendar.read(RawFile(path.name, path.read_bytes()))
        events = Calendar.from_ical(path.read_bytes()).walk("VEVENT")
        assert found.problem is None and found.text.count("- When: ") == len(events)
        for each in events:
            assert f"## {each.start.date()} {each.get('SUMMARY', '(no title)')}" in found.text


def test_a_damaged_calendar_is_read_or_refused():
    lines = [
        "DTSTART;TZID=Customized Time Zone:20240705T090000",
        "DURATION:P1DT2H",
        "RRULE:FREQ=MONTHLY;BYDAY=1MO;BYMONTHDAY=1;BYMONTH=2;COUNT=2;UNTIL=20250101T000000Z",
        "RDATE:20240401T100000Z/PT2H",
        'ATTENDEE;CN="A":mailto:a@example.org',
    ]
    plain = event("B", "DTSTART:20240305T090000Z", "DTEND:20240306", "RECURRENCE-ID:20240305", "DESCRIPTION:<b>x</b>")
    samples = list(mutations(make_calendar(outlook_zone("+0100", "+0200"), event("A", *lines)), 60))
    samples += mutations(make_calendar("X-WR-TIMEZONE:Asia/Tokyo", event("A", START, *lines[1:]), plain), 1500)
    samples += [make_calendar(event("A", START, "DESCRIPTION:" + run * 30_000)) for run in ("<", "</b", "\\", "\nx y")]
    samples += [make_calendar(run * 30_000) for run in ("BEGIN:A\n", "END:A\n", 'A;"', "A;B=", "\r", " \n")]
    assert sum(bool(read_if_valid(calendar.read, data)) for data in samples) > 1000
