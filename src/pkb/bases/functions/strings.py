"""The functions for text and regular expressions. `contains` ignores letter case, and the others do not."""

import html

from pkb.bases.functions.signatures import FunctionTable
from pkb.bases.regexes import Regex
from pkb.bases.values import HtmlValue, check_length


def _escape_html(text: str) -> str:
    return html.escape(text).replace("&#x27;", "&#39;")


def _html(text: str) -> HtmlValue:
    return HtmlValue(text)


def _icon(name: str) -> str:
    return name


def _contains(text: str, part: str) -> bool:
    return part.lower() in text.lower()


def _contains_all(text: str, *parts: str) -> bool:
    return all(_contains(text, part) for part in parts)


def _contains_any(text: str, *parts: str) -> bool:
    return any(_contains(text, part) for part in parts)


def _starts_with(text: str, start: str) -> bool:
    return text.startswith(start)


def _ends_with(text: str, end: str) -> bool:
    return text.endswith(end)


def _lower(text: str) -> str:
    return text.lower()


def _title(text: str) -> str:
    return " ".join(word.capitalize() for word in text.split(" "))


def _trim(text: str) -> str:
    return text.strip()


def _repeat(text: str, count: float) -> str:
    check_length(len(text) * count)
    return text * int(count)


def _replace(text: str, pattern: str | Regex, replacement: str) -> str:
    if isinstance(pattern, Regex):
        return pattern.replace(text, replacement)
    check_length(text.count(pattern) * len(replacement))
    return text.replace(pattern, replacement) if pattern else text


def _split(text: str, separator: str | Regex, most: float | None = None) -> list[str | None]:
    if isinstance(separator, Regex):
        parts = separator.split(text)
    else:
        parts = list(text.split(separator) if separator else text)
    return parts if most is None or most < 0 else parts[: int(most)]


def _matches(regex: Regex, text: str) -> bool:
    return regex.matches(text)


GLOBALS: FunctionTable = {"escapeHTML": _escape_html, "html": _html, "icon": _icon}
METHODS: FunctionTable = {
    "contains": _contains,
    "containsAll": _contains_all,
    "containsAny": _contains_any,
    "startsWith": _starts_with,
    "endsWith": _ends_with,
    "lower": _lower,
    "title": _title,
    "trim": _trim,
    "repeat": _repeat,
    "replace": _replace,
    "split": _split,
    "matches": _matches,
}
