"""The query language. Whatever is not a phrase, a prefix or a filter is text, so there are no syntax errors."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.index.search.filters import FILTERS
from pkb.index.search.lookalikes import notice_of_lookalikes
from pkb.index.search.values import Condition

Token = re.Match[str]
_KEYWORDS = "|".join(
    f"{one.name}(?=:(?:{'|'.join(one.choices)})s?(?!\\S))" if one.is_ordinary_word else one.name
    for one in FILTERS.values()
    if one.name != "property"  # It is written in brackets.
)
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
_QUOTE_OR_PARENTHESES = re.compile(r'"[^"]*+"|(?<!\S)\(([^()]++)\)(?!\S)')
_JOINTS = ("OR", "AND")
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

    @property
    def asked(self) -> list[Condition]:
        """What an item must meet, or may meet instead of something else."""
        return [one for group in self.conditions for one in group.alternatives or [group] if not one.negated]

    @property
    def sort(self) -> str | None:
        return next((one.value for one in self.conditions if one.name == "sort"), None)

    def with_notice(self, notice: str) -> "ParsedQuery":
        return self._replace(notice=f"{self.notice} {notice}" if self.notice else notice)


def parse_query(text: str, most_chars: int, *, may_be_prose: bool = False, needs_words: bool = False) -> ParsedQuery:
    """If it `may_be_prose` and is as long as a pasted paragraph, it keeps the punctuation of one.

    If it `needs_words`, an item must have each of them. So it must with `sort:`, which cannot put the best first.
    """
    if len(text) > most_chars:
        raise InvalidInput(f"The query has {len(text):,} characters, and `limits.query_chars` is {most_chars:,}.")
    text = _QUOTE_OR_PARENTHESES.sub(_without_needless_parentheses, text.encode(errors="replace").decode())
    tokens = list(_TOKEN.finditer(text))
    punctuation = _punctuation_of_prose(tokens) if may_be_prose else set()
    needs_words = needs_words or any((token["name"] or "").lower() == "sort" for token in tokens)
    words, prefixes, conditions = [], [], []
    is_plain = all(token["word"] for token in tokens) and not needs_words  # As the title "TERMS AND CONDITIONS" is.
    for group in _groups(tokens, ("OR",) if is_plain else _JOINTS):
        if punctuation.intersection(group):
            words += [word for token in group for word in token[0].replace('"', " ").split()]
            continue
        alternatives = list(map(_condition, group))
        ranking = [one for one in alternatives if one.name in ("word", "prefix", "phrase") and not one.negated]
        words += [word for one in ranking if one.name != "prefix" for word in one.value.split()]
        prefixes += [one.value for one in ranking if one.name == "prefix"]
        only_ranks = ranking == alternatives and all(one.name != "phrase" for one in ranking)
        if needs_words or not only_ranks:
            conditions.append(_any_of(alternatives))
    notice = _READ_AS_PROSE if punctuation else notice_of_lookalikes(tokens)
    # Each costs a walk through the index's terms.
    return ParsedQuery(words, list(dict.fromkeys(prefixes)), list(dict.fromkeys(conditions)), notice)


def _groups(tokens: Sequence[Token], joints: Sequence[str] = _JOINTS) -> Iterator[list[Token]]:
    """Each token by itself, or with those that `OR` joins to it. `AND` says nothing that a space does not."""
    group: list[Token] = []
    joint = None
    for place, token in enumerate(tokens):
        if token[0] in joints and not joint and 0 < place < len(tokens) - 1:
            joint = token[0]
            continue
        if group and joint != "OR":
            yield group
            group = []
        group.append(token)
        joint = None
    if group:
        yield group


def _without_needless_parentheses(enclosed: re.Match[str]) -> str:
    """`OR` binds more tightly than a space anyway."""
    groups = list(_groups(list(_TOKEN.finditer(enclosed[1] or ""))))
    return enclosed[1] if len(groups) == 1 and len(groups[0]) > 1 else enclosed[0]


def _condition(token: Token) -> Condition:
    negated, word = bool(token["minus"]), token["word"]
    if token["key"] is not None:
        return Condition("property", (token["value"] or "").strip(), negated, token["key"].strip().strip('"'))
    if token["name"]:
        name = token["name"].lower()
        if name == "sort" and negated:
            raise InvalidInput(f"{token[0]} cannot be turned round. For the oldest first, use `sql`.")
        return Condition(name, _checked(name, token["bare"] or token["quoted"]), negated)
    if word is None:
        return Condition("phrase", token["phrase"], negated)
    return Condition("prefix", word[:-1], negated) if _PREFIX.fullmatch(word) else Condition("word", word, negated)


def _any_of(alternatives: Sequence[Condition]) -> Condition:
    if len(alternatives) == 1:
        return alternatives[0]
    if alone := next((one for one in alternatives if one.name in ("related", "sort")), None):
        raise InvalidInput(f"{alone.name}: cannot stand beside OR. Ask for each by itself.")
    return Condition("any", "", alternatives=tuple(alternatives))


def _punctuation_of_prose(tokens: list[Token]) -> set[Token]:
    """What would be an operator in a short query. Before and after the words, one is still meant as such."""
    plain = [token for token in tokens if token["word"] and not token["minus"] and not _PREFIX.fullmatch(token[0])]
    words = [token for token in plain if token[0] not in _JOINTS]
    if len(words) < _PROSE_WORDS:
        return set()
    among_words = range(words[0].start(), words[-1].start())
    return {
        token
        for token in set(tokens).difference(plain)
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
