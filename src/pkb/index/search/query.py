"""Parses the query language. Whatever is not a phrase, a prefix or a filter is text, so there are no syntax errors."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkb.errors import InvalidInput
from pkb.index.search.conditions import Condition
from pkb.index.search.filters import FILTERS, NAMED_FILTERS, Filter
from pkb.index.search.syntax_hints import syntax_hints
from pkb.notices import join_notices

Token = re.Match[str]


def _name_pattern(known: Filter) -> str:
    """Matches a filter's name. An ordinary word such as `is` is a filter only in front of one of its choices."""
    if not known.other_values_are_text:
        return known.name
    return rf"{known.name}(?=:(?:{'|'.join(known.choices)})s?(?!\S))"


_FILTER_NAMES = "|".join(map(_name_pattern, NAMED_FILTERS.values()))
_TOKEN = re.compile(
    rf"""
    (?P<minus> -(?=[\w"\[\#]) )?
    (?: \[ (?P<key> [^\[\]:\r\n]{{1,200}}+ ) (?: : (?P<value> (?:\[\[[^\[\]]*+\]\] | [^\[\]])*+ ) )? \] (?!\S)
      | (?P<name> (?a:{_FILTER_NAMES}) ) : (?: "(?P<quoted>[^"]*+)" | (?P<bare>\S++) )
      | "(?P<phrase> [^"]*+ )"
      | (?P<word> \S++ )
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_PREFIX = re.compile(r"[^*]*[^\W_][^*]*\*")
_QUOTE_OR_PARENTHESES = re.compile(r'"[^"]*+"|(?<!\S)\((?P<inside>[^()]++)\)(?!\S)')
_OPERATORS = ("OR", "AND")
_PROSE_WORDS = 15
_QUOTE_OR_CITATION = re.compile(r'"[^"]*"|\[[^a-zA-Z]*\]')
_READ_AS_PROSE = "The query is as long as a paragraph, so its quotes and other punctuation were read as text."


class ParsedQuery(NamedTuple):
    words: list[str]
    """The words that rank the results, as they were typed. Those of phrases are among them."""
    prefixes: list[str]
    conditions: list[Condition]
    """What every result must meet."""
    notice: str | None = None
    """Says where the query was not read as it was written."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def phrases(self) -> list[Condition]:
        """The phrases that every result must have."""
        return [one for one in self.conditions if one.name == "phrase" and not one.negated]

    @property
    def positive(self) -> list[Condition]:
        """The conditions that are not negated, including each alternative of an `OR`."""
        flattened = [one for group in self.conditions for one in group.alternatives or [group]]
        return [one for one in flattened if not one.negated]

    def values_of(self, *names: str) -> list[str]:
        """Returns the values of the `positive` conditions that have one of these names."""
        return [one.value for one in self.positive if one.name in names]

    @property
    def sort(self) -> str | None:
        return next((one.value for one in self.conditions if one.name == "sort"), None)

    def with_notice(self, notice: str) -> "ParsedQuery":
        return self._replace(notice=join_notices(self.notice, notice))


def parse_query(text: str, most_chars: int, *, may_be_prose: bool = False, needs_words: bool = False) -> ParsedQuery:
    """Splits a query into the words that rank and the conditions that narrow.

    With `may_be_prose`, the quotes, dashes and brackets of a query as long as a pasted paragraph are read as text. With
    `needs_words`, every word is also a condition. `sort:` implies that, since it cannot put the best first.
    """
    if len(text) > most_chars:
        raise InvalidInput(f"The query has {len(text):,} characters, and `limits.query_chars` is {most_chars:,}.")
    text = text.encode(errors="replace").decode()  # tantivy refuses a lone surrogate.
    text = _QUOTE_OR_PARENTHESES.sub(_without_needless_parentheses, text)
    tokens = list(_TOKEN.finditer(text))
    prose_tokens = _prose_tokens(tokens) if may_be_prose else set()
    needs_words = needs_words or any((token["name"] or "").lower() == "sort" for token in tokens)
    words, prefixes, conditions = [], [], []
    # Among plain words `AND` is a word too, as in the title "TERMS AND CONDITIONS".
    is_plain = all(token["word"] for token in tokens) and not needs_words
    for group in _or_groups(tokens, ("OR",) if is_plain else _OPERATORS):
        if prose_tokens.intersection(group):
            words += [word for token in group for word in token[0].replace('"', " ").split()]
            continue
        alternatives = list(map(_condition, group))
        ranking = [one for one in alternatives if one.name in ("word", "prefix", "phrase") and not one.negated]
        words += [word for one in ranking if one.name != "prefix" for word in one.value.split()]
        prefixes += [one.value for one in ranking if one.name == "prefix"]
        only_ranks = ranking == alternatives and all(one.name != "phrase" for one in ranking)
        if needs_words or not only_ranks:
            conditions.append(_any_of(alternatives))
    notice = _READ_AS_PROSE if prose_tokens else syntax_hints(tokens)
    # Repeats are dropped, since each prefix or filter costs a walk through the index's terms.
    return ParsedQuery(words, list(dict.fromkeys(prefixes)), list(dict.fromkeys(conditions)), notice)


def _or_groups(tokens: Sequence[Token], operators: Sequence[str] = _OPERATORS) -> Iterator[list[Token]]:
    """Yields each token by itself, or with those that `OR` joins to it. `AND` says nothing that a space does not."""
    group: list[Token] = []
    operator = None
    for place, token in enumerate(tokens):
        if token[0] in operators and not operator and 0 < place < len(tokens) - 1:
            operator = token[0]
            continue
        if group and operator != "OR":
            yield group
            group = []
        group.append(token)
        operator = None
    if group:
        yield group


def _without_needless_parentheses(enclosed: re.Match[str]) -> str:
    """Drops the parentheses around one run of ORs, since `OR` binds more tightly than a space anyway."""
    inside = enclosed["inside"] or ""
    groups = list(_or_groups(list(_TOKEN.finditer(inside))))
    is_one_run_of_ors = len(groups) == 1 and len(groups[0]) > 1
    return inside if is_one_run_of_ors else enclosed[0]


def _condition(token: Token) -> Condition:
    negated, word = bool(token["minus"]), token["word"]
    if token["key"] is not None:
        return Condition("property", (token["value"] or "").strip(), negated, token["key"].strip().strip('"'))
    if token["name"]:
        name = token["name"].lower()
        if name == "sort" and negated:
            raise InvalidInput(f"{token[0]} cannot be turned round. For the oldest first, use `sql`.")
        return Condition(name, _checked_value(name, token["bare"] or token["quoted"]), negated)
    if word is None:
        return Condition("phrase", token["phrase"], negated)
    return Condition("prefix", word[:-1], negated) if _PREFIX.fullmatch(word) else Condition("word", word, negated)


def _any_of(alternatives: Sequence[Condition]) -> Condition:
    if len(alternatives) == 1:
        return alternatives[0]
    if alone := next((one for one in alternatives if one.name in ("related", "sort")), None):
        raise InvalidInput(f"{alone.name}: cannot stand beside OR. Ask for each by itself.")
    return Condition("any", "", alternatives=tuple(alternatives))


def _prose_tokens(tokens: list[Token]) -> set[Token]:
    """Returns the tokens of a pasted paragraph that only look like operators.

    An operator before or after the paragraph's words is still meant as one, and so is a named filter anywhere.
    """
    plain = [token for token in tokens if token["word"] and not token["minus"] and not _PREFIX.fullmatch(token[0])]
    words = [token for token in plain if token[0] not in _OPERATORS]
    if len(words) < _PROSE_WORDS:
        return set()
    among_words = range(words[0].start(), words[-1].start())
    return {
        token
        for token in set(tokens).difference(plain)
        if (token.start() in among_words and not token["name"]) or _QUOTE_OR_CITATION.fullmatch(token[0])
    }


def _checked_value(name: str, value: str) -> str:
    """Returns a filter's value, or raises if the filter does not take it. A choice may be in the plural."""
    if not value.strip():
        raise InvalidInput(f'{name}:"" has no value. Give one, or leave the filter out.')
    if not (choices := FILTERS[name].choices):
        return value
    choice = value.lower().removesuffix("s")
    if choice not in choices:
        raise InvalidInput(f"{name}:{value} is not known. Use {FILTERS[name].written_choices}.")
    return choice
