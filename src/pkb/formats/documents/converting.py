"""The call of anydoc, and the repairs that its Markdown needs."""

import re
from typing import TYPE_CHECKING

from pkb.errors import InvalidInput
from pkb.formats.documents.refusals import damaged, locked, too_large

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
_STRUCK = re.compile(r"~~[^~\n]+~~")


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
    text = _MANY_EMPTY_CELLS.sub(_unless_last_in_row, text)
    return _STRUCK.sub(_apart_from_digits, text)


def with_whole_words(markdown: str) -> str:
    """Emphasis that begins or ends inside a word would split it for a search."""
    return _EMPHASIS.sub(_unless_inside_word, markdown) if _ASTERISK_IN_WORD.search(markdown) else markdown


def _unless_last_in_row(found: re.Match[str]) -> str:
    is_last = _neighbours(found)[1] in ("\n", "")
    is_header = found.string.startswith("\n| ---", found.end())
    return "|" if is_last and not is_header else found[0]


def _apart_from_digits(found: re.Match[str]) -> str:
    """`~~80~~60` would be 8060 wherever the marks are dropped."""
    before, after = (" " if neighbour.isdecimal() else "" for neighbour in _neighbours(found))
    return before + found[0] + after


def _unless_inside_word(found: re.Match[str]) -> str:
    if not (text := found["text"]):
        return found[0]
    before, after = _neighbours(found)
    is_inside = (before.isalnum() and text[0].isalnum()) or (text[-1].isalnum() and after.isalnum())
    return text if is_inside else found[0]


def _neighbours(found: re.Match[str]) -> tuple[str, str]:
    """The characters on both sides, past any marks of emphasis."""
    before = found.string[max(found.start() - 4, 0) : found.start()]
    after = found.string[found.end() : found.end() + 4]
    return before.rstrip("*")[-1:], after.lstrip("*")[:1]
