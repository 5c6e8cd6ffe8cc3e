"""The sentences of a text in any script, each with what its place and form say about its worth."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkb.formats.charsets import printable
from pkb.formats.note.frontmatter import read_frontmatter
from pkb.formats.note.note import texts_of
from pkb.formats.scripts import CJK_PUNCTUATION, UNSPACED
from pkb.summaries.blocks import blocks_of
from pkb.summaries.parts import cut, sample, size_of

_LEAD_CHARS = 600
_LONGEST = 450
_ROLES = re.compile(
    r"""(?:[\dIVX]+[\d.]*[ ])?(?:
      (?P<abstract>abstract|résumé|resumen|аннотация|摘\s?要)
    | (?P<conclusion>(?:\w+[ ]and[ ])?conclusions?(?:[ ]and[ \w]+)?|concluding[ ]remarks|fazit|заключение|结论)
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
_STOPS = ".!?…。！？।॥؟۔։።။។"
_CLOSERS = "\"'”’»)）」』"
# Thai has no full stop, and its space also parts clauses.
_END = re.compile(rf"[.!?…][{_CLOSERS}]*+ (?![a-zа-я])|[{_STOPS[4:]}]++(?![{_CLOSERS}])|(?<=[ก-๙]{{25}}) ")
_ABBREVIATION = re.compile(r"(?:(?<![\w'’])[^\W\d]|^\d+|\b(?:Mrs?|Ms|Dr|Prof|St|Nr|No|Figs?|Eq|al|vs|cf|pp|Inc))\. $")
_LEANS_BACK = re.compile(r"(It|They|He|She|These|Those|That|But|And|Or|So|Also|However|Then|For|See|Figure|Table)\b")
_NOT_WORDS = re.compile(r"[\d!-&(-+/:-@\[-`{-~\u2190-\u2bff]|[.,-](?! )")


class Sentence(NamedTuple):
    text: str
    worth: float
    heading: str = ""
    role: str = "body"
    """What its section is for: a group of `_ROLES`."""


def sentences_of(text: str) -> list[Sentence]:
    """At least one, and each once. Properties, headings and code count only where there is nothing else."""
    frontmatter = read_frontmatter(text[:100_000])
    properties = {key: ", ".join(texts_of(value)) for key, value in frontmatter.properties.items()}
    description = properties.pop("description", "") or properties.pop("summary", "")
    facts = "; ".join(f"{key}: {value}" for key, value in properties.items() if value and "://" not in value)
    paragraphs = list(_paragraphs(f"{description}\n\n{sample(text[frontmatter.body_start :])}"))
    found = list(_statements(paragraphs))
    found = found or [Sentence(shortened(line), _form(line)) for _, line in list(_paragraphs(facts)) or paragraphs]
    distinct: dict[str, Sentence] = {}
    for sentence in found:
        distinct.setdefault(sentence.text, sentence)
    return list(distinct.values()) or [Sentence(" ".join(printable(text.strip()[:300]).split()) or "(No text.)", 1)]


def shortened(text: str, most: int = _LONGEST) -> str:
    if len(text) <= most:
        return text
    return text[: max(text.rfind(" ", 0, most), most - 30)] + "…"


def _statements(paragraphs: list[tuple[list[str], str]]) -> Iterator[Sentence]:
    """Without references. Writers say first what matters most, in a text and in a section that sums it up."""
    heading, role = "", "body"
    said = since_year = 0  # characters
    for tags, paragraph in paragraphs:
        if "Heading" in tags:
            heading = shortened(paragraph, 140)
            if not _PAGE.fullmatch(paragraph):
                named = _ROLES.fullmatch(paragraph)
                role, since_year = str(named.lastgroup) if named else "body", 0
                said = said if role in ("body", "references") else 0
        elif role == "references":
            # In a PDF, a chapter may follow without a heading. They end where the years do.
            since_year = 0 if _YEAR.search(paragraph) else since_year + len(paragraph)
            role = "body" if since_year > 1000 else role
        elif "CodeBlock" not in tags:
            for sentence in _split(paragraph):
                worth = _form(sentence) * (0.3 if "Table" in tags or "BlockQuote" in tags else 1)
                if worth > 0.6:
                    worth *= max(2 - said / _LEAD_CHARS, 1)
                    said += len(sentence)
                shown = f"“{shortened(sentence)}”" if "BlockQuote" in tags else shortened(sentence)
                yield Sentence(shown, worth, heading, role)


def _paragraphs(text: str) -> Iterator[tuple[list[str], str]]:
    """A PDF marks neither paragraphs nor headings. Wrapped lines are joined, and a heading is known by its words."""
    for tags, lines in blocks_of(_RUN_IN_HEADING.sub(r"\n\1\n\n", printable(text))):
        may_hold_headings = "CodeBlock" not in tags and (tags == ["Paragraph"] or len(lines) > 1)
        wrapped = []
        for line, following in zip(lines, [*lines[1:], ""], strict=True):
            wrapped.append(line.lstrip("•▪◦●■ ") or line)
            if not following or not _goes_on(line, following):
                paragraph = _UNSPACED_WRAP.sub("", " ".join(wrapped))
                yield ["Heading"] if may_hold_headings and _is_heading(paragraph) else tags, paragraph
                wrapped = []


def _goes_on(line: str, following: str) -> bool:
    is_full = size_of(line) > 35 and not _is_heading(line)
    begins_anew = _is_heading(following) or _SPEAKER.match(following) or following.startswith("•")
    return following[0].islower() or (is_full and not begins_anew)


def _is_heading(line: str) -> bool:
    return bool(_ROLES.fullmatch(line) or _NUMBERED_HEADING.fullmatch(line))


def _split(paragraph: str) -> Iterator[str]:
    """In a transcript, each sentence names its speaker."""
    speaker = _SPEAKER.match(paragraph)
    start = 0
    for end in [*(stop.end() for stop in _END.finditer(paragraph)), len(paragraph)]:
        sentence = paragraph[start:end]
        if sentence.strip() and not _ABBREVIATION.search(paragraph[max(start, end - 9) : end]):
            named = speaker[0] if speaker and start else ""
            yield from (named + piece.strip() for piece in cut(sentence.strip(), 3 * _LONGEST) if piece.strip())
            start = end


def _form(sentence: str) -> float:
    """1 for a whole statement in words that can stand alone."""
    unfinished = 0.6 if size_of(sentence) > 40 else 0.3  # a label, or an entry of a menu
    ending = 1 if sentence.rstrip(_CLOSERS)[-1:] in _STOPS else unfinished
    beginning = 0.6 if sentence[0].islower() or _LEANS_BACK.match(sentence) else 1
    in_words = 1 - len(_NOT_WORDS.findall(sentence)) / len(sentence)
    return ending * beginning * min(1, in_words + 0.08) ** 4 * min(1, 300 / len(sentence))
