"""Text that looks like a filter or an operator and is none. Its hits would seem to obey it."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from pkb.index.search.filters import FILTERS

# Not an address such as `https://` or `mailto:`, an id, a drive, or `std::vector`.
_NAME_AND_VALUE = re.compile(r"(-?\(+|-)?(?!(?:mailto|mail|daily|tel|urn|doi):)([^\W\d_][\w.-]+):(?![:/\\])(.*)", re.I)
_MOST_NAMED = 3
_LONGEST_QUOTE = 60
_NAMES = ", ".join(f"{name}:" for name in FILTERS if name != "property")


def notice_of_lookalikes(tokens: Sequence[re.Match[str]]) -> str | None:
    remarks = list(dict.fromkeys(_remarks(tokens)))
    del remarks[_MOST_NAMED:-1]  # The last one may be the list of filters.
    return " ".join(remarks) or None


def _remarks(tokens: Sequence[re.Match[str]]) -> Iterator[str]:
    has_unknown_name = False
    for token, following in zip_longest(tokens, tokens[1:]):
        is_before_operand = following and not following["word"]
        if token[0] == "NOT" and following and (is_before_operand or following[0].islower()):
            yield "NOT was searched as a word. To leave something out, put - before it."
        if token[0] == "or" and is_before_operand and following["phrase"] is None:
            yield "To join two filters, write OR in capitals."
        if not (token["word"] and (match := _NAME_AND_VALUE.fullmatch(token[0]))):
            continue
        opening, name, value = match[1] or "", match[2].lower(), match[3]
        as_text = f"{token[0][:_LONGEST_QUOTE]} is no filter, and was searched as text."
        known = FILTERS.get(name) if name != "property" else None
        if known and "(" in opening:
            yield f"{as_text} Parentheses can only stand around one run of ORs."
        elif known and not value:
            yield f"{as_text} Put no space after the colon."
        elif known:
            yield f"{as_text} Use {' or '.join(f'{name}:{choice}' for choice in known.choices)}."
        elif value:
            yield as_text
            has_unknown_name = True
    if has_unknown_name:
        yield f"The filters are {_NAMES} and [property:value]."
