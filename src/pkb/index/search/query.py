"""The query language. Whatever is not a phrase, a prefix or a filter is text, so there are no syntax errors."""

import re
from dataclasses import dataclass, field

from pkb.errors import InvalidInput
from pkb.index.search.filters import FILTERS, Condition

_KEYWORDS = "|".join(name for name in FILTERS if name != "property")
"""A property is written in brackets."""
_TOKEN = re.compile(
    rf"""
    (?P<minus> -(?=[\w"\[\#]) )?
    (?: \[ (?P<key> [^\[\]:\r\n]{{1,200}}+ ) (?: : (?P<value> (?:\[\[[^\[\]]*+\]\] | [^\[\]])*+ ) )? \] (?!\S)
      | (?P<name> (?a:{_KEYWORDS}) ) : (?: "(?P<quoted>[^"]*+)" | (?P<bare>\S++) )
      | "(?P<phrase> [^"]*+ )"
      | (?P<word> \S++ )
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_PREFIX = re.compile(r"[^*]*[^\W_][^*]*\*")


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


def _checked(name: str, value: str) -> str:
    if not value.strip():
        raise InvalidInput(f'{name}:"" has no value. Give one, or leave the filter out.')
    if not (choices := FILTERS[name].choices):
        return value
    choice = value.lower().removesuffix("s")
    if choice not in choices:
        raise InvalidInput(f"{name}:{value} is not known. Use {' or '.join(f'{name}:{one}' for one in choices)}.")
    return choice
