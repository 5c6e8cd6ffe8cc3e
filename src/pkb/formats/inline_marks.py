"""Writes superscripts, subscripts, struck and hidden text and furigana so that no number runs into its neighbour.

How such text is written depends on what stands around it. So a reader only wraps it in marks, with `marked`, and
`write_marked` replaces the marks once the text is whole.
"""

import re

from pkb.formats.literals import restore_signs

# The marks are noncharacters, which Unicode reserves for internal use. `END` closes any of the others.
RAISED, LOWERED, STRUCK, FURIGANA, END, HIDDEN = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"

_MARK = re.compile("[\ufdd0-\ufdd5]")
_UNMARKED = "[^\ufdd0-\ufdd5]"
_OPENING_MARK = f"(?P<mark>[{RAISED}{LOWERED}{STRUCK}{HIDDEN}])"
_ADJACENT_RUNS = re.compile(f"{_OPENING_MARK}{_UNMARKED}*(?:{END}(?P=mark){_UNMARKED}*)+")
_FRACTION = re.compile(rf"{RAISED}(?P<numerator>\d+){END}[/⁄]{LOWERED}(?P<denominator>\d+){END}")
_MARKED = re.compile(f"{_OPENING_MARK}(?P<text>{_UNMARKED}*){END}")
_READING = re.compile(f"{FURIGANA}({_UNMARKED}*){END}")
_WORDS_WITH_READINGS = re.compile(rf"(?:{_READING.pattern}\w*)+")
_ONE_TERM = re.compile(r"[-−+]?[\w.,]+")
_UNIT = re.compile(r"(?<![^\W\d])[^\W\d]{1,2}$")
"""A word of one or two letters at the end, such as `m` or `km`."""
_ABBREVIATION_ENDINGS = {"st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "me", "lle", "o", "º", "ª"}
_SUPERSCRIPTS = {"2": "²", "3": "³"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MAX_SCRIPT_LENGTH = 20
_MAX_NESTING = 3
_MIN_SHIFT_HALF_POINTS = 4


def marked(mark: str, text: str) -> str:
    """Wraps the text in a mark. An empty `mark` leaves it as it is."""
    return mark + text + END if mark else text


def mark_for_shift(half_points: int) -> str:
    """Returns the mark for text whose baseline is shifted up or down. A small shift only tidies the line."""
    if abs(half_points) < _MIN_SHIFT_HALF_POINTS:
        return ""
    return RAISED if half_points > 0 else LOWERED


def write_marked(text: str) -> str:
    """Replaces all marks, giving `10^6`, `m²`, `1st`, `H₂O`, `x_i`, `2 1/2`, `~~80~~ 60` or `東京(とうきょう)`."""
    if not _MARK.search(text):
        return text
    return "\n".join(_write_line(line) if _MARK.search(line) else line for line in text.split("\n"))


def _write_line(text: str) -> str:
    text = _ADJACENT_RUNS.sub(lambda found: found[0].replace(END + found["mark"], ""), text)
    text = _FRACTION.sub(_fraction, text)
    for _ in range(_MAX_NESTING):
        text = _MARKED.sub(_replace_marked, text)
    text = _WORDS_WITH_READINGS.sub(_readings_last, text)
    return _MARK.sub("", text)


def _fraction(found: re.Match[str]) -> str:
    follows_digit = _text_before(found)[-1:].isdecimal()
    return f"{_space_if(follows_digit)}{found['numerator']}/{found['denominator']}"


def _replace_marked(found: re.Match[str]) -> str:
    mark, whole = found["mark"], found["text"]
    if not any(map(str.isalnum, whole)):
        return whole
    text = whole.strip()
    before = "" if whole[0].isspace() else _text_before(found)
    after = "" if whole[-1].isspace() else _character_after(found)
    return whole.replace(text, _written(mark, text, before, after), 1)


def _written(mark: str, text: str, before: str, after: str) -> str:
    """Returns how marked `text` is written between the text `before` it and the character `after` it."""
    if mark in (STRUCK, HIDDEN):
        shown = f"~~{text.replace('~~', '')}~~" if mark == STRUCK else text
        return _space_if(before[-1:].isdecimal()) + shown + _space_if(after.isdecimal())
    if mark == LOWERED and text.isdecimal():
        return text.translate(_SUBSCRIPTS)
    if len(text) > _MAX_SCRIPT_LENGTH and " " in text:
        return _space_if(before[-1:].isalnum()) + text + _space_if(after.isalnum())  # Small print.
    plain = text.replace("**", "").strip("*")
    script = "_" + _parenthesized(plain) if mark == LOWERED else _superscript(plain, before)
    return script + _space_if(after.isalnum())


def _space_if(is_needed: bool) -> str:
    return " " if is_needed else ""


def _superscript(text: str, before: str) -> str:
    is_reference = restore_signs(text).startswith(("[", r"\["))
    is_decimals = text[0] in ".," and before[-1:].isdecimal()
    if is_reference or is_decimals or text.lower() in _ABBREVIATION_ENDINGS:
        return text
    if text in _SUPERSCRIPTS and _UNIT.search(before):
        return _SUPERSCRIPTS[text]
    return "^" + _parenthesized(text)


def _parenthesized(text: str) -> str:
    return text if _ONE_TERM.fullmatch(restore_signs(text)) or text.startswith("(") else f"({text})"


def _text_before(found: re.Match[str]) -> str:
    """Returns the last few characters before the match, without the asterisks of emphasis."""
    return found.string[max(found.start() - 8, 0) : found.start()].rstrip("*")


def _character_after(found: re.Match[str]) -> str:
    """Returns the next visible character, looking past up to three asterisks of emphasis or marks of hidden text."""
    return found.string[found.end() : found.end() + 4].lstrip("*" + HIDDEN)[:1]


def _readings_last(found: re.Match[str]) -> str:
    """Gathers the furigana after the whole word. A reading after each character would split the word."""
    return f"{_READING.sub('', found[0])}({' '.join(_READING.findall(found[0]))})"
