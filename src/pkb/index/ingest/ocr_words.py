"""Separates the words that Tesseract really read from noise, by its confidence in each word."""

import re
from collections import defaultdict
from statistics import median
from typing import NamedTuple

DOUBT = "(?)"
"""Follows a number that may have been misread."""

# Levels of Tesseract's confidence, which goes from 0 to 100.
_SURE = 80
_DOUBTFUL = 60
_NOISE = 30

_LEAST_SCORE = 4
"""With fewer sure letters than this, a picture has no text."""
_PAGE_OF_WORDS = 80
"""With fewer sure words than this, a picture is not a page of prose."""
_LEAST_VARIETY = 8
"""Words with fewer different letters than this in all are a pattern, not writing."""
_LEAST_VARIETY_OF_NAME = 5
_DIGIT = re.compile(r"\d")
_GARBLED_AMOUNT = re.compile(r"[-$£€]?(?:\d{3,6}|\d+[.,]\d)")
"""An amount that has lost its decimal point or its last digit."""
_AMOUNT = re.compile(r"\d[.,]\d\d")
_NAME = re.compile(r"[^\W\d]{2}")
_SPLIT_AMOUNT = re.compile(r"[-$£€]?\d+(?: [.,]|[.,] )\d\d")


class _Word(NamedTuple):
    text: str
    confidence: float
    left: int
    right: int
    height: int
    may_be_garbled: bool = False

    @property
    def letters(self) -> int:
        return sum(map(str.isalnum, self.text))

    @property
    def score(self) -> int:
        """The number of letters, if the word can be trusted.

        Any speck may pass for a letter or two, so short words count only in scripts that have words that short.
        """
        is_long_enough = self.letters >= 3 or not self.text.isascii()
        return self.letters if is_long_enough and self.confidence >= _SURE else 0

    @property
    def is_monotonous(self) -> bool:
        """Whether it repeats a few letters. A fence reads as `IIII`, and a column of text seen sideways as `oooo`."""
        different = len(set(filter(str.isalnum, self.text.lower())))
        return self.letters > 1 and different <= max(self.letters / 3, 1)

    def may_be_name(self, usual_height: float) -> bool:
        """Tesseract has little confidence in a word that its dictionary lacks, however clear the letters are."""
        variety = set(filter(str.isalpha, self.text.lower()))
        is_usual_size = 0.8 * usual_height <= self.height <= 1.5 * usual_height
        return is_usual_size and len(variety) >= _LEAST_VARIETY_OF_NAME and not self.is_monotonous

    @property
    def shown(self) -> str:
        """The text, marked if it is a doubtful number. A misread word looks wrong, but a misread number does not."""
        is_doubtful_number = self.confidence < _DOUBTFUL and _DIGIT.search(self.text)
        return self.text + DOUBT if is_doubtful_number or self.may_be_garbled else self.text


class OcrResult:
    """The words that one run of Tesseract found, parsed from its TSV output."""

    def __init__(self, tsv: str) -> None:
        lines: dict[tuple[str, str, str], list[_Word]] = defaultdict(list)
        for row in tsv.split("\n")[1:]:
            match row.rstrip("\r").split("\t"):
                case [_, _, block, paragraph, line, _, left, _, width, height, confidence, text] if text.strip():
                    word = _Word(text.strip(), float(confidence), int(left), int(left) + int(width), int(height))
                    lines[block, paragraph, line].append(word)
        self._lines = [_with_whole_amounts(line) for line in lines.values()]
        self._paragraph_of_line = [(block, paragraph) for block, paragraph, _ in lines]
        _mark_garbled_amounts(self._lines)
        self._words = [word for line in self._lines for word in line]
        self.letters = sum(word.letters for word in self._words)
        self.score = sum(word.score for word in self._words)
        """How many letters Tesseract is sure of."""
        self.upright_score = sum(word.score for word in self._words if not word.is_monotonous)
        """The same without monotonous words, which do not tell which way is up."""

    @property
    def is_sure(self) -> bool:
        """Whether at least half of the letters are sure. Upside-down text gives as many letters, but few sure ones."""
        return self.upright_score >= max(_LEAST_SCORE, self.letters / 2)

    @property
    def is_mostly_guessed(self) -> bool:
        """Whether it saw words, and could read few of them. Numbers do not count, since most scripts share them."""
        words = [word for word in self._words if sum(map(str.isalpha, word.text)) >= 3]
        variety = {letter for word in words for letter in word.text.lower() if letter.isalpha()}
        is_unsure = sum(word.score for word in words) < sum(word.letters for word in words) / 2
        return is_unsure and len(variety) >= _LEAST_VARIETY

    @property
    def may_have_columns(self) -> bool:
        """Whether it is a page of prose, and no receipt or table."""
        words = [word for word in self._words if word.score]
        numbers = [word for word in words if _DIGIT.search(word.text)]
        return len(words) >= _PAGE_OF_WORDS and len(numbers) < len(words) / 10

    @property
    def named_amounts(self) -> int:
        """How many lines have both an amount and a word."""
        lines = (" ".join(word.text for word in line) for line in self._lines)
        return sum(bool(_AMOUNT.search(line) and _NAME.search(line)) for line in lines)

    @property
    def text(self) -> str:
        """The lines without their noise, which suits a photo."""
        if self.score < _LEAST_SCORE:
            return ""
        usual_height = median(word.height for word in self._words if word.score) if self.is_sure else None
        return "\n".join(filter(None, (_text_of(line, usual_height) for line in self._lines)))

    @property
    def paragraphs(self) -> list[str]:
        """Every word, which suits a scan: that shows nothing but paper, so what is faint there is not noise."""
        paragraphs: dict[tuple[str, str], list[str]] = defaultdict(list)
        for paragraph, line in zip(self._paragraph_of_line, self._lines, strict=True):
            paragraphs[paragraph].append(" ".join(word.shown for word in line))
        return ["\n".join(lines) for lines in paragraphs.values()]


def _with_whole_amounts(line: list[_Word]) -> list[_Word]:
    """Joins amounts such as `84 .80`. In a fixed-width font, Tesseract may take the room at a point for a space."""
    words = line[:1]
    for word in line[1:]:
        before = words[-1]
        is_close = word.left - before.right < before.height / 2
        if is_close and _SPLIT_AMOUNT.fullmatch(f"{before.text} {word.text}"):
            confidence = min(before.confidence, word.confidence)
            words[-1] = before._replace(text=before.text + word.text, confidence=confidence, right=word.right)
        else:
            words.append(word)
    return words


def _mark_garbled_amounts(lines: list[list[_Word]]) -> None:
    """Marks numbers that stand out in a column of amounts. Tesseract is as sure of 7414 or 74.1 as of 74.14."""
    has_amount = [any(_AMOUNT.search(word.text) for word in line) for line in lines]
    for place, line in enumerate(lines):
        is_among_amounts = any(has_amount[max(place - 2, 0) : place + 3])  # Two lines up or down.
        if is_among_amounts and not has_amount[place] and _GARBLED_AMOUNT.fullmatch(line[-1].text):
            line[-1] = line[-1]._replace(may_be_garbled=True)
            has_amount[place] = True


def _text_of(line: list[_Word], usual_height: float | None) -> str:
    """Returns a line without the noise at its ends, where the table shows beside the paper, or "" if all is noise.

    `usual_height` is the height of a typical word, and is given only if the picture is legible as a whole.
    """
    best = max(line, key=lambda word: (word.score, word.letters > 0, word.confidence))
    letters = sum(word.letters for word in line)
    legible = sum(word.letters for word in line if word.confidence >= _DOUBTFUL)
    has_amount = any(_AMOUNT.search(word.text) for word in line)
    has_name = usual_height and any(word.may_be_name(usual_height) for word in line)
    is_mostly_legible = legible > max(0.7 * letters, 1)
    if not (best.score or has_amount or has_name or is_mostly_legible):
        return ""

    def is_word(word: _Word) -> bool:
        is_in_line = 0.6 * best.height <= word.height <= 1.8 * best.height
        # The box of a label grows where it touches a rule, as that of a total often does.
        is_label = has_amount and word.letters >= 4 and word.height > best.height and not word.is_monotonous
        is_likely = word.confidence >= _NOISE or word.letters >= 3
        return word.letters > 0 and (word.confidence >= _SURE or is_label or (is_in_line and is_likely))

    places = [place for place, word in enumerate(line) if is_word(word) or _AMOUNT.search(word.text)]
    return " ".join(word.shown for word in line[places[0] : places[-1] + 1]) if places else ""
