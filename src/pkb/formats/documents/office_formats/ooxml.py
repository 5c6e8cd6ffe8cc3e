"""What `.docx`, `.xlsx` and `.pptx` share (Office Open XML, ECMA-376): runs of text, and embedded objects."""

import re
from collections.abc import Mapping
from html import unescape

from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.xml_patterns import PREFIX, attribute, element, start_tag, with_marks
from pkb.formats.inline_marks import HIDDEN, LOWERED, RAISED, STRUCK, mark_for_shift

_BASELINE = re.compile(r"""baseline=["']-?[1-9]""")
_POSITION = re.compile(r':position \w+:val="(-?[1-9]\d{0,3})"')
_IS_ON = rf"""(?: {PREFIX}val=["'](?:1|true|on)["'])?\s*/>"""
_HIDDEN = re.compile(f":vanish{_IS_ON}")
_STRUCK = re.compile(rf"""<{PREFIX}d?strike{_IS_ON}| strike=["'](?:sng|dbl)""")
_TEXT_OR_GAP = re.compile(rf"<{PREFIX}t(?:\s[^<>]*)?>([^<]*)|</{PREFIX}(p)>|<{PREFIX}(tab|ptab|br|cr|noBreakHyphen)\b")
_EMBEDDING = re.compile(r"""/relationships/(?:oleObject|package)["']""")


def mark_runs(xml: str, styles: Mapping[str, str] = {}) -> str:
    """Marks the raised, lowered and hidden runs. `styles` maps the ids of character styles to their marks."""
    if not (_may_have_marks(xml) or any(style in xml for style in styles)):
        return xml

    def mark_run(run: re.Match[str]) -> str:
        mark = mark_of(run[0])
        if mark is None and (style := start_tag("rStyle").search(run[0])):
            mark = styles.get(attribute(style[0], "val"))
        return mark_text(run[0], mark) if mark else run[0]

    return element("r").sub(mark_run, xml)


def mark_struck_runs(xml: str) -> str:
    """Marks the struck runs. It is for side text and cells, where anydoc does not mark them."""
    if "strike" not in xml:
        return xml
    return element("r").sub(lambda run: mark_text(run[0], STRUCK) if is_struck(run[0]) else run[0], xml)


def is_struck(properties: str) -> bool:
    return bool(_STRUCK.search(properties))


def _may_have_marks(xml: str) -> bool:
    return bool("vertAlign" in xml or _HIDDEN.search(xml) or _POSITION.search(xml) or _BASELINE.search(xml))


def mark_of(properties: str) -> str | None:
    """The mark that the properties of a run or a style call for.

    It is "" if they call for ordinary text, and None if they say nothing, so that a style may decide.
    """
    if _HIDDEN.search(properties):
        return HIDDEN
    if "vertAlign" in properties and (alignment := start_tag("vertAlign").search(properties)):
        return {"superscript": RAISED, "subscript": LOWERED}.get(attribute(alignment[0], "val"), "")
    if offset := _BASELINE.search(properties):
        return LOWERED if "-" in offset[0] else RAISED
    if shift := _POSITION.search(properties):
        return mark_for_shift(int(shift[1]))
    return None


def mark_text(xml: str, mark: str) -> str:
    """Marks the content of every text element in `xml`."""
    return with_marks(xml, "t", lambda tag: mark)


def paragraphs(xml: str, styles: Mapping[str, str] = {}) -> list[str]:
    """The text of each paragraph that has any, with its marks."""
    xml = mark_struck_runs(mark_runs(xml, styles))
    pieces = []
    for text, paragraph_end, gap in _TEXT_OR_GAP.findall(element("Fallback").sub("", xml)):
        if paragraph_end:
            pieces.append("\0")
        elif gap:
            pieces.append("-" if gap == "noBreakHyphen" else " ")
        else:
            pieces.append(unescape(text))
    return [paragraph for paragraph in "".join(pieces).split("\0") if paragraph.strip()]


def has_embedded_objects(package: Package) -> bool:
    """Whether a file is embedded in the package. The workbook behind a chart does not count."""
    return any(map(_EMBEDDING.search, package.texts(r"(?!chart)[^/]*\.rels")))
