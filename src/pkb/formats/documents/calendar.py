"""Reads an iCalendar file as a section for each event, to-do and journal entry, in the order of their days."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.documents.calendar_times import BAD_VALUE, Moment, TimeParser, period, recurrence
from pkb.formats.documents.content_lines import Component, ContentLine, begins_with, read_content_lines
from pkb.formats.documents.outline import LONGEST_HEADING, Field, Outline, listed
from pkb.formats.format import Details, Extracted, RawFile, wrong_format_error
from pkb.formats.html import markdown_with_stand_ins
from pkb.formats.literals import literal_lines
from pkb.notices import join_notices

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
_VCALENDAR_ALARMS = {"AALARM", "DALARM", "MALARM", "PALARM"}
_NO_FIELD = _SHOWN_ELSEWHERE | _BOOKKEEPING | _VCALENDAR_ALARMS
_ANSWERS = {"NEEDS-ACTION": "no answer yet"}
_ROLES = {"OPT-PARTICIPANT": "optional", "NON-PARTICIPANT": "for information", "CHAIR": "chair"}
_MOST_WITHOUT_MONTHS = 80
"""An outline lists this many sections. A longer calendar gets sections for its years and months too."""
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
        raise wrong_format_error()
    outline = Outline()
    name = _name(calendars[0]) if len(calendars) == 1 else ""
    # The outline of a long text keeps two levels, and every year must be in it.
    if name or len(sections) > _MOST_WITHOUT_MONTHS:
        outline.add_heading(1, name or "Calendar")
    for description in dict.fromkeys(each.text("X-WR-CALDESC") or each.text("DESCRIPTION") for each in calendars):
        outline.add_text(description)
    _add_sections(outline, sorted(sections, key=lambda section: section.order))
    problem = _problem(root, calendars, sections)
    return outline.extracted()._replace(problem=problem, details=Details(encoding=encoding))


def _name(calendar: Component) -> str:
    return calendar.text("X-WR-CALNAME") or calendar.text("NAME")


def _add_sections(outline: Outline, sections: list[_Section]) -> None:
    has_months = len(sections) > _MOST_WITHOUT_MONTHS
    year = month = ""
    for section in sections:
        if has_months and section.start:
            day = section.start.day.isoformat()
            this_year, this_month = day[: len("2000")], day[: len("2000-01")]
            if year != this_year:
                year = this_year
                outline.add_heading(2, year)
            if month != this_month:
                month = this_month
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
    return join_notices(*problems)


def _sections(calendar: Component, is_one_of_several: bool) -> Iterator[_Section]:
    parser = TimeParser(calendar)
    entries = [child for child in calendar.children if child.name in _KINDS]
    replaced: dict[str, list[ContentLine]] = defaultdict(list)
    for entry in entries:
        replaced[entry.text("UID")] += entry.all("RECURRENCE-ID")
    replaced.pop("", None)
    shared = [
        ("This is", _METHODS.get(calendar.text("METHOD").upper(), "")),
        ("Calendar", _name(calendar) if is_one_of_several else ""),
    ]
    for entry in entries:
        exceptions = [] if entry.first("RECURRENCE-ID") else replaced.pop(entry.text("UID"), [])
        yield _EntryReader(entry, parser).section(shared, exceptions)


class _EntryReader:
    """Turns one event, to-do or journal entry into a section."""

    _start: Moment | None = None
    """The entry's other times are given in the zone of its start."""

    def __init__(self, component: Component, parser: TimeParser) -> None:
        self._component = component
        self._parser = parser
        self._is_damaged = component.is_damaged
        self._is_series = component.first("RRULE") is not None
        self._start = self._moment("DTSTART")

    def section(self, shared: list[Field], replaced: list[ContentLine]) -> _Section:
        """`shared` has the fields of the whole calendar, and `replaced` the occurrences that other entries replace."""
        entry = self._component
        title = entry.text("SUMMARY") or "(no title)"
        fields = [*shared, ("Kind", _KINDS[entry.name]), *self._when()]
        if self._is_series:  # `grep` gives single lines, and that of the rule does not say whose it is.
            fields.append(("Series", f"{title}, from {self._start}" if self._start else title))
        for each in entry.properties:
            if each.name not in _NO_FIELD:
                fields.append(self._labelled(each))
        fields.append(("Replaced by entries of their own", "; ".join(map(self._times, replaced))))
        fields.append(("Attendees", "; ".join(map(_person, entry.all("ATTENDEE")))))
        due = self._moment("DUE") if entry.name == "VTODO" else None
        has_files = any(each.is_binary for each in entry.all("ATTACH"))
        return _Section(due or self._start, title, fields, _description(entry), self._is_damaged, has_files)

    def _moment(self, name: str) -> Moment | None:
        line = self._component.first(name)
        try:
            return self._parse(line.text, line.parameter("TZID")) if line else None
        except BAD_VALUE:
            self._is_damaged = True
            return None

    def _parse(self, text: str, zone: str) -> Moment:
        moment = self._parser.parse(text, zone).in_zone_of(self._start)
        # A rule counts its days in the zone in which the start is written.
        return moment if self._is_series else self._parser.as_shown(moment)

    def _when(self) -> list[Field]:
        """One field for the whole period. If that cannot be made out, a field for each of its parts."""
        entry, start = self._component, self._start
        end, duration = self._moment("DTEND"), entry.text("DURATION")
        if start and (end or not entry.first("DTEND")):
            try:
                if not end and duration:
                    end = start.after(duration)
                return [("When", period(start, end) if end or entry.name == "VEVENT" else str(start))]
            except BAD_VALUE:
                self._is_damaged = True
        starts = [("Start", self._times(line)) for line in entry.all("DTSTART")]
        ends = [("End", self._times(line)) for line in entry.all("DTEND")]
        return [*starts, *ends, ("Duration", duration)]

    def _labelled(self, line: ContentLine) -> Field:
        name = line.name
        if name in _TIME_LABELS:
            return _TIME_LABELS[name], self._times(line)
        if name == "RECURRENCE-ID":
            later = " and all later ones" if line.parameter("RANGE").upper() == "THISANDFUTURE" else ""
            return "Stands for the occurrence of", self._times(line) + later
        if name in ("RRULE", "EXRULE"):
            return "Repeats" if name == "RRULE" else "Except", recurrence(line.text, self._start, self._parser)
        return _labelled_untimed(line)

    def _times(self, line: ContentLine) -> str:
        """The times that a line lists, in words. A time that is not valid is given as it is written."""
        if line.parameter("VALUE").upper() == "TIME":
            return f"{line.text} {line.parameter('TZID')}"
        texts = line.parts(";" if ";" in line.value else ",")  # vCalendar 1.0 has semicolons.
        return "; ".join(self._time(text, line.parameter("TZID")) for text in texts if text)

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


def _labelled_untimed(line: ContentLine) -> Field:
    """The field for a line that holds no time. Its value is empty if the line says nothing to a person."""
    name, text = line.name, line.text
    if name == "SUMMARY":
        is_cut_in_heading = len(f"2000-01-01 {text}") > LONGEST_HEADING
        return "Title", text if is_cut_in_heading else ""
    if name == "ORGANIZER":
        return "Organiser", _person(line)
    if name == "STATUS":
        return "Status", text.lower().replace("-", " ")
    if name == "PRIORITY":
        return "Priority (1 is the highest)", "" if text == "0" else text
    label = _LABELS.get(name) or name.capitalize()
    if name.startswith("X-") and name not in _LABELS:
        return label, ""
    if name == "ATTACH" or line.is_binary:
        file_name = line.parameter("FILENAME") or line.parameter("X-FILENAME") or line.parameter("X-APPLE-FILENAME")
        return "Attached", f"{file_name} {'(left out)' if line.is_binary else text}"
    return label, text.replace("\n", ", ")


def _person(line: ContentLine) -> str:
    address = line.parameter("EMAIL") or re.sub(r"(?i)^mailto:", "", line.text)
    name = line.parameter("CN")
    person = f"{name} <{address}>" if name and address and name != address else name or address
    answer = line.parameter("PARTSTAT").upper()
    notes = [_ROLES.get(line.parameter("ROLE").upper()), _ANSWERS.get(answer, answer.lower())]
    return f"{person} ({', '.join(filter(None, notes))})" if any(notes) else person


def _description(entry: Component) -> str:
    text = "\n\n".join(each.text for each in entry.all("DESCRIPTION"))
    if not text.strip():
        html = entry.text("X-ALT-DESC")
        return markdown_with_stand_ins(html) if html else ""
    # Google mixes HTML into plain text, in which line ends and addresses in angle brackets still count.
    if _HTML.search(text):
        return markdown_with_stand_ins(_NO_TAG.sub("&lt;", text).replace("\n", "<br>"))
    return literal_lines(printable(text))
