"""Prints results, other people's text and suggested commands in a terminal."""

import json
import re
import sys

from pkb.model import Derived, Result
from pkb.paths import quote_for_shell

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def command_hint(*words: str) -> str:
    """Returns a command for the user to copy, in backticks, and quoted as this system's shells need it."""
    return f"`{' '.join(map(quote_for_shell, words))}`"


def strip_controls(text: str) -> str:
    """Replaces control characters, which mail or a file name may hold and a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def print_json(result: Result) -> None:
    print(json.dumps(result.as_json(), indent=2))


def print_caveats(answer: Derived) -> None:
    """Tells the user on stderr why an answer may be incomplete."""
    if answer.indexing:
        print(
            f"Incomplete: {answer.indexing.done:,} of {answer.indexing.total:,} are indexed. Run `pkb sync`.",
            file=sys.stderr,
        )
    if answer.notice:
        print(strip_controls(answer.notice), file=sys.stderr)
