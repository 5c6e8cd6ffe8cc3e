"""The query language. Whatever is not a phrase, a prefix or a filter is text, so there are no syntax errors."""

import re
from typing import NamedTuple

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
_PROSE_WORDS = 15
_QUOTE_OR_CITATION = re.compile(r'"[^"]*"|\[[^a-zA-Z]*\]')
_READ_AS_PROSE = "The query is as long as a paragraph, so its quotes and other punctuation were read as text."


class ParsedQuery(NamedTuple):
    words: list[str]
    """What ranks the results, as it was typed. The words of phrases are among them."""
    prefixes: list[str]
    conditions: list[Condition]
    notice: str | None = None
    """Where it was not read as it was written."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def phrases(self) -> list[Condition]:
        """Those that an item must have."""
        return [one for one in self.conditions if one.name == "phrase" and not one.negated]


def parse_query(text: str, most_chars: int, *, may_be_prose: bool = False) -> ParsedQuery:
    """If it `may_be_prose` and is as long as a pasted paragraph, it keeps the punctuation of one."""
    if len(text) > most_chars:
        raise InvalidInput(f"The query has {len(text):,} characters, and `limits.query_chars` is {most_chars:,}.")
    tokens = list(_TOKEN.finditer(text.encode(errors="replace").decode()))
    punctuation = _punctuation_of_prose(tokens) if may_be_prose else set()
    words, prefixes, conditions = [], [], []
    for token in tokens:
        negated, word = bool(token["minus"]), token["word"]
        if token in punctuation:
            words += token[0].replace('"', " ").split()
        elif token["key"] is not None:
            value = (token["value"] or "").strip()
            conditions.append(Condition("property", value, negated, token["key"].strip().strip('"')))
        elif token["name"]:
            name = token["name"].lower()
            conditions.append(Condition(name, _checked(name, token["bare"] or token["quoted"]), negated))
        elif word is None or (negated and not _PREFIX.fullmatch(word)):
            conditions.append(Condition("phrase", word or token["phrase"], negated))
            words += [] if negated else token["phrase"].split()
        elif not _PREFIX.fullmatch(word):
            words.append(word)
        elif negated:
            conditions.append(Condition("prefix", word[:-1], negated))
        else:
            prefixes.append(word[:-1])
    notice = _READ_AS_PROSE if punctuation else None
    # Each costs a walk through the index's terms.
    return ParsedQuery(words, list(dict.fromkeys(prefixes)), list(dict.fromkeys(conditions)), notice)


def _punctuation_of_prose(tokens: list[re.Match[str]]) -> set[re.Match[str]]:
    """What would be an operator in a short query. Before and after the words, one is still meant as such."""
    words = [token for token in tokens if token["word"] and not token["minus"] and not _PREFIX.fullmatch(token[0])]
    if len(words) < _PROSE_WORDS:
        return set()
    among_words = range(words[0].start(), words[-1].start())
    return {
        token
        for token in set(tokens).difference(words)
        if (token.start() in among_words and not token["name"]) or _QUOTE_OR_CITATION.fullmatch(token[0])
    }


def _checked(name: str, value: str) -> str:
    if not value.strip():
        raise InvalidInput(f'{name}:"" has no value. Give one, or leave the filter out.')
    if not (choices := FILTERS[name].choices):
        return value
    choice = value.lower().removesuffix("s")
    if choice not in choices:
        raise InvalidInput(f"{name}:{value} is not known. Use {' or '.join(f'{name}:{one}' for one in choices)}.")
    return choice
