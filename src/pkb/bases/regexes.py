"""Runs JavaScript's regular expressions by translating them for Python's `re`.

A pattern may take exponential time. The worker's time limit ends it.
"""

import re
import sys
import unicodedata
from contextlib import suppress
from functools import cache
from itertools import groupby
from string import octdigits

from pkb.errors import InvalidInput

_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "g": 0, "u": 0, "d": 0}
_SET = r"\\(?:[dDwWsS]|[pP]\{[^}]*\})"
"""An escape that stands for a set of characters."""
_ESCAPE = r"""
    \\(?: u\{[^}]*\}                    # a code point in braces
        | u[dD][89abAB]\w\w\\u\w{4}     # a surrogate pair
        | u[0-9a-fA-F]{4} | x[0-9a-fA-F]{2} | [0-7]{1,3}
        | .
    )"""
_PIECE = re.compile(
    rf"""
    (?P<set>{_SET})
    | \\(?:k<(?P<name>\w+)>|(?P<number>[1-9][0-9]?))    # a backreference
    | \[(?P<negation>\^)?(?P<members>(?:\\.|[^\]\\])*)\]
    | {_ESCAPE}
    | \(\?<(?![=!])                                     # the start of a named group
    | \{{, | \$
    """,
    re.DOTALL | re.VERBOSE,
)
"""The parts of a pattern that may mean something else in Python."""
_CHARACTER = rf"(?!{_SET})(?:{_ESCAPE}|.)"
_MEMBER = re.compile(rf"(?P<set>{_SET})|(?P<first>{_CHARACTER})(?:-(?P<last>{_CHARACTER}))?", re.DOTALL | re.VERBOSE)
"""A set, a character or a range in a character class. A hyphen beside a set is a character."""
_REFERENCE = re.compile(r"\$(?:(?P<sign>[$&`'])|(?P<digits>[0-9]{1,2})|<(?P<name>\w+)>)")
"""`$&`, `$1` or `$<name>` in a replacement."""
_SET_MEMBERS = {"w": "A-Za-z0-9_", "d": "0-9", "s": r"\s"}
_PYTHON_SPELLINGS = {"(?<": "(?P<", "{,": r"\{,", r"\b": r"(?a:\b)", r"\B": r"(?a:\B)"}


class Regex:
    def __init__(self, pattern: str, flags: str) -> None:
        self._written = f"/{pattern}/{flags}"
        self._is_global = "g" in flags
        if unknown := set(flags) - _FLAGS.keys():
            raise InvalidInput(f"The flag `{min(unknown)}` of the regular expression {self} is not supported.")
        try:
            translated = _PIECE.sub(lambda piece: _translated(piece, "m" in flags), pattern)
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
        if not text and self.matches(text):
            return []
        parts: list[str | None] = []
        start = 0
        for match in self._compiled.finditer(text):
            if match.end() > start and match.start() < len(text):
                parts += [text[start : match.start()], *match.groups()]
                start = match.end()
        return [*parts, text[start:]]

    def __str__(self) -> str:
        return self._written


def _translated(piece: re.Match[str], is_multiline: bool) -> str:
    if piece["set"]:
        return _set(piece["set"])
    if piece["members"] is not None:
        return _class(piece["members"], piece["negation"] or "")
    # In JavaScript, a reference to a group that took no part in the match is empty. In Python it fails.
    if name := piece["name"]:
        return f"(?({name})(?P={name}))"
    if number := piece["number"]:
        return rf"(?({number})\{number})"
    if piece[0] == "$":
        return "$" if is_multiline else r"\Z"
    return _PYTHON_SPELLINGS.get(piece[0]) or _character(piece[0])


def _class(written: str, negation: str) -> str:
    """A class with a set becomes alternatives, since Python cannot put a negated set of ASCII inside `[...]`."""
    members = list(_MEMBER.finditer(written))
    sets = [_set(member["set"]) for member in members if member["set"]]
    ranges = "".join(_range(member) for member in members if not member["set"])
    if ranges and not sets:
        return f"[{negation}{ranges}]"
    alternatives = [*sets, f"[{ranges}]"] if ranges else sets
    # The group is atomic, or members that overlap would be tried one after the other.
    any_member = f"(?>{'|'.join(alternatives)})" if alternatives else "(?!)"
    return rf"(?:(?!{any_member})[\s\S])" if negation else any_member


def _range(member: re.Match[str]) -> str:
    first, last = member["first"], member["last"] or member["first"]
    return f"{_character(first)}-{_character(last)}"


def _set(escape: str) -> str:
    letter = escape[1]
    negation = "^" if letter.isupper() else ""
    if letter in "pP":
        return f"[{negation}{_category(escape[3:-1])}]"
    # If case were ignored, Python would count the Turkish dotless i among A to Z.
    return f"(?-i:[{negation}{_SET_MEMBERS[letter.lower()]}])"


def _character(written: str) -> str:
    """Translates a character, or an escape for one, into a form that can also stand inside `[...]`."""
    if len(written) == 1:
        return re.escape(written)
    letter, rest = written[1], written[2:]
    if letter in octdigits:  # Left as it is, it would take in a digit that comes next.
        return re.escape(chr(int(written[1:], 8)))
    if letter == "u" and rest.startswith("{"):
        return re.escape(chr(int(rest.strip("{}"), 16)))
    if letter == "u" and rest:
        units = bytes.fromhex(rest.replace("\\u", ""))
        with suppress(UnicodeDecodeError):
            return re.escape(units.decode("utf-16-be"))
        raise ValueError(f"{written} is half a character, so write a whole one, such as \\u{{1F332}}")
    # JavaScript reads an unknown escape as its letter, where Python refuses it.
    return letter if letter.isalpha() and letter not in "bfnrtvuxc" else written


@cache
def _category(name: str) -> str:
    """Returns the ranges of the characters that are in a general category of Unicode."""
    ranges = []
    characters = map(chr, range(sys.maxunicode + 1))
    for is_in, run in groupby(characters, lambda character: unicodedata.category(character).startswith(name)):
        if is_in:
            members = "".join(run)
            ranges.append(f"{re.escape(members[0])}-{re.escape(members[-1])}")
    if not (name and ranges):
        raise ValueError(f"only general categories such as \\p{{L}} are supported, not {name}")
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
