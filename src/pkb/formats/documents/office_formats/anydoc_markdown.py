"""Calls anydoc, and repairs the Markdown that it gives."""

import re
from typing import TYPE_CHECKING

from pkb.errors import InvalidInput
from pkb.formats.documents.office_formats.errors import damaged, locked, too_large

if TYPE_CHECKING:
    from anydoc import Format

_ANCHOR = re.compile(r'<a id="[^"<]*"></a>\n*')
_EMPTY_ROW = re.compile(r"\n(?<=\|\n)(?:\|  )+\|(?=\n|$)")
_MANY_EMPTY_CELLS = re.compile(r"\|(?:  \|){30,}")
_ASTERISK_IN_WORD = re.compile(r"\*(?<=[^\W_]\*)\**[^\W_]")
_CODE_OR_FORMULA = r"\\.|^```(?s:.*?)(?:^```|\Z)|`[^`\n]*`|\$(?:[^$\\\n]|\\.)*\$"
_EMPHASIS = re.compile(
    rf"{_CODE_OR_FORMULA}|(?P<stars>\*{{1,3}})(?P<text>(?![\s*])(?:[^*\\\n]|\\.)+)(?<!\s)(?P=stars)", re.M
)
"""Also matches escapes, code and formulas, with no group `text`, so that asterisks inside them are skipped."""
_STRUCK = re.compile(r"~~[^~\n]+~~")
_NEIGHBOUR_DISTANCE = len("***") + 1


def to_markdown(data: bytes, format: "Format") -> str:
    import anydoc

    try:
        text = anydoc.to_markdown_bytes(data, format, ocr="reject")
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        if error.limit == "max_grid_slots":
            raise InvalidInput(
                "A table spans too many cells, counting the empty ones. Delete stray cells far from it, or split it up."
            ) from None
        raise too_large(error.limit) from None
    except anydoc.ConvertError:
        raise damaged() from None
    text = _EMPTY_ROW.sub("", _ANCHOR.sub("", text))
    text = _MANY_EMPTY_CELLS.sub(_trim_empty_cells, text)
    return _STRUCK.sub(_space_from_digits, text)


def with_whole_words(markdown: str) -> str:
    """Removes emphasis that begins or ends inside a word, because a search would take the word for two."""
    return _EMPHASIS.sub(_drop_emphasis_inside_word, markdown) if _ASTERISK_IN_WORD.search(markdown) else markdown


def _trim_empty_cells(found: re.Match[str]) -> str:
    """Drops a long run of empty cells at the end of a row, except in the header row."""
    _, after = _neighbours(found)
    is_last = after in ("\n", "")
    is_header = found.string.startswith("\n| ---", found.end())
    return "|" if is_last and not is_header else found[0]


def _space_from_digits(found: re.Match[str]) -> str:
    """Puts a space between struck text and a digit beside it. `~~80~~60` would be 8060 without its tildes."""
    before, after = (" " if neighbour.isdecimal() else "" for neighbour in _neighbours(found))
    return before + found[0] + after


def _drop_emphasis_inside_word(found: re.Match[str]) -> str:
    if not (text := found["text"]):
        return found[0]
    before, after = _neighbours(found)
    is_inside = (before.isalnum() and text[0].isalnum()) or (text[-1].isalnum() and after.isalnum())
    return text if is_inside else found[0]


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    """The character before a match and the one after it, skipping the asterisks of emphasis."""
    before = found.string[max(found.start() - _NEIGHBOUR_DISTANCE, 0) : found.start()]
    after = found.string[found.end() : found.end() + _NEIGHBOUR_DISTANCE]
    return before.rstrip("*")[-1:], after.lstrip("*")[:1]
