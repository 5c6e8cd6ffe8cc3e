"""Word since 2007."""

import posixpath
import re
from html import escape
from urllib.parse import unquote

from pkb.formats.documents.preparing import ooxml
from pkb.formats.documents.preparing.markup import attribute, contents, element, start_tag
from pkb.formats.documents.preparing.package import Package
from pkb.formats.documents.preparing.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.preparing.symbols import SYMBOLS, in_symbol_font
from pkb.formats.format import RawFile
from pkb.formats.inline import FURIGANA, STRUCK

_BODY = r"(?:document\d*|footnotes|endnotes)\.xml"
_MARGINS = r"(?:header|footer)\d*\.xml"
_CONTROL_AROUND_CELLS = re.compile(r"<w:sdtContent>\s*<w:t[rc][\s>]")
_CONTROL_TAG = re.compile(r"</?w:sdt(?:Content)?>")
_SPECIAL_CHARACTER = re.compile(r"<w:(?P<name>noBreakHyphen|sym)\b[^<>]*/>")
_SYMBOL_FONT = ':ascii="Symbol"'
_CODE = re.compile("[0-9A-Fa-f]{2,4}")
_EQUATION_FIELD = re.compile(r"""instr(?:Text[^<>]{0,99}>|=["'])\s*EQ\b""", re.I)
_SYMBOL_FIELD = re.compile(r"SYMBOL \d+ \\f")


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    styles, struck_styles = _styles(package)
    side_styles = struck_styles | styles
    package.rewrite(_BODY, lambda xml: ooxml.mark_runs(_mended(xml), styles))
    for xml in package.texts(_MARGINS):
        prepared.margins += ooxml.paragraphs(_mended(xml), side_styles)
    for xml in package.texts(r"comments\d*\.xml"):
        for comment in element("comment").finditer(xml):
            paragraphs = ooxml.paragraphs(_mended(comment[0]), side_styles)
            prepared.add_comment(attribute(comment["start"], "author"), " ".join(paragraphs))
    body = "".join(package.texts(_BODY))
    prepared.text_boxes += _word_art(body + "".join(package.texts(_MARGINS)))
    if "altChunk" in body:
        prepared.inserted = _inserted(package, body)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(body):
        prepared.left_out.append(EQUATION_FIELDS)
    if _SYMBOL_FIELD.search(body):
        prepared.left_out.append(SYMBOL_CHARACTERS)
    prepared.pictures = max(body.count(":blip "), body.count(":imagedata "))
    return package.finish(prepared)


def _mended(xml: str) -> str:
    if _CONTROL_AROUND_CELLS.search(xml):  # anydoc drops such rows and cells.
        xml = _CONTROL_TAG.sub("", element("sdtPr|sdtEndPr").sub("", xml))
    if _SYMBOL_FONT in xml:
        xml = element("r").sub(lambda run: in_symbol_font(run[0]) if _SYMBOL_FONT in run[0] else run[0], xml)
    xml = _SPECIAL_CHARACTER.sub(_as_text, xml)
    return _with_furigana(xml)


def _as_text(special: re.Match[str]) -> str:
    """anydoc drops it, which makes 1020 of 10-20. A character of a font of icons only leaves a gap."""
    if special["name"] == "noBreakHyphen":
        text = "-"
    elif attribute(special[0], "font") == "Symbol" and (code := _CODE.match(attribute(special[0], "char"))):
        text = escape(SYMBOLS.get(int(code[0], 16), " "))
    else:
        text = " "
    return f'<w:t xml:space="preserve">{text}</w:t>'


def _styles(package: Package) -> tuple[dict[str, str], dict[str, str]]:
    """The marks of those that raise, lower or hide, and of those that strike."""
    xml = "".join(package.texts(r"styles\d*\.xml"))
    marks, struck = {}, {}
    may_matter = "vertAlign" in xml or ":vanish" in xml or "strike" in xml
    for style in re.split(r":style(?=\s)", xml)[1:] if may_matter else ():
        if mark := ooxml.mark_of(style):
            marks[attribute(style, "styleId")] = mark
        elif "strike" in style and ooxml.is_struck(style):
            struck[attribute(style, "styleId")] = STRUCK
    return marks, struck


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


def _word_art(xml: str) -> list[str]:
    """A watermark is one, and is repeated in each header."""
    paths = start_tag("textpath").findall(xml) if "textpath" in xml else []
    return list(dict.fromkeys(attribute(path, "string") for path in paths))


def _inserted(package: Package, body: str) -> list[RawFile]:
    paths = {}
    for name in package.names(r"document\d*\.xml\.rels"):
        folder = posixpath.dirname(posixpath.dirname(name))
        for link in start_tag("Relationship").findall(package.text(name)):
            path = posixpath.join("/", folder, unquote(attribute(link, "Target")))
            paths[attribute(link, "Id")] = posixpath.normpath(path).lstrip("/")
    used = dict.fromkeys(paths.get(attribute(chunk, "id"), "") for chunk in start_tag("altChunk").findall(body))
    return [RawFile(path, package.read(path)) for path in used]
