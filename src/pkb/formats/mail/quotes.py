"""Folding the quotes of a thread that only repeat what was said before."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from pkb.formats.scripts import UNSPACED

FOLDED = "[quoted text folded]"

_FROM = "From|Von|De|Van|Da|Fra|Från|Od|От|发件人|差出人"
_OTHER_FIELDS = (
    "Sent|Date|To|Cc|Subject|Importance|Reply-To|Gesendet|Datum|An|Betreff|Envoyé|À|Objet|Enviado(?: el)?|Para|"
    "Asunto|Assunto|Verzonden|Aan|Onderwerp|Inviato|A|Oggetto|Sendt|Til|Emne|Skickat|Till|Ämne|Wysłano|Do|Temat|"
    "Отправлено|Кому|Копия|Тема|发送时间|收件人|抄送|主题|送信日時|宛先|件名"
)
# Outlook marks no line as quoted: it writes these headers, and the whole earlier message below them.
_TAIL_HEADERS = re.compile(
    rf"""^((?:[> ]*(?:-{{2,}}[^\n-]{{5,40}}-{{2,}}|_{{10,}})[ ]*\n(?:[> ]*\n)?)?
    [> ]*\**(?:{_FROM})\s?[:：].*
    (?:(?:\n(?![> ]*\**\w+\s?:).*@.*)?\n[> ]*\**(?:{_OTHER_FIELDS.replace(" ", "[ ]")})\s?[:：].*)+)\n?""",
    re.M | re.X,
)
# Mail programs add and drop the targets of links as they quote.
_LINK_TARGET = re.compile(r"<(?:mailto:|https?://)[^<>\s]*>|\]\([^()\s]*\)")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_PHRASE = 4


@dataclass(slots=True)
class _Block:
    text: str
    quoted: bool
    repeats: bool | None
    """None for blank lines and the headers above a quote, which go with what follows them."""


class _Stretch(NamedTuple):
    """Whole lines."""

    text: str
    is_folded: bool


class _Said:
    """Every short run of words so far, so that a quote is known however it was wrapped or trimmed."""

    def __init__(self) -> None:
        self.paragraphs: set[str] = set()
        self.phrases: set[tuple[str, ...]] = set()

    def add(self, text: str) -> None:
        words = _words(text)
        for length in range(1, _PHRASE + 1):
            self.phrases.update(_phrases(words, length))

    def holds(self, paragraph: str) -> bool:
        if paragraph not in self.paragraphs:
            words = _words(paragraph)
            if not words or not self.phrases.issuperset(_phrases(words, min(len(words), _PHRASE))):
                return False
            self.paragraphs.add(paragraph)
        return True


def fold_quotes(texts: list[str]) -> list[str]:
    """`texts` are the messages of a thread, the oldest first."""
    return list(map(_folded_text, _stretches(texts)))


def repeated_lines(texts: list[str]) -> list[list[range]]:
    """For each of the texts, the lines that `fold_quotes` folds. They count from 0."""
    return [list(_lines_of_folds(stretches)) for stretches in _stretches(texts)]


def _stretches(texts: list[str]) -> Iterator[list[_Stretch]]:
    said = _Said()
    for text in texts:
        runs = groupby(_blocks(text, said), key=lambda block: block.quoted)
        stretches = [stretch for _, run in runs for stretch in _fold(list(run))]
        yield stretches
        said.add(_folded_text(stretches))


def _folded_text(stretches: list[_Stretch]) -> str:
    def mark_for(text: str) -> str:
        return FOLDED if text.partition("\n")[0].strip() else f"\n{FOLDED}"

    return "\n".join(mark_for(text) if is_folded else text for text, is_folded in stretches)


def _lines_of_folds(stretches: list[_Stretch]) -> Iterator[range]:
    start = 0
    for text, is_folded in stretches:
        end = start + text.count("\n") + 1
        if is_folded:
            yield range(start, end)
        start = end


def _blocks(text: str, said: _Said) -> Iterator[_Block]:
    in_tail = False
    for index, section in enumerate(_TAIL_HEADERS.split(text)):
        if index % 2:
            in_tail = in_tail or not section.startswith(">")
            yield _Block(section, True, None)
        elif section:
            for (depth, blank), group in groupby(section.removesuffix("\n").split("\n"), key=_depth_and_blank):
                lines, quoted = list(group), in_tail or depth > 0
                paragraph = " ".join(line.lstrip("> ") for line in lines)
                yield _Block("\n".join(lines), quoted, None if blank else quoted and said.holds(paragraph))


def _fold(run: list[_Block]) -> Iterator[_Stretch]:
    repeated = [block.text for block in run if block.repeats]
    # In a quote from elsewhere, a "Thanks" that was also said here is chance.
    by_chance = any(block.repeats is False for block in run) and all(len(_words(t)) < _PHRASE for t in repeated)
    decided: list[_Stretch] = []
    waiting: list[str] = []
    folding = False
    for block in run:
        waiting.append(block.text)
        if block.repeats is not None:
            folding = block.repeats and not by_chance
            decided += [_Stretch(text, folding) for text in waiting]
            waiting = []
    for text in waiting:
        folding = folding and not text.strip("> \n")
        decided.append(_Stretch(text, folding))
    for is_folded, group in groupby(decided, key=lambda stretch: stretch.is_folded):
        yield _Stretch("\n".join(stretch.text for stretch in group), is_folded)


def _depth_and_blank(line: str) -> tuple[int, bool]:
    content = line.lstrip("> \t\xa0")
    return line.count(">", 0, len(line) - len(content)), not content.strip("-_`[]. ")


def _words(text: str) -> list[str]:
    return _WORD.findall(_LINK_TARGET.sub(" ", text).casefold())


def _phrases(words: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)
