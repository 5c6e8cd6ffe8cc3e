"""Tells text from binary data by counting control characters."""

import codecs
import re

from pkb.formats.format import wrong_format_error

_CONTROLS = re.compile("[\0-\x06\x0e-\x1a]")
"""The control characters that no text holds. Bell, backspace and escape are left out: a terminal's log has them."""
_CRASH_PADDING = re.compile("\n\0+")
"""A crash can leave a run of NULs between the lines of a file that was being appended to."""
_SAMPLE_LENGTH = 4096


def looks_like_text(path: str, head: bytes) -> bool:
    """The signature of plain text: it is not empty, and its start has no control characters."""
    is_utf_16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    sample = head[:_SAMPLE_LENGTH].decode("utf-16" if is_utf_16 else "latin-1", "replace")
    return bool(head) and not _count_controls(sample)


def check_not_binary(text: str) -> None:
    """Raises InvalidInput if more than about a twentieth of the text's start is control characters."""
    sample = text[:_SAMPLE_LENGTH]
    if _count_controls(sample) > 2 + len(sample) / 20:
        raise wrong_format_error()


def _count_controls(sample: str) -> int:
    return len(_CONTROLS.findall(_CRASH_PADDING.sub("", sample)))
