"""The query language. Whatever is not a phrase, a prefix or a filter is text, so there are no syntax errors."""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from pkb.errors import InvalidInput

_TOKEN = re.compile(
    r"""
    (?P<minus> -(?=[\w"\[\#]) )?
    (?: \[ (?P<key> [^\[\]:\r\n]{1,200}+ ) (?: : (?P<value> (?:\[\[[^\[\]]*+\]\] | [^\[\]])*+ ) )? \] (?!\S)
      | (?P<name> tag|path|kind|source|from|to|task|after|before|related ) : (?: "(?P<quoted>[^"]*+)" | (?P<bare>\S++) )
      | "(?P<phrase> [^"]*+ )"
      | (?P<word> \S++ )
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_PREFIX = re.compile(r"[^*]*[^\W_][^*]*\*")
_CHOICES = {"kind": ("note", "document", "message"), "task": ("todo", "done")}
_DAY = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)


class Condition(NamedTuple):
    """What an item must meet, or must not: a filter by its `name`, a `phrase`, a `prefix` or a `property`."""

    name: str
    value: str
    negated: bool = False
    key: str = ""


@dataclass
class ParsedQuery:
    words: list[str] = field(default_factory=list)
    """What ranks the results, as it was typed. The words of phrases are among them."""
    prefixes: list[str] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.words)


def parse_query(text: str, most_chars: int) -> ParsedQuery:
    if len(text) > most_chars:
        raise InvalidInput(f"The query has {len(text):,} characters, and `limits.query_chars` is {most_chars:,}.")
    query = ParsedQuery()
    for token in _TOKEN.finditer(text.encode(errors="replace").decode()):
        negated, word = bool(token["minus"]), token["word"]
        if token["key"] is not None:
            value = (token["value"] or "").strip()
            query.conditions.append(Condition("property", value, negated, token["key"].strip().strip('"')))
        elif token["name"]:
            name = token["name"].lower()
            query.conditions.append(Condition(name, _checked(name, token["bare"] or token["quoted"]), negated))
        elif word is None or (negated and not _PREFIX.fullmatch(word)):
            query.conditions.append(Condition("phrase", word or token["phrase"], negated))
            query.words += [] if negated else token["phrase"].split()
        elif not _PREFIX.fullmatch(word):
            query.words.append(word)
        elif negated:
            query.conditions.append(Condition("prefix", word[:-1], negated))
        else:
            query.prefixes.append(word[:-1])
    # Each costs a walk through the index's terms.
    query.prefixes, query.conditions = list(dict.fromkeys(query.prefixes)), list(dict.fromkeys(query.conditions))
    return query


def start_of_day(written: str, name: str) -> float:
    """In local time. A month or a year stands for its first day."""
    try:
        if written.lower() in ("today", "yesterday"):
            day = date.today() - timedelta(days=written.lower() == "yesterday")
        elif match := _DAY.fullmatch(written):
            day = date(*(int(part or 1) for part in match.groups()))
        else:
            day = datetime.fromisoformat(written).date()
        # Platforms know no local time at the ends of the calendar, which stand for "ever".
        return datetime.combine(day, time(), None if 1970 < day.year < 3000 else UTC).timestamp()
    except (ValueError, OverflowError, OSError):
        raise InvalidInput(f"{name}:{written} is not a date. Write it as {name}:2026-03-02.") from None


def _checked(name: str, value: str) -> str:
    if not value.strip():
        raise InvalidInput(f'{name}:"" has no value. Give one, or leave the filter out.')
    if name not in _CHOICES:
        return value
    choice = value.lower().removesuffix("s")
    if choice not in _CHOICES[name]:
        raise InvalidInput(f"{name}:{value} is not known. Use {' or '.join(f'{name}:{c}' for c in _CHOICES[name])}.")
    return choice
