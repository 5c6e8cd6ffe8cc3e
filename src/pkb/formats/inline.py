"""Raised, lowered, struck and hidden text, and furigana, as Markdown in which no number runs into its neighbour.

How such text is written depends on what stands around it. So a reader only marks it, and `write_marked` writes it once
the text is whole.
"""

import re

from pkb.formats.literals import with_signs

# Unicode keeps these characters for a program's inner use.
RAISED, LOWERED, STRUCK, FURIGANA, END, HIDDEN = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4\ufdd5"

_MARK = re.compile("[\ufdd0-\ufdd5]")
_TEXT = "[^\ufdd0-\ufdd5]"
_CONTINUED = re.compile(f"([{RAISED}{LOWERED}{STRUCK}{HIDDEN}]){_TEXT}*(?:{END}\\1{_TEXT}*)+")
_FRACTION = re.compile(rf"{RAISED}(\d+){END}[/⁄]{LOWERED}(\d+){END}")
_MARKED = re.compile(f"([{RAISED}{LOWERED}{STRUCK}{HIDDEN}])({_TEXT}*){END}")
_READING = re.compile(f"{FURIGANA}({_TEXT}*){END}")
_WORDS_WITH_READINGS = re.compile(rf"(?:{_READING.pattern}\w*)+")
_ONE_TERM = re.compile(r"[-−+]?[\w.,]+")
_UNIT = re.compile(r"(?<![^\W\d])[^\W\d]{1,2}$")
_ABBREVIATION_ENDINGS = {"st", "nd", "rd", "th", "e", "er", "re", "ère", "ème", "me", "lle", "o", "º", "ª"}
_SUPERSCRIPTS = {"2": "²", "3": "³"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LONGEST_SCRIPT = 20
_MAX_NESTING = 3
_SMALLEST_SHIFT = 4


def marked(mark: str, text: str) -> str:
    return mark + text + END if mark else text


def mark_for_shift(half_points: int) -> str:
    """For text that was moved up or down by a distance. A small one only tidies the line."""
    if abs(half_points) < _SMALLEST_SHIFT:
        return ""
    return RAISED if half_points > 0 else LOWERED


def write_marked(text: str) -> str:
    """`10^6`, `m²`, `1st`, `H₂O`, `x_i`, `2 1/2`, `~~80~~ 60` and `東京(とうきょう)`."""
    if not _MARK.search(text):
        return text
    return "\n".join(_write_line(line) if _MARK.search(line) else line for line in text.split("\n"))


def _write_line(text: str) -> str:
    text = _CONTINUED.sub(lambda found: found[0].replace(END + found[1], ""), text)
    text = _FRACTION.sub(_fraction, text)
    for _ in range(_MAX_NESTING):
        text = _MARKED.sub(_in_context, text)
    text = _WORDS_WITH_READINGS.sub(_readings_last, text)
    return _MARK.sub("", text)


def _fraction(found: re.Match[str]) -> str:
    return f"{_gap(_before(found)[-1:].isdecimal())}{found[1]}/{found[2]}"


def _in_context(found: re.Match[str]) -> str:
    mark, whole = found[1], found[2]
    if not any(map(str.isalnum, whole)):
        return whole
    text = whole.strip()
    before = "" if whole[0].isspace() else _before(found)
    after = "" if whole[-1].isspace() else found.string[found.end() : found.end() + 4].lstrip("*" + HIDDEN)[:1]
    return whole.replace(text, _written(mark, text, before, after), 1)


def _written(mark: str, text: str, before: str, after: str) -> str:
    if mark in (STRUCK, HIDDEN):
        shown = f"~~{text.replace('~~', '')}~~" if mark == STRUCK else text
        return _gap(before[-1:].isdecimal()) + shown + _gap(after.isdecimal())
    if mark == LOWERED and text.isdecimal():
        return text.translate(_SUBSCRIPTS)
    if len(text) > _LONGEST_SCRIPT and " " in text:
        return _gap(before[-1:].isalnum()) + text + _gap(after.isalnum())  # Small print.
    plain = text.replace("**", "").strip("*")
    script = "_" + _grouped(plain) if mark == LOWERED else _raised(plain, before)
    return script + _gap(after.isalnum())


def _gap(is_needed: bool) -> str:
    return " " if is_needed else ""


def _raised(text: str, before: str) -> str:
    is_reference = with_signs(text).startswith(("[", r"\["))
    is_decimals = text[0] in ".," and before[-1:].isdecimal()
    if is_reference or is_decimals or text.lower() in _ABBREVIATION_ENDINGS:
        return text
    if text in _SUPERSCRIPTS and _UNIT.search(before):
        return _SUPERSCRIPTS[text]
    return "^" + _grouped(text)


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(with_signs(text)) or text.startswith("(") else f"({text})"


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 8, 0) : found.start()].rstrip("*")


def _readings_last(found: re.Match[str]) -> str:
    """A reading after each character would split the words."""
    return f"{_READING.sub('', found[0])}({' '.join(_READING.findall(found[0]))})"
