"""Runs JavaScript's regular expressions by translating them for Python's `re`.

A pattern may take exponential time. The worker's time limit ends it.
"""

import re
import sys
import unicodedata
import warnings
from functools import cache
from itertools import groupby

from pkb.errors import InvalidInput

_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "g": 0, "u": 0, "v": 0, "d": 0}
_ESCAPE = r"""
    \\(?: [pPu]\{[^}]*\}                # a category or a code point in braces
        | k<\w+>                        # a named backreference
        | u[dD][89abAB]\w\w\\u\w{4}     # a surrogate pair
        | .
    )"""
_PIECE = re.compile(
    rf"""
    {_ESCAPE}
    | \[(?:\\.|[^\]\\])*\]      # a character class
    | \(\?<(?![=!])             # the start of a named group
    | \$
    """,
    re.DOTALL | re.VERBOSE,
)
"""The parts of a pattern that may mean something else in Python."""
_IN_CLASS = re.compile(_ESCAPE, re.DOTALL | re.VERBOSE)
_REFERENCE = re.compile(r"\$(?:(?P<sign>[$&`'])|(?P<digits>[0-9]{1,2})|<(?P<name>\w+)>)")
"""`$&`, `$1` or `$<name>` in a replacement."""
_ASCII_CLASSES = {"w": "A-Za-z0-9_", "d": "0-9"}
_PYTHON_SPELLINGS = {
    "(?<": "(?P<",
    "[^]": r"[\s\S]",
    "[]": "(?!)",
    **{f"\\{letter}": f"(?a:\\{letter})" for letter in "wWdDbB"},
}


class Regex:
    def __init__(self, pattern: str, flags: str) -> None:
        self._written = f"/{pattern}/{flags}"
        self._is_global = "g" in flags
        if unknown := set(flags) - _FLAGS.keys():
            raise InvalidInput(f"The flag `{min(unknown)}` of the regular expression {self} is not supported.")
        try:
            translated = _PIECE.sub(lambda piece: _translated(piece[0], "m" in flags), pattern)
            with warnings.catch_warnings(action="ignore"):  # `re` warns that `[[` may change its meaning.
                self._compiled = re.compile(translated, sum(_FLAGS[flag] for flag in set(flags)))
        except (re.error, ValueError, OverflowError) as error:
            cause = error.msg if isinstance(error, re.error) else error
            raise InvalidInput(f"The regular expression {self} cannot be used: {cause}.") from None

    def matches(self, text: str) -> bool:
        return bool(self._compiled.search(text))

    def replace(self, text: str, replacement: str) -> str:
        def replaced(match: re.Match[str]) -> str:
            return _REFERENCE.sub(lambda reference: _referred_to(reference, match), replacement)

        return self._compiled.sub(replaced, text, count=0 if self._is_global else 1)

    def split(self, text: str) -> list[str | None]:
        """Splits as JavaScript does: groups are included, and an empty match does not split at either end of a part."""
        parts: list[str | None] = []
        start = 0
        for match in self._compiled.finditer(text):
            if match.end() > start and match.start() < len(text):
                parts += [text[start : match.start()], *match.groups()]
                start = match.end()
        return [*parts, text[start:]]

    def __str__(self) -> str:
        return self._written


def _translated(piece: str, is_multiline: bool) -> str:
    if piece == "$":
        return piece if is_multiline else r"\Z"
    if piece in _PYTHON_SPELLINGS:
        return _PYTHON_SPELLINGS[piece]
    if piece.startswith("["):
        return _IN_CLASS.sub(lambda escape: _class_members(escape[0]), piece)
    if piece.startswith("\\k<"):
        return f"(?P={piece[3:-1]})"
    return f"[{_class_members(piece)}]" if piece[1] in "pP" else _class_members(piece)


def _class_members(escape: str) -> str:
    """Translates an escape into a form that can stand inside `[...]`."""
    letter, rest = escape[1], escape[2:]
    if letter in "pP" and rest:
        return _category(rest.strip("{}"), is_wanted=letter == "p")
    if letter == "u" and rest.startswith("{"):
        return re.escape(chr(int(rest.strip("{}"), 16)))
    if letter == "u" and rest:
        return re.escape(bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be"))
    if letter in _ASCII_CLASSES:
        return _ASCII_CLASSES[letter]
    # JavaScript reads an unknown escape as its letter, where Python refuses it.
    return letter if letter.isalpha() and letter not in "WDsSbfnrtvuxc" else escape


@cache
def _category(name: str, *, is_wanted: bool) -> str:
    """Returns the ranges of the characters that are in a general category of Unicode, or of those that are not."""
    if not re.fullmatch("[LMNPSZC][a-z]?", name):
        raise ValueError(f"only general categories such as \\p{{L}} are supported, not {name}")
    ranges = []
    characters = map(chr, range(sys.maxunicode + 1))
    for is_in, run in groupby(characters, lambda character: unicodedata.category(character).startswith(name)):
        if is_in == is_wanted:
            members = "".join(run)
            ranges.append(f"{re.escape(members[0])}-{re.escape(members[-1])}")
    return "".join(ranges)


def _referred_to(reference: re.Match[str], match: re.Match[str]) -> str:
    sign, digits, name = reference.groups()
    if sign:
        return {"$": "$", "&": match[0], "`": match.string[: match.start()], "'": match.string[match.end() :]}[sign]
    if name:
        return match.groupdict().get(name) or ""
    for length in (2, 1):  # `$12` is group 12 if there is one, and else group 1 and a 2.
        if 0 < int(digits[:length]) <= match.re.groups:
            return (match[int(digits[:length])] or "") + str(digits[length:])
    return reference[0]
