"""Telling text from binary data."""

import codecs
import re

from pkb.formats.format import misnamed

_CONTROLS = re.compile("[\0-\x06\x0e-\x1a]")
"""A terminal's log has the bell, backspace and escape."""
_AFTER_A_CRASH = re.compile("\n\0+")
_SAMPLE = 4096


def looks_like_text(path: str, head: bytes) -> bool:
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return bool(head) and not _count_controls(head[:_SAMPLE].decode("utf-16" if is_wide else "latin-1", "replace"))


def refuse_binary(text: str) -> None:
    sample = text[:_SAMPLE]
    if _count_controls(sample) > 2 + len(sample) / 20:
        raise misnamed()


def _count_controls(sample: str) -> int:
    return len(_CONTROLS.findall(_AFTER_A_CRASH.sub("", sample)))
