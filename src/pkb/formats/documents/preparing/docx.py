"""Word since 2007."""

import posixpath
import re
from urllib.parse import unquote

from pkb.formats.documents.preparing import ooxml
from pkb.formats.documents.preparing.markup import attribute, contents, element, start_tag
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, Prepared
from pkb.formats.format import RawFile
from pkb.formats.inline import FURIGANA

_BODY = r"(?:document\d*|footnotes|endnotes)\.xml"
_CONTROL_AROUND_CELLS = re.compile(r"<w:sdtContent>\s*<w:t[rc][\s>]")
_CONTROL_TAG = re.compile(r"</?w:sdt(?:Content)?>")
_SPECIAL_CHARACTER = re.compile(r"<w:(?P<name>noBreakHyphen|sym)\b[^<>]*/>")
_SYMBOL_FONT = {
    **{f"{code:X}": letter for code, letter in enumerate("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", ord("A"))},
    **{f"{code:X}": letter for code, letter in enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ", ord("a"))},
    "2B": "+",
    "2D": "−",
    "A3": "≤",
    "B0": "°",
    "B1": "±",
    "B3": "≥",
    "B4": "×",
    "B8": "÷",
    "B9": "≠",
    "BB": "≈",
}
_EQUATION_FIELD = re.compile(r"""instr(?:Text[^<>]{0,99}>|=["'])\s*EQ\b""", re.I)


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    styles = _styles_off_the_line(package)
    package.rewrite(_BODY, lambda xml: _mended(xml, styles))
    for xml in package.texts(r"(?:header|footer)\d*\.xml"):
        prepared.margins += ooxml.paragraphs(xml)
    for xml in package.texts(r"comments\d*\.xml"):
        for comment in element("comment").finditer(xml):
            prepared.add_comment(attribute(comment["start"], "author"), " ".join(ooxml.paragraphs(comment[0])))
    body = "".join(package.texts(_BODY))
    if "altChunk" in body:
        prepared.inserted = _inserted(package, body)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(body):
        prepared.left_out.append(EQUATION_FIELDS)
    prepared.pictures = max(body.count(":blip "), body.count(":imagedata "))
    return package.finish(prepared)


def _mended(xml: str, styles: dict[str, str]) -> str:
    if _CONTROL_AROUND_CELLS.search(xml):  # anydoc drops such rows and cells.
        xml = _CONTROL_TAG.sub("", element("sdtPr|sdtEndPr").sub("", xml))
    xml = _SPECIAL_CHARACTER.sub(_as_text, xml)
    xml = _with_furigana(xml)
    return ooxml.mark_runs(xml, styles)


def _as_text(special: re.Match[str]) -> str:
    """anydoc drops it, which makes 1020 of 10-20. A character of a font of icons only leaves a gap."""
    if special["name"] == "noBreakHyphen":
        text = "-"
    elif attribute(special[0], "font") == "Symbol":
        text = _SYMBOL_FONT.get(attribute(special[0], "char")[-2:].upper(), " ")
    else:
        text = " "
    return f'<w:t xml:space="preserve">{text}</w:t>'


def _styles_off_the_line(package: Package) -> dict[str, str]:
    xml = "".join(package.texts(r"styles\d*\.xml"))
    styles = element("style").finditer(xml) if "vertAlign" in xml else ()
    return {attribute(style["start"], "styleId"): mark for style in styles if (mark := ooxml.position_of(style[0]))}


def _with_furigana(xml: str) -> str:
    """anydoc drops the word together with its reading."""

    def as_plain_text(ruby: re.Match[str]) -> str:
        base, reading = (_joined("".join(contents(ruby[0], name))) for name in ("rubyBase", "rt"))
        return base + ooxml.mark_text(reading, FURIGANA)

    return element("ruby").sub(as_plain_text, xml) if "rubyBase" in xml else xml


def _joined(runs: str) -> str:
    """All their text as one element."""
    first = element("t").search(runs)
    return first["start"] + "".join(contents(runs, "t")) + first["end"] if first else ""


def _inserted(package: Package, body: str) -> list[RawFile]:
    paths = {}
    for name in package.names(r"document\d*\.xml\.rels"):
        folder = posixpath.dirname(posixpath.dirname(name))
        for link in start_tag("Relationship").findall(package.text(name)):
            path = posixpath.join("/", folder, unquote(attribute(link, "Target")))
            paths[attribute(link, "Id")] = posixpath.normpath(path).lstrip("/")
    used = dict.fromkeys(paths.get(attribute(chunk, "id"), "") for chunk in start_tag("altChunk").findall(body))
    return [RawFile(path, package.read(path)) for path in used]
