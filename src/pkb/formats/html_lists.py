"""Numbers the items of an HTML list as a browser does, because a text may refer to them by those labels."""

import re
from string import ascii_lowercase

_STYLE_OF_TYPE = {"1": "decimal", "a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_DECLARATION = re.compile(
    r"list-style(?:-type)?\s*:[^;]{0,80}?\b(decimal|(?:lower|upper)-(?:alpha|latin|roman|greek))\b", re.IGNORECASE
)
_ALPHABETS = {"alpha": ascii_lowercase, "latin": ascii_lowercase, "greek": "αβγδεζηθικλμνξοπρστυφχψω"}
_NUMERALS = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_NUMERALS |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_LARGEST_ROMAN = 3999


def declared_style(declarations: str) -> str:
    """Returns the `list-style-type` in these CSS declarations, or an empty string if it is not a counting one."""
    found = _DECLARATION.search(declarations)
    return found[1].lower() if found else ""


def style_of_type(type: str | None) -> str:
    """Returns the `list-style-type` that a `type` attribute stands for."""
    return _STYLE_OF_TYPE.get((type or "").strip(), "")


def item_marker(number: int, style: str) -> str:
    """Returns the Markdown list marker for an item: `- ` with no style, `3. ` or `- iii. `.

    Markdown counts only in digits, so any other label follows a bullet, as it does in the text of a Word file.
    """
    if not style:
        return "- "
    case, _, system = style.partition("-")
    if system == "roman" and 0 < number <= _LARGEST_ROMAN:
        label = _roman(number)
    elif system in _ALPHABETS and number > 0:
        label = _letters(number, _ALPHABETS[system])
    else:
        return f"{number}. "
    return f"- {label.upper() if case == 'upper' else label}. "


def _roman(number: int) -> str:
    label = ""
    for numeral, worth in _NUMERALS.items():
        times, number = divmod(number, worth)
        label += numeral * times
    return label


def _letters(number: int, alphabet: str) -> str:
    """Counts in letters: a, b, ..., z, aa, ab."""
    label = ""
    while number:
        number, place = divmod(number - 1, len(alphabet))
        label = alphabet[place] + label
    return label
