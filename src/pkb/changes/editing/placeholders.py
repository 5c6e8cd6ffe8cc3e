"""Fills in the `{{title}}` and `{{date}}` of a template, as Obsidian's Templates and Daily notes plugins do."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import yaml

from pkb.changes.editing.property_values import quoted
from pkb.changes.notices import listed
from pkb.formats.note.frontmatter import Frontmatter, read_frontmatter, scalar_value
from pkb.formats.note.moment import format_moment
from pkb.notices import join_notices

NEARBY_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_PLACEHOLDER = re.compile(
    r"\{\{\s*(?P<name>title|date|time|yesterday|tomorrow)\s*+(?:(?P<count>[+-]\d{1,4})(?P<unit>[dw]))?"
    r"\s*+(?::(?P<format>[^{}]+?))?\s*\}\}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TemplateFiller:
    title: str
    day: date
    format_date: Callable[[datetime], str]
    """Formats a date whose placeholder states no format."""
    time_format: str = "HH:mm"

    def fill(self, template: str) -> str:
        """Returns the filled template. A frontmatter value is quoted or escaped where YAML would misread it."""
        pieces, position = [], 0
        for start, end, style in _scalars(read_frontmatter(template)):
            if template.endswith("[[", 0, start) and template.startswith("]]", end) and not style:
                start, end = start - 2, end + 2  # A link without quotes.
            if _PLACEHOLDER.search(template, start, end):
                pieces += [self._in_text(template[position:start]), self._in_scalar(template[start:end], style)]
                position = end
        return "".join(pieces) + self._in_text(template[position:])

    def _in_scalar(self, written: str, style: str) -> str:
        """Fills one YAML scalar. `style` is its quote or block sign, or "" if it has none."""
        if style == '"':
            return self._in_text(written, lambda value: quoted(value)[1:-1])
        if style == "'":
            return self._in_text(written, lambda value: value.replace("'", "''"))
        if style:
            return self._in_text(written)
        text = self._in_text(re.sub(r"\s*[\r\n]\s*", " ", written))
        has_title = any(map(_is_title, _PLACEHOLDER.finditer(written)))
        meant = text if has_title else scalar_value(text)
        # The scalar may stand inside brackets, where YAML gives more signs a meaning, so it is tried there.
        as_read = read_frontmatter(f"---\nin a list: [{text}]\n---").properties
        is_safe_bare = as_read == {"in a list": [meant]} and not text.startswith("[")
        return text if is_safe_bare else quoted(text)

    def _in_text(self, text: str, escape: Callable[[str], str] = lambda value: value) -> str:
        return _PLACEHOLDER.sub(lambda placeholder: escape(self._value(placeholder)), text)

    def _value(self, placeholder: re.Match[str]) -> str:
        if _is_title(placeholder):
            return self.title
        name = placeholder["name"].lower()
        days_in_unit = 7 if placeholder["unit"] in ("w", "W") else 1
        days = NEARBY_DAYS.get(name, 0) + int(placeholder["count"] or 0) * days_in_unit
        moment = now_on(self.day + timedelta(days))
        if placeholder["format"]:
            return format_moment(moment, placeholder["format"])
        return format_moment(moment, self.time_format) if name == "time" else self.format_date(moment)


def unfilled_notice(template: str) -> str | None:
    """Says what `TemplateFiller` leaves in this template as it is written."""
    of_templater = "The template holds Templater code (`<% %>`), which was copied and not run. Replace it with `edit`."
    unknown = unknown_placeholders(template)
    return join_notices(
        of_templater if "<%" in template else None,
        f"The template's {listed(unknown)} could not be filled in. Use `edit` for that." if unknown else None,
    )


def unknown_placeholders(template: str) -> list[str]:
    written = re.findall(r"\{\{[^{}\r\n]{1,60}\}\}", template)
    return [each for each in dict.fromkeys(written) if not _PLACEHOLDER.fullmatch(each)]


def now_on(day: date) -> datetime:
    """Returns the current time of day on `day`, with that day's offset from UTC where the platform knows it."""
    now = datetime.now().astimezone()
    try:
        return datetime.combine(day, now.time()).astimezone()
    except (OverflowError, OSError):
        return datetime.combine(day, now.timetz())


def _is_title(placeholder: re.Match[str]) -> bool:
    """Whether a placeholder means the title. With a format or an offset, `title` means the day of a daily note."""
    return placeholder["name"].lower() == "title" and not (placeholder["format"] or placeholder["count"])


def _scalars(frontmatter: Frontmatter) -> list[tuple[int, int, str]]:
    """Returns the start, end and YAML style of each key and value. The list is empty if the YAML is invalid."""
    source = _PLACEHOLDER.sub(lambda placeholder: "x" * len(placeholder[0]), frontmatter.source)
    try:
        tokens = [token for token in yaml.scan(source, yaml.BaseLoader) if isinstance(token, yaml.ScalarToken)]
    except yaml.YAMLError:
        return []
    return [
        (frontmatter.offset(token.start_mark), frontmatter.offset(token.end_mark), token.style or "")
        for token in tokens
    ]
