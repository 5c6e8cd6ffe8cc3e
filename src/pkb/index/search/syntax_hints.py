"""Warns of text that looks like a filter or an operator and is none, since the hits would seem to obey it."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from pkb.index.search.filters import NAMED_FILTERS
from pkb.notices import join_notices

# Not an address such as `https://` or `mailto:`, an id, a drive, or `std::vector`.
_NAME_AND_VALUE = re.compile(
    r"(?P<opening>-?\(+|-|)(?!(?:mailto|mail|daily|tel|urn|doi):)(?P<name>[^\W\d_][\w.-]+):(?![:/\\])(?P<value>.*)",
    re.IGNORECASE,
)
_MOST_HINTS = 3
_LONGEST_QUOTE = 60


def syntax_hints(tokens: Sequence[re.Match[str]]) -> str | None:
    """Returns a notice about the tokens of a query, or None if all are read as they were probably meant."""
    hints = list(dict.fromkeys(_hints(tokens)))
    del hints[_MOST_HINTS:-1]  # The last one stays, since it may be the list of filters.
    return join_notices(*hints)


def _hints(tokens: Sequence[re.Match[str]]) -> Iterator[str]:
    has_unknown_name = False
    for token, following in zip_longest(tokens, tokens[1:]):
        is_before_operand = following and not following["word"]
        if token[0] == "NOT" and following and (is_before_operand or following[0].islower()):
            yield "NOT was searched as a word. To leave something out, put - before it."
        if token[0] == "or" and is_before_operand and following["phrase"] is None:
            yield "To join two filters, write OR in capitals."
        match = _NAME_AND_VALUE.fullmatch(token[0]) if token["word"] else None
        if not match:
            continue
        as_text = f"{token[0][:_LONGEST_QUOTE]} is no filter, and was searched as text."
        known = NAMED_FILTERS.get(match["name"].lower())
        if known and "(" in match["opening"]:
            yield f"{as_text} Parentheses can only stand around one run of ORs."
        elif known and not match["value"]:
            yield f"{as_text} Put no space after the colon."
        elif known:
            yield f"{as_text} Use {known.written_choices}."
        elif match["value"]:
            yield as_text
            has_unknown_name = True
    if has_unknown_name:
        names = ", ".join(f"{name}:" for name in NAMED_FILTERS)
        yield f"The filters are {names} and [property:value]."
