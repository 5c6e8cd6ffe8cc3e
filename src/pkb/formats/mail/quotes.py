"""Folds the quotes in a thread that only repeat what an earlier message said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from pkb.formats.mail.quote_marks import with_plain_marks
from pkb.formats.writing_systems import UNSPACED

FOLDED = "[quoted text folded]"

_FROM = "From|Von|De|Van|Da|Fra|Från|Od|От|发件人|差出人"
_OTHER_FIELDS = (
    "Sent|Date|To|Cc|Subject|Importance|Reply-To|Gesendet|Datum|An|Betreff|Envoyé|À|Objet|Enviado(?: el)?|Para|"
    "Asunto|Assunto|Verzonden|Aan|Onderwerp|Inviato|A|Oggetto|Sendt|Til|Emne|Skickat|Till|Ämne|Wysłano|Do|Temat|"
    "Отправлено|Кому|Копия|Тема|发送时间|收件人|抄送|主题|送信日時|宛先|件名"
)
# Outlook marks no line as quoted. It writes these headers, and below them the whole earlier message: the tail.
_TAIL_HEADERS = re.compile(
    rf"""
    ^(
      (?: [> ]*(?:-{{2,}}[^\n-]{{5,40}}-{{2,}}|_{{10,}})[ ]*\n      # -----Original Message-----, or underscores
          (?:[> ]*\n)?
      )?
      [> ]*\**(?:{_FROM})\s?[:：].*
      (?: (?:\n(?![> ]*\**\w+\s?:).*@.*)?                           # a list of addresses that was wrapped
          \n[> ]*\**(?:{_OTHER_FIELDS.replace(" ", "[ ]")})\s?[:：].*
      )+
    )\n?""",
    re.MULTILINE | re.VERBOSE,
)
# Mail programs add and drop the targets of links as they quote.
_LINK_TARGET = re.compile(r"<(?:mailto:|https?://)[^<>\s]*>|\]\([^()\s]*\)")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_PHRASE_WORDS = 4


class _Line(NamedTuple):
    written: str
    plain: str
    """The same with `> ` for each quote mark that names who is quoted."""


@dataclass(slots=True)
class _Block:
    """A paragraph at one quote depth, a run of blank lines, or the headers above a tail."""

    text: str
    quoted: bool
    repeats: bool | None
    """Whether it quotes an earlier message. None for blank lines and headers, which go with what follows them."""


class _Segment(NamedTuple):
    """Some whole lines, which are either all folded or all kept."""

    text: str
    is_folded: bool


class _EarlierText:
    """The thread so far as short phrases, so that a quote is recognised however it was wrapped or trimmed."""

    def __init__(self) -> None:
        self.paragraphs: set[str] = set()
        self.phrases: set[tuple[str, ...]] = set()

    def add(self, text: str) -> None:
        words = _words(with_plain_marks(text))
        for length in range(1, _PHRASE_WORDS + 1):
            self.phrases.update(_phrases(words, length))

    def contains(self, paragraph: str) -> bool:
        """Whether every phrase of the paragraph has occurred before."""
        if paragraph not in self.paragraphs:
            words = _words(paragraph)
            if not words or not self.phrases.issuperset(_phrases(words, min(len(words), _PHRASE_WORDS))):
                return False
            self.paragraphs.add(paragraph)
        return True


def fold_quotes(texts: list[str]) -> list[str]:
    """Returns the texts of a thread, which come oldest first, with `FOLDED` in place of each repeated quote."""
    return list(map(_folded_text, _segments(texts)))


def repeated_lines(texts: list[str]) -> list[list[range]]:
    """Returns, for each of the texts, the ranges of lines that `fold_quotes` folds. Lines count from 0."""
    return [list(_lines_of_folds(segments)) for segments in _segments(texts)]


def _segments(texts: list[str]) -> Iterator[list[_Segment]]:
    earlier = _EarlierText()
    for text in texts:
        runs = groupby(_blocks(text, earlier), key=lambda block: block.quoted)
        segments = [segment for _, run in runs for segment in _fold(list(run))]
        yield segments
        earlier.add(_folded_text(segments))


def _folded_text(segments: list[_Segment]) -> str:
    def mark_for(text: str) -> str:
        return FOLDED if text.partition("\n")[0].strip() else f"\n{FOLDED}"

    return "\n".join(mark_for(text) if is_folded else text for text, is_folded in segments)


def _lines_of_folds(segments: list[_Segment]) -> Iterator[range]:
    start = 0
    for text, is_folded in segments:
        end = start + text.count("\n") + 1
        if is_folded:
            yield range(start, end)
        start = end


def _blocks(text: str, earlier: _EarlierText) -> Iterator[_Block]:
    in_tail = False
    for index, section in enumerate(_TAIL_HEADERS.split(text)):
        is_headers = index % 2 == 1  # `split` puts the pattern's group between the other sections.
        if is_headers:
            in_tail = in_tail or not section.startswith(">")
            yield _Block(section, quoted=True, repeats=None)
        elif section:
            lines = [_Line(line, with_plain_marks(line)) for line in section.removesuffix("\n").split("\n")]
            for (depth, blank), group in groupby(lines, key=_depth_and_blank):
                written, plain = zip(*group, strict=True)
                quoted = in_tail or depth > 0
                paragraph = " ".join(line.lstrip("> ") for line in plain)
                repeats = None if blank else quoted and earlier.contains(paragraph)
                yield _Block("\n".join(written), quoted, repeats)


def _fold(run: list[_Block]) -> Iterator[_Segment]:
    """Decides which blocks of one quote are folded, and merges the neighbours that agree."""
    repeated = [block.text for block in run if block.repeats]
    # In a quote from outside the thread, a "Thanks" that also occurs in the thread is a coincidence.
    has_new_text = any(block.repeats is False for block in run)
    is_coincidence = has_new_text and all(len(_words(text)) < _PHRASE_WORDS for text in repeated)
    decided: list[_Segment] = []
    waiting: list[str] = []
    folding = False
    for block in run:
        waiting.append(block.text)
        if block.repeats is not None:
            folding = block.repeats and not is_coincidence
            decided += [_Segment(text, folding) for text in waiting]
            waiting = []
    for text in waiting:
        folding = folding and not with_plain_marks(text).strip("> \n")
        decided.append(_Segment(text, folding))
    for is_folded, group in groupby(decided, key=lambda segment: segment.is_folded):
        yield _Segment("\n".join(segment.text for segment in group), is_folded)


def _depth_and_blank(line: _Line) -> tuple[int, bool]:
    """Returns a line's quote depth, and whether it holds nothing but marks and rules."""
    content = line.plain.lstrip("> \t\xa0")
    marks = line.plain.removesuffix(content)
    return marks.count(">"), not content.strip("-_`[]. ")


def _words(text: str) -> list[str]:
    return _WORD.findall(_LINK_TARGET.sub(" ", text).casefold())


def _phrases(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    """Yields every run of `length` consecutive words."""
    return zip(*(words[start:] for start in range(length)), strict=False)
