"""Prepares a `.docx` file of Word 2007 or later (WordprocessingML)."""

import posixpath
import re
from html import escape
from urllib.parse import unquote

from pkb.formats.documents.office_formats import ooxml
from pkb.formats.documents.office_formats.package import Package
from pkb.formats.documents.office_formats.prepared import EMBEDDED_OBJECTS, EQUATION_FIELDS, SYMBOL_CHARACTERS, Prepared
from pkb.formats.documents.office_formats.symbol_font import SYMBOLS, in_symbol_font
from pkb.formats.documents.office_formats.xml_patterns import attribute, contents, element, start_tag
from pkb.formats.format import RawFile
from pkb.formats.inline_marks import FURIGANA, STRUCK

_BODY = r"(?:document\d*|footnotes|endnotes)\.xml"
_HEADERS_AND_FOOTERS = r"(?:header|footer)\d*\.xml"
_CONTENT_CONTROL_AROUND_CELLS = re.compile(r"<w:sdtContent>\s*<w:t[rc][\s>]")
_CONTENT_CONTROL_TAG = re.compile(r"</?w:sdt(?:Content)?>")
_SPECIAL_CHARACTER = re.compile(r"<w:(?P<name>noBreakHyphen|sym)\b[^<>]*/>")
_SYMBOL_FONT = ':ascii="Symbol"'
_HEX_CODE = re.compile("[0-9A-Fa-f]{2,4}")
_EQUATION_FIELD = re.compile(r"""instr(?:Text[^<>]{0,99}>|=["'])\s*EQ\b""", re.I)
_SYMBOL_FIELD = re.compile(r"SYMBOL \d+ \\f")


def prepare(data: bytes) -> Prepared:
    package, prepared = Package(data), Prepared(data)
    styles, struck_styles = _style_marks(package)
    side_styles = struck_styles | styles
    package.rewrite(_BODY, lambda xml: ooxml.mark_runs(_patch_text(xml), styles))
    for xml in package.texts(_HEADERS_AND_FOOTERS):
        prepared.headers_and_footers += ooxml.paragraphs(_patch_text(xml), side_styles)
    for xml in package.texts(r"comments\d*\.xml"):
        for comment in element("comment").finditer(xml):
            paragraphs = ooxml.paragraphs(_patch_text(comment[0]), side_styles)
            prepared.add_comment(attribute(comment["start"], "author"), " ".join(paragraphs))
    body = "".join(package.texts(_BODY))
    prepared.text_boxes += _word_art(body + "".join(package.texts(_HEADERS_AND_FOOTERS)))
    if "altChunk" in body:
        prepared.inserted = _inserted_documents(package, body)
    if ooxml.has_embedded_objects(package):
        prepared.left_out.append(EMBEDDED_OBJECTS)
    if _EQUATION_FIELD.search(body):
        prepared.left_out.append(EQUATION_FIELDS)
    if _SYMBOL_FIELD.search(body):
        prepared.left_out.append(SYMBOL_CHARACTERS)
    prepared.pictures = max(body.count(":blip "), body.count(":imagedata "))
    return package.finish(prepared)


def _patch_text(xml: str) -> str:
    """Rewrites what anydoc would drop or misread: content controls, symbols, non-breaking hyphens and furigana."""
    if _CONTENT_CONTROL_AROUND_CELLS.search(xml):  # anydoc drops such rows and cells.
        xml = _CONTENT_CONTROL_TAG.sub("", element("sdtPr|sdtEndPr").sub("", xml))
    if _SYMBOL_FONT in xml:
        xml = element("r").sub(lambda run: in_symbol_font(run[0]) if _SYMBOL_FONT in run[0] else run[0], xml)
    xml = _SPECIAL_CHARACTER.sub(_special_character_as_text, xml)
    return _with_furigana(xml)


def _special_character_as_text(special: re.Match[str]) -> str:
    """Turns a non-breaking hyphen or a symbol into text.

    anydoc drops both, so that 10-20 would read as 1020. A symbol from a font of icons becomes a space.
    """
    if special["name"] == "noBreakHyphen":
        text = "-"
    elif attribute(special[0], "font") == "Symbol" and (code := _HEX_CODE.match(attribute(special[0], "char"))):
        text = escape(SYMBOLS.get(int(code[0], 16), " "))
    else:
        text = " "
    return f'<w:t xml:space="preserve">{text}</w:t>'


def _style_marks(package: Package) -> tuple[dict[str, str], dict[str, str]]:
    """The marks of styles by their ids: first of the styles that raise, lower or hide, then of those that strike."""
    xml = "".join(package.texts(r"styles\d*\.xml"))
    if not ("vertAlign" in xml or ":vanish" in xml or "strike" in xml):
        return {}, {}
    marks, struck = {}, {}
    for style in re.split(r":style(?=\s)", xml)[1:]:
        if mark := ooxml.mark_of(style):
            marks[attribute(style, "styleId")] = mark
        elif "strike" in style and ooxml.is_struck(style):
            struck[attribute(style, "styleId")] = STRUCK
    return marks, struck


def _with_furigana(xml: str) -> str:
    """Turns each `ruby` element into its word and a marked reading. anydoc would drop both."""

    def as_plain_text(ruby: re.Match[str]) -> str:
        base, reading = (_join_text("".join(contents(ruby[0], name))) for name in ("rubyBase", "rt"))
        return base + ooxml.mark_text(reading, FURIGANA)

    return element("ruby").sub(as_plain_text, xml) if "rubyBase" in xml else xml


def _join_text(runs: str) -> str:
    """The text of all the runs as one text element."""
    first = element("t").search(runs)
    return first["start"] + "".join(contents(runs, "t")) + first["end"] if first else ""


def _word_art(xml: str) -> list[str]:
    """Each different text of WordArt. A watermark is WordArt too, and is repeated in each header."""
    paths = start_tag("textpath").findall(xml) if "textpath" in xml else []
    return list(dict.fromkeys(attribute(path, "string") for path in paths))


def _inserted_documents(package: Package, body: str) -> list[RawFile]:
    """The parts to which the `altChunk` elements of the body refer."""
    paths = {}
    for name in package.names(r"document\d*\.xml\.rels"):
        folder = posixpath.dirname(posixpath.dirname(name))
        for link in start_tag("Relationship").findall(package.text(name)):
            path = posixpath.join("/", folder, unquote(attribute(link, "Target")))
            paths[attribute(link, "Id")] = posixpath.normpath(path).lstrip("/")
    used = dict.fromkeys(paths.get(attribute(chunk, "id"), "") for chunk in start_tag("altChunk").findall(body))
    return [RawFile(path, package.read(path)) for path in used]
