"""A calendar (iCalendar): a section for each event, to-do and journal entry, in the order of their days."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.calendar_times import BAD_VALUE, Clock, Moment, period, recurrence
from pkb.formats.documents.content_lines import Component, Property, begins_with, read_content_lines
from pkb.formats.documents.outline import LONGEST_HEADING, Field, Outline, listed
from pkb.formats.format import Details, Extracted, RawFile, misnamed
from pkb.formats.html import markdown_with_stand_ins
from pkb.formats.literals import literal_lines

_KINDS = {"VEVENT": "", "VTODO": "to-do", "VJOURNAL": "journal entry"}
_METHODS = {
    "REQUEST": "an invitation",
    "REPLY": "a reply to an invitation",
    "CANCEL": "a cancellation",
    "COUNTER": "a proposal to change it",
    "DECLINECOUNTER": "the refusal of a proposed change",
}
_LABELS = {
    "LOCATION": "Place",
    "GEO": "Coordinates",
    "URL": "Web",
    "PERCENT-COMPLETE": "Per cent done",
    "CONFERENCE": "Join",
    "X-GOOGLE-CONFERENCE": "Join",
    "X-MICROSOFT-SKYPETEAMSMEETINGURL": "Join",
}
_TIME_LABELS = {"DUE": "Due", "COMPLETED": "Completed", "EXDATE": "Except", "RDATE": "Also"}
_SHOWN_ELSEWHERE = {"DTSTART", "DTEND", "DURATION", "DESCRIPTION", "ATTENDEE"}
_BOOKKEEPING = {"UID", "DTSTAMP", "CREATED", "LAST-MODIFIED", "SEQUENCE", "TRANSP", "CLASS", "COLOR", "RELATED-TO"}
_ANSWERS = {"NEEDS-ACTION": "no answer yet"}
_ROLES = {"OPT-PARTICIPANT": "optional", "NON-PARTICIPANT": "for information", "CHAIR": "chair"}
_MOST_WITHOUT_MONTHS = 80
"""An outline lists that many sections. A longer calendar is opened by year, and then by month."""
_TAG_NAMES = r"(?:a|b|i|u|p|br|hr|ul|ol|li|em|strong|span|div|font|pre|h[1-6]|table|tbody|t[rdh]|wbr|html-blob|html)"
_HTML = re.compile(rf"<br ?/?>|</{_TAG_NAMES}>", re.I)
_NO_TAG = re.compile(rf"<(?!/?(?:{_TAG_NAMES}|body|img|blockquote|code|su[bp]|s)[\s/>])", re.I)


class _Section(NamedTuple):
    start: Moment | None
    title: str
    fields: list[Field]
    description: str
    is_damaged: bool
    has_files: bool

    @property
    def heading(self) -> str:
        return f"{self.start.day if self.start else 'Undated'} {self.title}"

    @property
    def order(self) -> tuple[date, str]:
        return (self.start.day, self.start.time) if self.start else (date.max, "")


def has_signature(path: str, head: bytes) -> bool:
    return begins_with("VCALENDAR", head)


def read(file: RawFile) -> Extracted:
    root, encoding = read_content_lines(file.data, file.encoding)
    calendars = [child for child in root.children if child.name == "VCALENDAR"]
    sections = [section for calendar in [root, *calendars] for section in _sections(calendar, len(calendars) > 1)]
    if not calendars and not sections:
        raise misnamed()
    outline = Outline()
    name = _name(calendars[0]) if len(calendars) == 1 else ""
    # The outline of a long text keeps two levels, and every year must be in it.
    if name or len(sections) > _MOST_WITHOUT_MONTHS:
        outline.add_heading(1, name or "Calendar")
    for description in dict.fromkeys(each.text("X-WR-CALDESC") or each.text("DESCRIPTION") for each in calendars):
        outline.add_text(description)
    _write(outline, sorted(sections, key=lambda section: section.order))
    problem = _problem(root, calendars, sections)
    return outline.extracted()._replace(problem=problem, details=Details(encoding=encoding))


def _name(calendar: Component) -> str:
    return calendar.text("X-WR-CALNAME") or calendar.text("NAME")


def _write(outline: Outline, sections: list[_Section]) -> None:
    has_months = len(sections) > _MOST_WITHOUT_MONTHS
    year = month = ""
    for section in sections:
        if has_months and section.start:
            day = section.start.day.isoformat()
            if year != day[:4]:
                year = day[:4]
                outline.add_heading(2, year)
            if month != day[:7]:
                month = day[:7]
                outline.add_heading(3, month)
        outline.add_heading(4 if has_months and section.start else 2, section.heading)
        outline.add_fields(section.fields)
        outline.add_markdown(section.description)


def _problem(root: Component, calendars: list[Component], sections: list[_Section]) -> str | None:
    problems = []
    if damaged := [section.heading for section in sections if section.is_damaged]:
        problems.append(f"These entries are damaged or cut off, and may lack parts: {listed(damaged)}.")
    if root.properties or any(each.is_damaged for each in [root, *calendars]):
        problems.append("The calendar is damaged or cut off, so entries may be missing. Export it again.")
    if with_files := [section.heading for section in sections if section.has_files]:
        problems.append(f"The files inside these entries were not read: {listed(with_files)}.")
    parts = {child.name for calendar in [root, *calendars] for child in calendar.children}
    if others := sorted(name for name in parts - {"VCALENDAR", "VTIMEZONE", *_KINDS} if not name.startswith("X-")):
        problems.append(f"Parts that are no event, to-do or journal entry were left out: {listed(others)}.")
    return " ".join(problems) or None


def _sections(calendar: Component, is_one_of_several: bool) -> Iterator[_Section]:
    clock = Clock(calendar)
    entries = [child for child in calendar.children if child.name in _KINDS]
    replaced: dict[str, list[Property]] = defaultdict(list)
    for entry in entries:
        replaced[entry.text("UID")] += entry.all("RECURRENCE-ID")
    replaced.pop("", None)
    shared = [
        ("This is", _METHODS.get(calendar.text("METHOD").upper(), "")),
        ("Calendar", _name(calendar) if is_one_of_several else ""),
    ]
    for entry in entries:
        exceptions = [] if entry.first("RECURRENCE-ID") else replaced.pop(entry.text("UID"), [])
        yield _Entry(entry, clock).section(shared, exceptions)


class _Entry:
    _start: Moment | None = None
    """Its other times are given in this one's zone."""

    def __init__(self, component: Component, clock: Clock) -> None:
        self._component = component
        self._clock = clock
        self._is_damaged = component.is_damaged
        self._is_series = component.first("RRULE") is not None
        self._start = self._moment("DTSTART")

    def section(self, shared: list[Field], replaced: list[Property]) -> _Section:
        entry = self._component
        fields = [*shared, ("Kind", _KINDS[entry.name]), *self._when()]
        for each in entry.properties:
            if each.name not in _SHOWN_ELSEWHERE and each.name not in _BOOKKEEPING:
                fields.append(self._field(each))
        fields.append(("Replaced by entries of their own", "; ".join(map(self._times, replaced))))
        fields.append(("Attendees", "; ".join(map(_person, entry.all("ATTENDEE")))))
        day = (self._moment("DUE") if entry.name == "VTODO" else None) or self._start
        title = entry.text("SUMMARY") or "(no title)"
        has_files = any(each.is_binary for each in entry.all("ATTACH"))
        return _Section(day, title, fields, _description(entry), self._is_damaged, has_files)

    def _moment(self, name: str) -> Moment | None:
        field = self._component.first(name)
        try:
            return self._parse(field.text, field.parameter("TZID")) if field else None
        except BAD_VALUE:
            self._is_damaged = True
            return None

    def _parse(self, text: str, zone: str) -> Moment:
        moment = self._clock.parse(text, zone).beside(self._start)
        # A rule counts its days in the zone in which the start is written.
        return moment if self._is_series else self._clock.as_shown(moment)

    def _when(self) -> list[Field]:
        entry, start = self._component, self._start
        end, duration = self._moment("DTEND"), entry.text("DURATION")
        if start and (end or not entry.first("DTEND")):
            try:
                end = end or (start.after(duration) if duration else None)
                return [("When", period(start, end) if end or entry.name == "VEVENT" else str(start))]
            except BAD_VALUE:
                self._is_damaged = True
        ends = [("Start", "DTSTART"), ("End", "DTEND")]
        return [
            *((label, self._times(each)) for label, name in ends for each in entry.all(name)),
            ("Duration", duration),
        ]

    def _field(self, field: Property) -> Field:
        name = field.name
        if name in _TIME_LABELS:
            return _TIME_LABELS[name], self._times(field)
        if name == "RECURRENCE-ID":
            later = " and all later ones" if field.parameter("RANGE").upper() == "THISANDFUTURE" else ""
            return "Stands for the occurrence of", self._times(field) + later
        if name in ("RRULE", "EXRULE"):
            return "Repeats" if name == "RRULE" else "Except", recurrence(field.text, self._start, self._clock)
        return _untimed_field(field)

    def _times(self, field: Property) -> str:
        """Those of a list. One that is not valid is given as it is written."""
        if field.parameter("VALUE").upper() == "TIME":
            return f"{field.text} {field.parameter('TZID')}"
        return "; ".join(self._time(text, field.parameter("TZID")) for text in field.parts(",") if text)

    def _time(self, text: str, zone: str) -> str:
        first, _, last = text.partition("/")
        try:
            start = self._parse(first, zone)
            if not last:
                return str(start)
            return period(start, start.after(last) if "P" in last else self._parse(last, zone))
        except BAD_VALUE:
            self._is_damaged = True
            return f"{text} (not a valid date)"


def _untimed_field(field: Property) -> Field:
    """With an empty value if it says nothing to a person."""
    name, text = field.name, field.text
    if name == "SUMMARY":
        return "Title", text if len(f"2000-01-01 {text}") > LONGEST_HEADING else ""
    if name == "ORGANIZER":
        return "Organiser", _person(field)
    if name == "STATUS":
        return "Status", text.lower().replace("-", " ")
    if name == "PRIORITY":
        return "Priority (1 is the highest)", "" if text == "0" else text
    label = _LABELS.get(name) or name.capitalize()
    if name.startswith("X-") and name not in _LABELS:
        return label, ""
    if name == "ATTACH" or field.is_binary:
        file_name = field.parameter("FILENAME") or field.parameter("X-FILENAME") or field.parameter("X-APPLE-FILENAME")
        return "Attached", f"{file_name} {'(left out)' if field.is_binary else text}"
    return label, text.replace("\n", ", ")


def _person(field: Property) -> str:
    address = field.parameter("EMAIL") or re.sub(r"(?i)^mailto:", "", field.text)
    name = field.parameter("CN")
    person = f"{name} <{address}>" if name and address and name != address else name or address
    answer = field.parameter("PARTSTAT").upper()
    notes = [_ROLES.get(field.parameter("ROLE").upper()), _ANSWERS.get(answer, answer.lower())]
    return f"{person} ({', '.join(filter(None, notes))})" if any(notes) else person


def _description(entry: Component) -> str:
    text = "\n\n".join(each.text for each in entry.all("DESCRIPTION"))
    if not text.strip():
        return markdown_with_stand_ins(html) if (html := entry.text("X-ALT-DESC")) else ""
    # Google mixes HTML into plain text, in which line ends and addresses in angle brackets still count.
    if _HTML.search(text):
        return markdown_with_stand_ins(_NO_TAG.sub("&lt;", text).replace("\n", "<br>"))
    return literal_lines(printable(text))
