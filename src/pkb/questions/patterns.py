"""Checks and compiles the pattern of a `grep`."""

import re
import unicodedata
import warnings

from pkb.errors import InvalidInput
from pkb.questions.prefilters import prefilters_for

_LONGEST_PATTERN = 4000


class LinePattern:
    """`search` alone decides what matches. `required` and `may_match` are faster, and spare it most of the texts."""

    def __init__(self, written: str, *, is_regex: bool, ignore_case: bool) -> None:
        if not written or len(written) > _LONGEST_PATTERN:
            raise InvalidInput(f"`pattern` has {len(written):,} characters, and must have 1 to {_LONGEST_PATTERN:,}.")
        source = written if is_regex else _in_any_form(written)
        self.is_regex = is_regex
        flags = re.IGNORECASE if ignore_case else re.NOFLAG
        try:
            with warnings.catch_warnings(action="error", category=FutureWarning):  # As for `[[:digit:]]`.
                self.required, self.may_match = prefilters_for(source, flags)
                self.search = re.compile(source, flags).search
        except (re.error, FutureWarning, OverflowError, RecursionError, ValueError) as error:
            advice = "Mend it, or leave `regex` out to find it as it is written."
            raise InvalidInput(f"The pattern is no valid regular expression in Python: {error}. {advice}") from None
        literals = self.required.strings if is_regex else [written]
        if any("\n" in literal for literal in literals):
            raise InvalidInput("The pattern has a line break, and each line is matched by itself. Give one line of it.")


def _in_any_form(string: str) -> str:
    """Returns a pattern for a string in each Unicode form, since text from a Mac may have `é` as `e` and an accent."""
    forms = {string, unicodedata.normalize("NFC", string), unicodedata.normalize("NFD", string)}
    return "|".join(map(re.escape, sorted(forms)))
