"""Splits a text in any script into sentences, and weights each by its form and its place."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.note import texts_of
from pkb.formats.writing_systems import CJK_PUNCTUATION, UNSPACED
from pkb.summaries.blocks import blocks_of
from pkb.summaries.parts import cut, sample, size_of

_LEAD_CHARS = 600
"""The first sentence of a text weighs double. That bonus falls to nothing over so many characters."""
_STATEMENT_WEIGHT = 0.6
"""A sentence of more than this weight is a whole statement."""
_QUOTE_OR_ROW_FACTOR = 0.3
_MOST_CHARS_WITHOUT_YEAR = 1000
"""After so many, a list of references is taken to have ended. In a PDF, a chapter may follow without a heading."""
_FULL_LINE_BYTES = 35
_LONGEST_SENTENCE = 450
_ROLE_HEADINGS = re.compile(
    r"""(?:[\dIVX]+[\d.]*[ ])?(?:
      (?P<abstract>abstract|résumé|resumen|аннотация|摘\s?要)
    | (?P<conclusion>(?:\w+[ ]and[ ])?conclusions?(?:[ ]and[ \w]+)?|concluding[ ]remarks
        |fazit|conclusión|conclusiones|заключение|выводы|结论)
    | (?P<summary>(?:executive[ ])?summary|zusammenfassung|description|overview|tl;?dr|decisions?)
    | (?P<body>introduction|background)
    | (?P<references>references|bibliography|literatur\w*|références|referencias|литература|参考文献
        |citations|sources|footnotes|see[ ]also|related[ ]topics|external[ ]links|further[ ]reading|acknowledge?ments?)
    )[:：]?""",
    re.I | re.X,
)
_RUN_IN_HEADING = re.compile(r"^\**(Abstract)\**(?: ?[.:—–]\**) ?(?=\w)", re.I | re.M)
_NUMBERED_HEADING = re.compile(r"(?:\d\d?(?:\.\d\d?)*|[IVX]+)\.? [A-Z][^\d.,:;]{3,50}")
_PAGE = re.compile(r"Page \d+")
_YEAR = re.compile(r"\b(?:19|20)\d\d")
_SPEAKER = re.compile(r"[^\W\d]{2,15}(?: [^\W\d]{1,15})?: ")
_UNSPACED_WRAP = re.compile(rf"(?<=[{UNSPACED}{CJK_PUNCTUATION}，]) (?=[{UNSPACED}])")
_OTHER_SCRIPTS_STOPS = "。！？।॥؟۔։።။។"
_STOPS = f".!?…{_OTHER_SCRIPTS_STOPS}"
_CLOSERS = "\"'”’»)）」』"
# Thai has no full stop, and its space also separates clauses. So only a space after 25 of its letters counts.
_SENTENCE_END = re.compile(
    rf"[.!?…][{_CLOSERS}]*+ (?![a-zа-я])|[{_OTHER_SCRIPTS_STOPS}]++(?![{_CLOSERS}])|(?<=[ก-๙]{{25}}) "
)
_ABBREVIATION = re.compile(r"(?:(?<![\w'’])[^\W\d]|^\d+|\b(?:Mrs?|Ms|Dr|Prof|St|Nr|No|Figs?|Eq|al|vs|cf|pp|Inc))\. $")
_NEEDS_CONTEXT = re.compile(r"(It|They|He|She|These|Those|That|But|And|Or|So|Also|However|Then|For|See|Figure|Table)\b")
_DIGITS_AND_SYMBOLS = re.compile(r"[\d!-&(-+/:-@\[-`{-~\u2190-\u2bff]|[.,-](?! )")


class Sentence(NamedTuple):
    text: str
    weight: float
    """How well it would do in a summary, whatever it is about: from 0 for a fragment to 2 for a text's opening."""
    heading: str = ""
    role: str = "body"
    """What its section is for: the name of a group in `_ROLE_HEADINGS`."""
    is_quote: bool = False


class _Paragraph(NamedTuple):
    tags: list[str]
    """As in `Block`."""
    text: str


def sentences_of(text: str) -> list[Sentence]:
    """Gives at least one sentence, and none twice. Properties, headings and code count only if there is no other."""
    frontmatter = read_frontmatter(text[:100_000])
    properties = {key: ", ".join(texts_of(value)) for key, value in frontmatter.properties.items()}
    description = _pop_ignoring_case(properties, "description") or _pop_ignoring_case(properties, "summary")
    facts = "; ".join(f"{key}: {value}" for key, value in properties.items() if value and "://" not in value)
    body = sample(text[frontmatter.body_start :])
    paragraphs = list(_paragraphs(f"{description}\n\n{body}"))
    found = list(_weighted_sentences(paragraphs))
    if not found:
        fallback = list(_paragraphs(facts)) or paragraphs
        found = [Sentence(shortened(each.text), _weight_of_form(each.text)) for each in fallback]
    if not found:
        opening = " ".join(printable(text.strip()[:300]).split())
        return [Sentence(opening or "(No text.)", weight=1)]
    distinct: dict[str, Sentence] = {}
    for sentence in found:
        distinct.setdefault(sentence.text, sentence)
    return list(distinct.values())


def shortened(text: str, most: int = _LONGEST_SENTENCE) -> str:
    """Cuts a longer text to about `most` characters, at a space if one is near."""
    if len(text) <= most:
        return text
    last_space = text.rfind(" ", 0, most)
    return text[: max(last_space, most - 30)] + "…"


def _weighted_sentences(paragraphs: list[_Paragraph]) -> Iterator[Sentence]:
    """Leaves out references. Writers say first what matters most, in a text and in a section that sums it up."""
    heading, role = "", "body"
    chars_of_lead = chars_since_year = 0
    for tags, paragraph in paragraphs:
        if "Heading" in tags:
            heading = shortened(paragraph, 140)
            if not _PAGE.fullmatch(paragraph):
                role = _role_of(paragraph)
                chars_since_year = 0
                if role not in ("body", "references"):
                    chars_of_lead = 0
        elif role == "references":
            chars_since_year = 0 if _YEAR.search(paragraph) else chars_since_year + len(paragraph)
            if chars_since_year > _MOST_CHARS_WITHOUT_YEAR:
                role = "body"
        elif "CodeBlock" not in tags:
            is_quote = "BlockQuote" in tags
            for sentence in _split_sentences(paragraph):
                weight = _weight_of_form(sentence)
                if is_quote or "Table" in tags:
                    weight *= _QUOTE_OR_ROW_FACTOR
                if weight > _STATEMENT_WEIGHT:
                    weight *= max(2 - chars_of_lead / _LEAD_CHARS, 1)
                    chars_of_lead += len(sentence)
                shown = f"“{shortened(sentence)}”" if is_quote else shortened(sentence)
                yield Sentence(shown, weight, heading, role, is_quote)


def _role_of(heading: str) -> str:
    known = _ROLE_HEADINGS.fullmatch(heading)
    return str(known.lastgroup) if known else "body"


def _pop_ignoring_case(properties: dict[str, str], name: str) -> str:
    spellings = {key.lower(): key for key in properties}
    return properties.pop(spellings[name]) if name in spellings else ""


def _paragraphs(text: str) -> Iterator[_Paragraph]:
    """Joins wrapped lines, and recognises headings by their words: a PDF marks neither paragraphs nor headings."""
    text = _RUN_IN_HEADING.sub(r"\n\1\n\n", printable(text))
    for tags, lines in blocks_of(text):
        may_hold_headings = "CodeBlock" not in tags and (tags == ["Paragraph"] or len(lines) > 1)
        wrapped = []
        for line, following in pairwise([*lines, ""]):
            wrapped.append(line.lstrip("•▪◦●■ ") or line)
            if not following or not _is_wrapped(line, following):
                paragraph = _UNSPACED_WRAP.sub("", " ".join(wrapped))
                is_heading = may_hold_headings and _is_heading(paragraph)
                yield _Paragraph(["Heading"] if is_heading else tags, paragraph)
                wrapped = []


def _is_wrapped(line: str, following: str) -> bool:
    """Whether the following line continues the paragraph of this one."""
    is_full = size_of(line) > _FULL_LINE_BYTES and not _is_heading(line)
    begins_anew = _is_heading(following) or _SPEAKER.match(following) or following.startswith("•")
    return following[0].islower() or (is_full and not begins_anew)


def _is_heading(line: str) -> bool:
    return bool(_ROLE_HEADINGS.fullmatch(line) or _NUMBERED_HEADING.fullmatch(line))


def _split_sentences(paragraph: str) -> Iterator[str]:
    """In a transcript, the speaker's name is repeated before each sentence."""
    speaker = _SPEAKER.match(paragraph)
    ends = [stop.end() for stop in _SENTENCE_END.finditer(paragraph)]
    start = 0
    for end in [*ends, len(paragraph)]:
        sentence = paragraph[start:end].strip()
        last_chars = paragraph[max(start, end - 9) : end]  # Enough for the longest abbreviation.
        if not sentence or _ABBREVIATION.search(last_chars):
            continue
        prefix = speaker[0] if speaker and start else ""
        for piece in cut(sentence, 3 * _LONGEST_SENTENCE):  # In bytes, of which a character may take three.
            if piece.strip():
                yield prefix + piece.strip()
        start = end


def _weight_of_form(sentence: str) -> float:
    """1 for a whole statement in words that can stand alone. Each shortcoming is a factor below 1."""
    if sentence.rstrip(_CLOSERS)[-1:] in _STOPS:
        for_ending = 1.0
    elif size_of(sentence) > 40:
        for_ending = 0.6
    else:
        for_ending = 0.3  # It is a label, or an entry of a menu.
    for_beginning = 0.6 if sentence[0].islower() or _NEEDS_CONTEXT.match(sentence) else 1
    share_of_words = 1 - len(_DIGITS_AND_SYMBOLS.findall(sentence)) / len(sentence)
    for_symbols = min(1, share_of_words + 0.08) ** 4  # Up to 8% cost nothing, and more cost much.
    for_length = min(1, 300 / len(sentence))
    return for_ending * for_beginning * for_symbols * for_length
