"""A pattern of Python's `re`, which alone decides what matches. Two faster tests spare it most of the texts."""

import re
import unicodedata
import warnings
from re import _parser  # type: ignore[attr-defined]

from pkb.errors import InvalidInput
from pkb.questions.required_strings import required_by
from pkb.questions.screening import screen_for

_LONGEST_PATTERN = 4000


class LinePattern:
    def __init__(self, written: str, *, is_regex: bool, ignore_case: bool) -> None:
        if not written or len(written) > _LONGEST_PATTERN:
            raise InvalidInput(f"`pattern` has {len(written):,} characters, and must have 1 to {_LONGEST_PATTERN:,}.")
        source = written if is_regex else _in_any_form(written)
        self.is_regex = is_regex
        flags = re.IGNORECASE if ignore_case else re.NOFLAG
        try:
            with warnings.catch_warnings(action="error", category=FutureWarning):  # As for `[[:digit:]]`.
                tree = _parser.parse(source, flags)
                self.search = re.compile(source, flags).search
            self.required = required_by(tree)
            self.screen = screen_for(tree, tree.state.flags)
        except (re.error, FutureWarning, OverflowError, RecursionError, ValueError) as error:
            advice = "Mend it, or leave `regex` out to find it as it is written."
            raise InvalidInput(f"The pattern is no valid regular expression in Python: {error}. {advice}") from None
        if any("\n" in string for string in (self.required.strings if is_regex else [written])):
            raise InvalidInput("The pattern has a line break, and each line is matched by itself. Give one line of it.")


def _in_any_form(string: str) -> str:
    """Text from a Mac may have `é` as `e` and an accent."""
    forms = {string, unicodedata.normalize("NFC", string), unicodedata.normalize("NFD", string)}
    return "|".join(map(re.escape, sorted(forms)))
